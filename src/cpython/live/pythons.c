#include "cpython/live/pythons.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/paths.h"
#include "base/process.h"
#include "base/uninstrumented.h"

/* Generous for a start-up. It bounds the wait for a program that is not Python at all. */
enum { ANSWER_SECONDS = 30 };

/* Runs on Python 2 too, so that an old one is named as such. The fields end in NUL, and a marker
 * comes first, because a site hook may print. */
#define MARKER "stackrace-python"
static char question[] =
    "import sys\n"
    "sys.path = [p for p in sys.path if p]\n" /* no module from the current folder may run */
    "import os, platform, sysconfig\n"
    "get = sysconfig.get_config_var\n"
    "fields = ['', '" MARKER "', platform.python_implementation(), str(sys.hexversion),\n"
    "          str(get('Py_GIL_DISABLED') or 0), sys.executable, sysconfig.get_path('include'),\n"
    "          sysconfig.get_path('platinclude'), get('PY_CORE_CFLAGS') or '', '']\n"
    "os.write(1, getattr(os, 'fsencode', str)('\\0'.join(fields)))\n";

static char *take_field(struct sr_slice *rest) {
    return sr_slice_copy(sr_slice_split(rest, '\0'));
}

static bool parse_answer(struct sr_slice rest, struct sr_python *python) {
    uint64_t version = 0, free_threaded = 0;
    sr_slice_split(&rest, '\0');
    if (!sr_slice_is(sr_slice_split(&rest, '\0'), MARKER) ||
        !sr_slice_is(sr_slice_split(&rest, '\0'), "CPython") ||
        !sr_slice_number(sr_slice_split(&rest, '\0'), &version) ||
        !sr_slice_number(sr_slice_split(&rest, '\0'), &free_threaded))
        return false;
    struct sr_layout build = {.version = (uint32_t)version, .free_threaded = free_threaded != 0};
    python->version = build.version;
    python->free_threaded = build.free_threaded;
    python->release = sr_layout_release(&build);
    python->path = take_field(&rest);
    python->include = take_field(&rest);
    python->platform_include = take_field(&rest);
    python->core_flags = take_field(&rest);
    return true;
}

bool sr_python_ask(const char *command, struct sr_python *python, struct sr_error *error) {
    struct sr_text path = {0};
    struct sr_process process = {0};
    bool answered = false;
    if (!sr_path_of_program(command, &path)) {
        sr_fail(error, "%s: no such program", command);
    } else {
        char *const argv[] = {path.bytes, "-E", "-c", question, NULL};
        answered = sr_process_run(argv, NULL, ANSWER_SECONDS, &process, error) &&
                   parse_answer(sr_text_slice(&process.out), python);
        if (!answered)
            sr_fail(error, "%s is not a working CPython interpreter", command);
    }
    sr_process_release(&process);
    sr_text_release(&path);
    return answered;
}

void sr_python_release(struct sr_python *python) {
    free(python->path);
    free(python->include);
    free(python->platform_include);
    free(python->core_flags);
}

static bool is_listed(const struct sr_pythons *pythons, const char *path) {
    struct stat wanted, listed;
    if (stat(path, &wanted) != 0)
        return false;
    for (size_t i = 0; i < pythons->list.count; i++)
        if (stat(pythons->list.items[i].path, &listed) == 0 && listed.st_dev == wanted.st_dev &&
            listed.st_ino == wanted.st_ino)
            return true;
    return false;
}

static void consider(struct sr_pythons *pythons, const char *path, struct sr_error *error) {
    struct sr_python python;
    if (is_listed(pythons, path) || !sr_python_ask(path, &python, error))
        return;
    if (is_listed(pythons, python.path)) /* reached through a version manager's shim */
        sr_python_release(&python);
    else
        *SR_PUSH(pythons->list) = python;
}

static void consider_named(struct sr_pythons *pythons, const char *path) {
    consider(pythons, path, &pythons->broken_entry);
}

static int is_python_name(const struct dirent *entry) {
    return fnmatch("python3?(.+([0-9])?(t))", entry->d_name, FNM_EXTMATCH) == 0;
}

static void search_folder(struct sr_pythons *pythons, const char *folder) {
    struct dirent **entries = NULL;
    struct sr_text path = {0};
    sr_uninstrumented_begin();
    int count = scandir(folder, &entries, is_python_name, alphasort);
    sr_uninstrumented_end();
    for (int i = 0; i < count; i++) {
        sr_text_clear(&path);
        sr_text_printf(&path, "%s/%s", folder, entries[i]->d_name);
        consider(pythons, path.bytes, &(struct sr_error){0}); /* a shim may have no Python */
        free(entries[i]);
    }
    free((void *)entries);
    sr_text_release(&path);
}

static void visit_list(const char *variable, void (*visit)(struct sr_pythons *, const char *),
                       struct sr_pythons *pythons) {
    const char *value = getenv(variable);
    char *list = sr_strdup(value != NULL ? value : ""), *rest = list;
    for (const char *item; (item = strsep(&rest, ":")) != NULL;)
        if (item[0] != '\0')
            visit(pythons, item);
    free(list);
}

void sr_pythons_find(struct sr_pythons *pythons) {
    *pythons = (struct sr_pythons){0};
    visit_list("STACKRACE_PYTHONS", consider_named, pythons);
    visit_list("PATH", search_folder, pythons);
}

void sr_pythons_release(struct sr_pythons *pythons) {
    for (size_t i = 0; i < pythons->list.count; i++)
        sr_python_release(&pythons->list.items[i]);
    SR_RELEASE(pythons->list);
}
