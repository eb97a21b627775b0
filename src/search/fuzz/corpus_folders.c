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
#include "engine/case/bytes.h"
#include "run/load/corpus.h"
#include "search/fuzz/fuzzer_order.h"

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

void sr_corpus_folder_name(struct sr_text *path, const char *parent, const char *target) {
    sr_text_clear(path);
    /* libFuzzer would take a leading dash for a flag. */
    sr_text_printf(path, "%s%s/%s", parent[0] == '-' ? "./" : "", parent, target);
}

static bool open_kept(struct sr_corpus_folders *folders, const char *target, struct sr_text *path) {
    sr_corpus_folder_name(path, folders->kept, target);
    bool opened = sr_file_make_directory(path->bytes, &folders->trouble) &&
                  sr_file_try_directory(path->bytes, &folders->trouble);
    folders->lost_inputs |= !opened;
    return opened;
}

bool sr_corpus_folders_choose(struct sr_corpus_folders *folders, const char *target,
                              struct sr_error *error) {
    bool has_scratch = folders->scratch.length > 0;
    folders->is_mixed = target == NULL && has_scratch;
    if (target == NULL)
        target = sr_targets[SR_TARGET_RACE].name;
    if (folders->kept != NULL && !folders->is_mixed &&
        open_kept(folders, target, &folders->written))
        return true;
    if (!has_scratch) { /* a fuzzer can do without writing */
        *error = folders->trouble;
        return access(folders->written.bytes, R_OK) == 0;
    }
    sr_corpus_folder_name(&folders->written, folders->scratch.bytes, target);
    return sr_file_make_directory(folders->written.bytes, error);
}

/* A fuzzer may be writing or replacing it, and then the next call finds it or its successor. */
static void keep_input(struct sr_corpus_folders *folders, const struct sr_corpus_file *file) {
    struct sr_text input = {0}, path = {0};
    struct sr_error ignored;
    if (sr_file_read(file->path, SR_SAVED_INPUT_LIMIT, &input, &ignored) && input.length > 0) {
        const struct sr_fuzz_target *target = sr_target_of_input(sr_text_slice(&input));
        sr_corpus_folder_name(&path, folders->kept,
                              target->share != 0 ? target->name : sr_targets[SR_TARGET_RACE].name);
        bool fine = sr_file_make_directory(path.bytes, &folders->trouble);
        sr_text_printf(&path, "/%s", file->name);
        folders->lost_inputs =
            !fine || (access(path.bytes, F_OK) != 0 &&
                      !sr_file_write(path.bytes, sr_text_slice(&input), &folders->trouble));
    }
    sr_text_release(&input);
    sr_text_release(&path);
}

void sr_corpus_folders_keep(struct sr_corpus_folders *folders) {
    struct sr_corpus corpus = {0};
    struct sr_error ignored;
    if (folders->is_mixed && folders->kept != NULL)
        sr_corpus_list(&corpus, folders->written.bytes, &ignored);
    for (size_t i = 0; i < corpus.files.count && !folders->lost_inputs; i++)
        keep_input(folders, &corpus.files.items[i]);
    sr_corpus_release(&corpus);
}

void sr_corpus_folders_check(struct sr_corpus_folders *folders) {
    if (folders->kept == NULL || folders->is_mixed || folders->lost_inputs ||
        folders->written.length == 0 ||
        sr_file_try_directory(folders->written.bytes, &folders->trouble))
        return;
    folders->lost_inputs = true;
    remove_unwritten(folders->written.bytes);
}

void sr_corpus_folders_close(struct sr_corpus_folders *folders) {
    if (folders->scratch.length > 0)
        sr_file_remove_tree(folders->scratch.bytes);
    sr_text_release(&folders->scratch);
    sr_text_release(&folders->written);
}
