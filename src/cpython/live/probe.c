#include "cpython/live/probe.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/process.h"
#include "layout/catalog.h"

enum {
    HEADER_LIMIT = 4 << 20,
    STEP_SECONDS = 120, /* each takes about one */
};

static const char *const probe_source[] = {
#include "layout_probe.inc"
};

/* Members that patch releases added, so that no version number tells of them. */
static const struct {
    const char *header, *declaration, *flag;
} optional_members[] = {
    {"cpython/pystate.h", "datastack_cached_chunk", "-DHAS_CACHED_CHUNK"},
    {"internal/pycore_interp.h", "PyThreadState *main;", "-DHAS_MAIN_THREAD"},
    {"internal/pycore_interp_structs.h", "PyThreadState *main;", "-DHAS_MAIN_THREAD"},
};

static bool header_has(const struct sr_python *python, const char *header, const char *wanted) {
    struct sr_text path = {0}, content = {0};
    struct sr_error ignored;
    sr_text_printf(&path, "%s/%s", python->include, header);
    bool found = sr_file_read(path.bytes, HEADER_LIMIT, &content, &ignored) &&
                 strstr(sr_text_string(&content), wanted) != NULL;
    sr_text_release(&path);
    sr_text_release(&content);
    return found;
}

static bool add_compiler(struct sr_words *command, struct sr_error *error) {
    static const char *const compilers[] = {"cc", "clang", "gcc"};
    struct sr_text path = {0};
    sr_words_add_split(command, getenv("CC"));
    for (size_t i = 0; command->count == 0 && i < SR_COUNT_OF(compilers); i++)
        if (sr_path_of_program(compilers[i], &path))
            sr_words_add(command, path.bytes);
    sr_text_release(&path);
    return command->count > 0 || sr_lack(error, "no C compiler: install clang or gcc, or set CC");
}

static void add_include(struct sr_words *command, const char *folder, const char *below) {
    struct sr_text flag = {0};
    sr_text_printf(&flag, "-I%s%s", folder, below);
    sr_words_add(command, flag.bytes);
    sr_text_release(&flag);
}

static void add_flags(struct sr_words *command, const struct sr_python *python) {
    add_include(command, python->include, "");
    add_include(command, python->include, "/internal");
    add_include(command, python->include, "/internal/mimalloc");
    add_include(command, python->platform_include, "");
    for (size_t i = 0; i < SR_COUNT_OF(optional_members); i++)
        if (header_has(python, optional_members[i].header, optional_members[i].declaration))
            sr_words_add(command, optional_members[i].flag);
    /* A build with the JIT sets this outside its headers, and it adds members. */
    struct sr_words core_flags = {0};
    sr_words_add_split(&core_flags, python->core_flags);
    for (size_t i = 0; i < core_flags.count; i++)
        if (strstr(core_flags.items[i], "-D_Py_TIER2") == core_flags.items[i])
            sr_words_add(command, core_flags.items[i]);
    sr_words_release(&core_flags);
}

/* A compiler's first error, without the place in our temporary file. */
static struct sr_slice find_first_error(const struct sr_text *messages) {
    const char *error = strstr(sr_text_string(messages), "error");
    struct sr_slice rest = error != NULL ? sr_slice_of(error) : sr_text_slice(messages);
    return sr_slice_split(&rest, '\n');
}

static bool compile(const struct sr_python *python, char *source, char *program,
                    struct sr_error *error) {
    struct sr_words command = {0};
    struct sr_process compiler = {0};
    bool compiled = add_compiler(&command, error);
    add_flags(&command, python);
    sr_words_add_all(&command, (char *[]){"-w", source, "-o", program, NULL});
    compiled = compiled && sr_file_write(source, sr_slice_of(probe_source[0]), error) &&
               sr_process_run(command.items, NULL, STEP_SECONDS, &compiler, error);
    if (compiled && compiler.code != 0) {
        struct sr_slice cause = find_first_error(&compiler.err);
        compiled = sr_fail(error, "layouts/probe.c does not compile against Python %s: %.*s",
                           python->release.text, (int)cause.length, cause.bytes);
    }
    sr_process_release(&compiler);
    sr_words_release(&command);
    return compiled;
}

static bool run_probe(const struct sr_python *python, const char *folder, struct sr_text *text,
                      struct sr_error *error) {
    struct sr_text source = {0}, program = {0};
    struct sr_process probe = {0};
    sr_text_printf(&source, "%s/probe.c", folder);
    sr_text_printf(&program, "%s/probe", folder);
    bool ran = compile(python, source.bytes, program.bytes, error) &&
               sr_process_run((char *[]){program.bytes, NULL}, NULL, STEP_SECONDS, &probe, error);
    if (ran && probe.code != 0)
        ran = sr_lack(error, "%s, made from layouts/probe.c, did not run to its end: check CC",
                      program.bytes);
    sr_text_clear(text);
    sr_text_append(text, probe.out.bytes, probe.out.length);
    unlink(source.bytes);
    unlink(program.bytes);
    sr_process_release(&probe);
    sr_text_release(&source);
    sr_text_release(&program);
    return ran;
}

bool sr_probe_layout(const struct sr_python *python, struct sr_text *text, struct sr_layout *layout,
                     struct sr_error *error) {
    if (sr_version_is_too_old(python->version))
        return sr_fail(error, "%s is Python %s, an unsupported version: 3.11 or later is needed",
                       python->path, python->release.text);
    if (!header_has(python, "internal/pycore_runtime.h", ""))
        return sr_lack(error, "Python %s has no headers in %s: install python3.%u-dev",
                       python->release.text, python->include, python->version >> 16 & 0xff);
    struct sr_text folder = {0};
    sr_text_printf(&folder, "%s/stackrace-XXXXXX", sr_path_of_temporaries());
    bool made = mkdtemp(folder.bytes) != NULL ||
                sr_lack(error, "cannot make %s (%s): set TMPDIR", folder.bytes, strerror(errno));
    made = made && run_probe(python, folder.bytes, text, error) &&
           sr_layout_parse_any_series(sr_text_slice(text), "the generated layout", layout, error);
    rmdir(folder.bytes);
    sr_text_release(&folder);
    if (made &&
        (layout->version != python->version || layout->free_threaded != python->free_threaded))
        return sr_lack(error, "the headers in %s are of Python %s, not %s: install its own",
                       python->include, sr_layout_release(layout).text, python->release.text);
    return made;
}
