#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/random.h"

enum { PRIVATE_MODE = S_IRUSR | S_IWUSR };

bool sr_file_read(const char *path, size_t limit, struct sr_text *content, struct sr_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return sr_fail(error, "%s: %s", path, strerror(errno));
    sr_text_clear(content);
    struct stat status;
    bool too_large = fstat(descriptor, &status) == 0 && (uint64_t)status.st_size > limit;
    ssize_t count = 0;
    char block[16384];
    while (!too_large && (count = read(descriptor, block, sizeof block)) != 0) {
        if (count < 0 && errno != EINTR)
            break;
        sr_text_append(content, block, count < 0 ? 0 : (size_t)count);
        too_large = content->length > limit;
    }
    int cause = errno;
    close(descriptor);
    if (too_large)
        return sr_fail(error, "%s: larger than the limit of %zu bytes", path, limit);
    return count == 0 || sr_fail(error, "%s: %s", path, strerror(cause));
}

void sr_file_decode_text(struct sr_text *content) {
    const uint8_t *bytes = (const uint8_t *)content->bytes;
    if (content->length < 2 || bytes[0] + bytes[1] != 0xff + 0xfe)
        return;
    size_t high = bytes[0] == 0xff; /* which byte of each pair is the high one */
    struct sr_text utf8 = {0};
    uint32_t lead = 0;
    for (size_t i = 2; i + 1 < content->length; i += 2) {
        uint32_t unit = (uint32_t)bytes[i + high] << 8 | bytes[i + 1 - high];
        bool leads = (unit & 0xfc00) == 0xd800;
        if ((unit & 0xfc00) == 0xdc00)
            unit = lead == 0 ? 0xfffd : 0x10000 + ((lead & 0x3ff) << 10) + (unit & 0x3ff);
        if (!leads)
            sr_text_append_code_point(&utf8, unit);
        lead = leads ? unit : 0;
    }
    sr_text_release(content);
    *content = utf8;
}

bool sr_file_read_text(const char *path, size_t limit, struct sr_text *content,
                       struct sr_error *error) {
    if (!sr_file_read(path, limit, content, error))
        return false;
    sr_file_decode_text(content);
    return true;
}

static bool fail_to_write(const char *path, int cause, struct sr_error *error) {
    if (cause == ENOSPC || cause == EDQUOT)
        return sr_lack(error, "cannot write %s: %s; free some space", path, strerror(cause));
    return sr_fail(error, "cannot write %s: %s%s", path, strerror(cause),
                   cause == EFBIG ? "; raise the limit on file size (ulimit -f)" : "");
}

static void do_nothing(int signal_number) {
    (void)signal_number;
}

/* A handler, unlike SIG_IGN, is not passed on to the programs that we start. */
void sr_file_survive_size_limit(void) {
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = do_nothing}, NULL);
}

/* Returns 0 or the errno. Closes the descriptor. */
static int write_and_close(int descriptor, struct sr_slice content) {
    int cause = 0;
    for (size_t done = 0; cause == 0 && done < content.length;) {
        ssize_t count = write(descriptor, content.bytes + done, content.length - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            cause = errno;
    }
    if (cause == 0 && fsync(descriptor) != 0 && errno != EINVAL)
        cause = errno;
    return close(descriptor) != 0 && cause == 0 ? errno : cause;
}

/* Returns 0 or the errno. The draft is hidden, so one left by a kill is not taken for a case. */
static int write_draft(const char *path, struct sr_slice content, mode_t mode,
                       struct sr_text *draft) {
    const char *slash = strrchr(path, '/');
    int directory_length = slash == NULL ? 0 : (int)(slash + 1 - path);
    int descriptor = -1;
    for (unsigned attempt = 0; descriptor < 0; attempt++) {
        sr_text_clear(draft);
        sr_text_printf(draft, "%.*s.draft-%d-%u", directory_length, path, getpid(), attempt);
        descriptor = open(draft->bytes, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor < 0 && errno != EEXIST)
            return errno;
    }
    int cause = write_and_close(descriptor, content);
    if (cause != 0)
        unlink(draft->bytes);
    return cause;
}

/* `old` is the file that it replaces, or null. */
static int write_by_rename(const char *path, struct sr_slice content, mode_t mode,
                           const struct stat *old, unsigned rename_flags) {
    struct sr_text draft = {0};
    int cause = write_draft(path, content, old == NULL ? mode : PRIVATE_MODE, &draft);
    if (cause == 0 && old != NULL) {
        (void)!chown(draft.bytes, old->st_uid, old->st_gid); /* only root may give a file away */
        chmod(draft.bytes, old->st_mode & ALLPERMS);
    }
    if (cause == 0 && renameat2(AT_FDCWD, draft.bytes, AT_FDCWD, path, rename_flags) != 0) {
        cause = errno;
        if (cause == EINVAL) /* a file system without RENAME_NOREPLACE, such as NFS */
            cause = link(draft.bytes, path) == 0 ? 0 : errno;
        unlink(draft.bytes);
    }
    sr_text_release(&draft);
    return cause;
}

static bool write_file(const char *path, struct sr_slice content, mode_t mode,
                       struct sr_error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int cause;
    if (exists && !S_ISREG(status.st_mode)) {
        /* A rename would replace the device or pipe itself. */
        int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        cause = descriptor < 0 ? errno : write_and_close(descriptor, content);
    } else {
        char *link_target = realpath(path, NULL);
        cause = write_by_rename(link_target == NULL ? path : link_target, content, mode,
                                exists ? &status : NULL, 0);
        free(link_target);
    }
    return cause == 0 || fail_to_write(path, cause, error);
}

bool sr_file_write(const char *path, struct sr_slice content, struct sr_error *error) {
    return write_file(path, content, DEFFILEMODE, error);
}

bool sr_file_write_private(const char *path, struct sr_slice content, struct sr_error *error) {
    return write_file(path, content, PRIVATE_MODE, error);
}

static bool already_holds(const char *path, struct sr_slice content) {
    struct sr_text present = {0};
    struct sr_error ignored;
    bool same = sr_file_read(path, content.length, &present, &ignored) &&
                sr_slice_equal(sr_text_slice(&present), content);
    sr_text_release(&present);
    return same;
}

static bool save_new(const char *directory, const char *stem, const char *suffix, mode_t mode,
                     struct sr_slice content, struct sr_text *path, struct sr_error *error) {
    if (!sr_file_make_directory(directory, error))
        return false;
    for (uint32_t tag = (uint32_t)sr_hash(0, content.bytes, content.length);; tag++) {
        sr_text_clear(path);
        sr_text_printf(path, "%s/%s-%08" PRIx32 "%s", directory, stem, tag, suffix);
        int cause = write_by_rename(path->bytes, content, mode, NULL, RENAME_NOREPLACE);
        if (cause == 0 || already_holds(path->bytes, content))
            return true;
        if (cause != EEXIST)
            return fail_to_write(path->bytes, cause, error);
    }
}

bool sr_file_save_new(const char *directory, const char *stem, const char *suffix,
                      struct sr_slice content, struct sr_text *path, struct sr_error *error) {
    return save_new(directory, stem, suffix, DEFFILEMODE, content, path, error);
}

bool sr_file_save_new_private(const char *directory, const char *stem, const char *suffix,
                              struct sr_slice content, struct sr_text *path,
                              struct sr_error *error) {
    return save_new(directory, stem, suffix, S_IRUSR | S_IWUSR, content, path, error);
}

bool sr_file_is_same(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool sr_file_make_directory(const char *path, struct sr_error *error) {
    char *prefix = sr_strdup(path);
    int cause = path[0] == '\0' ? ENOENT : 0;
    for (size_t end = 1; cause == 0 && path[end - 1] != '\0'; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        prefix[end] = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            cause = errno;
        prefix[end] = path[end];
    }
    free(prefix);
    struct stat status;
    if (cause == 0 && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
        cause = ENOTDIR;
    return cause == 0 || fail_to_write(path, cause, error);
}

bool sr_file_try_directory(const char *path, struct sr_error *error) {
    struct sr_text inside = {0}, draft = {0};
    sr_text_printf(&inside, "%s/", path);
    int cause = write_draft(inside.bytes, sr_slice_of("\n"), PRIVATE_MODE, &draft);
    if (cause == 0)
        unlink(draft.bytes);
    sr_text_release(&inside);
    sr_text_release(&draft);
    return cause == 0 || fail_to_write(path, cause, error);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void sr_file_remove_tree(const char *path) {
    enum { OPEN_FOLDERS = 8 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
