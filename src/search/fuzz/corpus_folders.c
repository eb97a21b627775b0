#include "search/fuzz/corpus_folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"

/* libFuzzer names an input by its SHA-1. */
static const char hash_of_nothing[] = "da39a3ee5e6b4b0d3255bfef95601890afd80709";

static bool is_unwritten(DIR *folder, const char *name) {
    struct stat status;
    size_t digits = strspn(name, "0123456789abcdef");
    return digits == strlen(hash_of_nothing) && name[digits] == '\0' &&
           strcmp(name, hash_of_nothing) != 0 &&
           fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode) && status.st_size == 0;
}

static void remove_unwritten(const char *path) {
    DIR *folder = opendir(path);
    if (folder == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
        if (is_unwritten(folder, entry->d_name))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

bool sr_corpus_folders_open(struct sr_corpus_folders *folders, struct sr_error *error) {
    const char *parent = sr_path_of_temporaries();
    sr_text_printf(&folders->scratch, "%s/stackrace-fuzz-XXXXXX", parent);
    if (mkdtemp(folders->scratch.bytes) != NULL)
        return true;
    sr_lack(error, "cannot make a folder in %s (%s): set TMPDIR to another", parent,
            strerror(errno));
    sr_text_release(&folders->scratch);
    return folders->kept != NULL; /* which may well do */
}

static void name_folder(struct sr_text *path, const char *parent, const char *target) {
    sr_text_clear(path);
    /* libFuzzer would take a leading dash for a flag. */
    sr_text_printf(path, "%s%s/%s", parent[0] == '-' ? "./" : "", parent, target);
}

bool sr_corpus_folders_choose(struct sr_corpus_folders *folders, const char *target,
                              struct sr_text *written, struct sr_text *read,
                              struct sr_error *error) {
    sr_text_clear(read);
    if (folders->kept != NULL) {
        name_folder(written, folders->kept, target);
        if (sr_file_make_directory(written->bytes, error) &&
            sr_file_try_directory(written->bytes, error))
            return true;
        folders->lost_inputs = true;
        folders->trouble = *error;
        if (folders->scratch.length == 0) /* a fuzzer can do without writing */
            return access(written->bytes, R_OK) == 0;
        name_folder(read, folders->kept, target);
    }
    name_folder(written, sr_text_string(&folders->scratch), target);
    return sr_file_make_directory(written->bytes, error);
}

void sr_corpus_folders_check(struct sr_corpus_folders *folders, const char *target) {
    struct sr_text folder = {0};
    if (folders->kept == NULL)
        return;
    name_folder(&folder, folders->kept, target);
    if (!sr_file_try_directory(folder.bytes, &folders->trouble)) {
        folders->lost_inputs = true;
        remove_unwritten(folder.bytes);
    }
    sr_text_release(&folder);
}

void sr_corpus_folders_close(struct sr_corpus_folders *folders) {
    if (folders->scratch.length > 0)
        sr_file_remove_tree(folders->scratch.bytes);
    sr_text_release(&folders->scratch);
}
