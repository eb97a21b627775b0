#include "unwinders/profilers/profiler.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "cpython/live/pythons.h"
#include "unwinders/profilers/adapter.h"

enum { FILE_LIMIT = 1 << 20, VERSION_SECONDS = 60 };

static const char file_suffix[] = ".profiler";

static const struct sr_adapter *selected;
static struct sr_text exact_name;

static bool is_command(const char *name) {
    return strstr(name, "{pid}") != NULL;
}

/* Splits NAME@VERSION. An @ elsewhere in a path is no version. */
static struct sr_slice drop_version(const char *name, const char **version) {
    const char *at = strrchr(name, '@');
    bool pinned = at != NULL && isdigit((unsigned char)at[1]) && strchr(at, '/') == NULL &&
                  strstr(at, file_suffix) == NULL;
    *version = pinned ? at + 1 : NULL;
    return (struct sr_slice){name, pinned ? (size_t)(at - name) : strlen(name)};
}

static bool is_file(struct sr_slice name) {
    size_t length = sizeof file_suffix - 1;
    return name.length >= length &&
           sr_slice_is((struct sr_slice){name.bytes + name.length - length, length}, file_suffix);
}

void sr_profiler_list(struct sr_text *names) {
    sr_template_list_builtins(names);
}

/* Takes NAME, NAME=PATH, or a PATH that ends in a built-in name or in a Python's. */
static bool find_build(struct sr_slice name, struct sr_template *template) {
    if (sr_template_find_builtin(name, template))
        return true;
    struct sr_slice path = name;
    if (!sr_template_find_builtin(sr_slice_split(&path, '='), template)) {
        const char *slash = memrchr(name.bytes, '/', name.length);
        if (slash == NULL)
            return false;
        struct sr_slice last = {slash + 1, name.length - (size_t)(slash + 1 - name.bytes)};
        bool is_python = strncmp(last.bytes, "python", strlen("python")) == 0;
        if (!sr_template_find_builtin(is_python ? sr_slice_of("tachyon") : last, template))
            return false;
        path = name;
    }
    free(template->program);
    template->program = sr_slice_copy(path);
    free(template->install);
    template->install = sr_strdup("give the path of your build");
    return true;
}

bool sr_names_profiler(const char *name) {
    const char *version = NULL;
    struct sr_slice base = drop_version(name, &version);
    struct sr_template template = {0};
    bool known = is_command(name) || is_file(base) || find_build(base, &template);
    sr_template_release(&template);
    return known;
}

static bool load_file(const char *path, struct sr_template *template, struct sr_text *folder,
                      struct sr_error *error) {
    const char *slash = strrchr(path, '/');
    sr_text_clear(folder);
    if (slash != NULL)
        sr_text_append(folder, path, (size_t)(slash - path));
    else
        sr_text_printf(folder, ".");
    struct sr_text content = {0};
    bool loaded = sr_file_read_text(path, FILE_LIMIT, &content, error) &&
                  sr_template_parse(sr_text_slice(&content), path, template, error);
    sr_text_release(&content);
    return loaded;
}

static bool check_program(const struct sr_template *template, const char *program,
                          struct sr_error *error) {
    struct sr_text path = {0};
    /* Which Python is known only with the recording, whose files are checked then. */
    bool found = strstr(program, "{python}") != NULL || sr_path_of_program(program, &path);
    sr_text_release(&path);
    return found ||
           sr_lack(error, "cannot find the program %s: %s", program,
                   template->install != NULL ? template->install : "install it, or put it on PATH");
}

static bool check_programs(const struct sr_template *template, const struct sr_placeholder *folder,
                           struct sr_error *error) {
    struct sr_words programs = {0};
    sr_words_fill(&template->needs, folder, 1, &programs);
    if (template->program != NULL && sr_words_mention(&template->command, template->program))
        sr_words_fill(&(struct sr_words){.items = (char *[]){template->program}, .count = 1},
                      folder, 1, &programs);
    sr_words_fill(&(struct sr_words){.items = template->command.items, .count = 1}, folder, 1,
                  &programs);
    bool found = true;
    for (size_t i = 0; i < programs.count && found; i++)
        found = check_program(template, programs.items[i], error);
    sr_words_release(&programs);
    return found;
}

/* Tachyon reads only processes of its own series, so another Python's runs only on those. */
static bool narrow_builds(struct sr_template *template, const struct sr_placeholder *folder,
                          struct sr_error *error) {
    if (!sr_words_mention(&template->command, "{tachyon-driver}") || template->program == NULL ||
        strcmp(template->program, template->command.items[0]) != 0 ||
        strstr(template->program, "{python}") != NULL)
        return true;
    struct sr_words command = {0};
    struct sr_python python;
    sr_words_fill(&template->command, folder, 1, &command);
    bool usable = sr_python_ask(command.items[0], &python, error);
    if (usable) {
        const struct sr_layout build = {.version = python.version,
                                        .free_threaded = python.free_threaded};
        usable = sr_adapter_supports(&(struct sr_adapter){.builds = template->builds}, &build) ||
                 sr_fail(error, "%s is Python %s, and %s needs one of %s", command.items[0],
                         python.release.text, template->name, template->builds);
        free(template->builds);
        template->builds = sr_strdup(sr_layout_series(&build).text);
        sr_python_release(&python);
    }
    sr_words_release(&command);
    return usable;
}

/* Appends the first word of the output that starts with a digit. */
static bool ask_version(const struct sr_template *template, const struct sr_placeholder *folder,
                        struct sr_text *version, struct sr_error *error) {
    if (template->version_command.count == 0)
        return true;
    struct sr_words command = {0};
    struct sr_process process = {0};
    sr_words_fill(&template->version_command, folder, 1, &command);
    bool ran = sr_process_run(command.items, template->environment.items, VERSION_SECONDS, &process,
                              error);
    struct sr_lines lines = sr_lines_of(sr_text_slice(&process.out));
    for (struct sr_slice line; version->length == 0 && sr_lines_next(&lines, &line);)
        for (struct sr_slice word; version->length == 0 && (word = sr_slice_word(&line)).length;)
            if (isdigit((unsigned char)word.bytes[0]))
                sr_text_append(version, word.bytes, word.length);
    if (ran && version->length == 0)
        ran = sr_lack(error, "%s did not print its version: check that it runs", command.items[0]);
    sr_process_release(&process);
    sr_words_release(&command);
    return ran;
}

/* Adds the installed version to exact_name. */
static bool check_version(const struct sr_template *template, const struct sr_placeholder *folder,
                          const char *wanted, struct sr_error *error) {
    struct sr_text installed = {0};
    bool right = ask_version(template, folder, &installed, error);
    if (right && wanted != NULL && installed.length == 0)
        right = sr_fail(error, "%s has no version of its own: drop @%s", template->name, wanted);
    else if (right && wanted != NULL && strcmp(wanted, installed.bytes) != 0)
        right =
            sr_lack(error, "this needs %s %s, and the one here is %s: install that, or drop @%s",
                    template->name, wanted, installed.bytes, wanted);
    if (installed.length > 0)
        sr_text_printf(&exact_name, "@%s", installed.bytes);
    sr_text_release(&installed);
    return right;
}

const struct sr_adapter *sr_profiler_select(const char *name, struct sr_error *error) {
    const char *version = NULL;
    struct sr_slice base = is_command(name) ? sr_slice_of(name) : drop_version(name, &version);
    sr_text_clear(&exact_name);
    sr_text_append(&exact_name, base.bytes, base.length);

    struct sr_template template = {0};
    struct sr_text folder = {0};
    sr_text_printf(&folder, ".");
    bool ready = is_command(name) ? sr_template_of_command(name, &template, error)
                 : is_file(base)
                     ? load_file(exact_name.bytes, &template, &folder, error)
                     : find_build(base, &template) || sr_fail(error, "unknown profiler '%s'", name);
    const struct sr_placeholder here = {"{folder}", sr_text_string(&folder)};
    sr_template_fill_program(&template);
    ready = ready && check_programs(&template, &here, error) &&
            narrow_builds(&template, &here, error) &&
            check_version(&template, &here, version, error);
    selected = ready ? sr_profiler_adapt(&template, here.value) : NULL;
    sr_template_release(&template);
    sr_text_release(&folder);
    return selected;
}

const struct sr_adapter *sr_profiler_selected(void) {
    return selected;
}

const char *sr_profiler_exact_name(void) {
    return sr_text_string(&exact_name);
}
