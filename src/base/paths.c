#include "base/paths.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static bool resolve(const char *candidate, struct sr_text *path) {
    char resolved[PATH_MAX];
    if (realpath(candidate, resolved) == NULL)
        return false;
    sr_text_clear(path);
    sr_text_printf(path, "%s", resolved);
    return true;
}

bool sr_path_of_self(struct sr_text *path, struct sr_error *error) {
    char self[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", self, sizeof self);
    if (length < 0)
        return sr_lack(error, "cannot read /proc/self/exe (%s): mount /proc", strerror(errno));
    sr_text_clear(path);
    sr_text_append(path, self, (size_t)length);
    return true;
}

/* Looks for FOLDER/NAME, where FOLDER is relative to the executable's own. */
static bool look_beside_self(const char *folder, const char *name, struct sr_text *path) {
    struct sr_text candidate = {0};
    struct sr_error ignored;
    if (!sr_path_of_self(&candidate, &ignored))
        return false;
    candidate.length = (size_t)(strrchr(candidate.bytes, '/') - candidate.bytes);
    sr_text_printf(&candidate, "/%s/%s", folder, name);
    bool found = resolve(candidate.bytes, path);
    sr_text_release(&candidate);
    return found;
}

bool sr_path_of_sibling(const char *name, struct sr_text *path, struct sr_error *error) {
    return look_beside_self(".", name, path) ||
           look_beside_self("../libexec/stackrace", name, path) ||
           look_beside_self("../../bin", name, path) ||
           sr_lack(error, "%s is not built: run ./run_all.sh build, with clang installed", name);
}

/* A build tree has a file that names the folder of its data. */
static bool look_in_source_tree(const char *name, struct sr_text *path) {
    struct sr_text candidate = {0};
    struct sr_error ignored;
    bool found = look_beside_self(".", "stackrace-data.path", path) &&
                 sr_file_read(path->bytes, PATH_MAX, &candidate, &ignored);
    sr_text_printf(&candidate, "/%s", name);
    found = found && resolve(candidate.bytes, path);
    sr_text_release(&candidate);
    return found;
}

bool sr_path_of_data(const char *name, struct sr_text *path, struct sr_error *error) {
    return look_in_source_tree(name, path) || look_beside_self("../share/stackrace", name, path) ||
           look_beside_self("../../share/stackrace", name, path) ||
           sr_lack(error, "stackrace's own %s is missing: restore it, or install again", name);
}

void sr_path_from(const char *folder, const char *absolute, struct sr_text *path) {
    char *real = folder != NULL ? realpath(folder, NULL) : NULL;
    struct sr_text from = {0};
    size_t shared = 0; /* up to and with the last slash that they have in common */
    sr_text_printf(&from, "%s/", real != NULL ? real : "");
    for (size_t i = 0; i < from.length && from.bytes[i] == absolute[i]; i++)
        shared = absolute[i] == '/' ? i + 1 : shared;
    sr_text_clear(path);
    for (size_t i = shared; shared > 1 && i < from.length; i++)
        if (from.bytes[i] == '/')
            sr_text_printf(path, "../");
    sr_text_printf(path, "%s", absolute + (shared > 1 ? shared : 0));
    sr_text_release(&from);
    free(real);
}

const char *sr_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash == NULL ? path : slash + 1;
}

void sr_path_list_places(const char *path, const char *sysroot, struct sr_words *places) {
    struct sr_text place = {0};
    for (int whole = 1; sysroot != NULL && whole >= 0; whole--) {
        sr_text_clear(&place);
        sr_text_printf(&place, "%s/%s", sysroot, whole ? path : sr_path_name(path));
        sr_words_add(places, place.bytes);
    }
    sr_words_add(places, path);
    sr_text_release(&place);
}

const char *sr_path_of_temporaries(void) {
    const char *folder = getenv("TMPDIR");
    return folder != NULL && folder[0] != '\0' ? folder : "/tmp";
}

static bool is_executable(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool sr_path_of_program(const char *name, struct sr_text *path) {
    if (strchr(name, '/') != NULL) {
        sr_text_clear(path);
        sr_text_printf(path, "%s", name);
        return is_executable(name);
    }
    const char *folders = getenv("PATH");
    for (struct sr_slice rest = sr_slice_of(folders ? folders : "/usr/bin"); rest.length > 0;) {
        struct sr_slice folder = sr_slice_split(&rest, ':');
        sr_text_clear(path);
        sr_text_append(path, folder.bytes, folder.length);
        sr_text_printf(path, "%s/%s", folder.length == 0 ? "." : "", name);
        if (is_executable(path->bytes))
            return true;
    }
    return false;
}
