#include "search/fuzz/kept_corpus.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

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

bool sr_kept_corpus_check(const char *folder, struct sr_error *error) {
    if (sr_file_try_directory(folder, error))
        return true;
    remove_unwritten(folder);
    return false;
}
