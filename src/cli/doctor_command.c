#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/process.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "cli/python_trial.h"
#include "cpython/live/machine.h"
#include "cpython/live/pythons.h"
#include "run/rr/rr.h"

enum {
    VERSION_SECONDS = 30,
    CLASSIC_ENTROPY = 28, /* the most that sanitizers before LLVM 18.1 start under */
};

enum need { OPTIONAL, ESSENTIAL };

struct survey {
    json_t *checks, *pythons;
    bool lacks_essential;
};

static void add_check(struct survey *survey, const char *name, enum need need, bool ok,
                      const char *detail) {
    json_array_append_new(survey->checks,
                          json_pack("{ss sb sb so}", "name", name, "ok", ok, "essential",
                                    need == ESSENTIAL, "detail", sr_json_string(detail)));
    survey->lacks_essential |= need == ESSENTIAL && !ok;
}

/* Sets *line to the first that `program --version` prints, be it a version or a complaint. */
static bool ask_version(char *program, struct sr_text *line) {
    struct sr_process process = {0};
    struct sr_error error = {0};
    bool started = sr_process_run((char *[]){program, "--version", NULL}, NULL, VERSION_SECONDS,
                                  &process, &error);
    bool worked = started && process.code == 0;
    struct sr_slice rest = !started                           ? sr_slice_of(error.text)
                           : worked && process.out.length > 0 ? sr_text_slice(&process.out)
                                                              : sr_text_slice(&process.err);
    struct sr_slice first = sr_slice_trim(sr_slice_split(&rest, '\n'));
    sr_text_clear(line);
    sr_text_append(line, first.bytes, first.length);
    sr_process_release(&process);
    return worked;
}

static void check_program(struct survey *survey, const char *name, const char *cure) {
    struct sr_text path = {0}, detail = {0};
    sr_text_printf(&detail, "not on PATH: %s", cure);
    bool works = sr_path_of_program(name, &path) && ask_version(path.bytes, &detail);
    add_check(survey, name, OPTIONAL, works, detail.bytes);
    sr_text_release(&path);
    sr_text_release(&detail);
}

static void check_sanitizer(struct survey *survey, const char *sanitizer, const char *name,
                            enum need need) {
    struct sr_text path = {0}, detail = {0};
    struct sr_error error;
    if (!sr_cli_find_build(sanitizer, &path, &error))
        add_check(survey, name, need, false, error.text);
    else if (ask_version(path.bytes, &detail))
        add_check(survey, name, need, true, path.bytes);
    else
        add_check(survey, name, need, false, detail.bytes);
    sr_text_release(&path);
    sr_text_release(&detail);
}

static void check_entropy(struct survey *survey) {
    int bits = sr_kernel_setting("vm/mmap_rnd_bits");
    struct sr_text detail = {0};
    if (bits < 0)
        sr_text_printf(&detail, "only root may read vm.mmap_rnd_bits; see the sanitizers above");
    else
        sr_text_printf(&detail, "%d bits%s", bits,
                       bits > CLASSIC_ENTROPY ? ": sanitized programs restart without it" : "");
    add_check(survey, "aslr", OPTIONAL, true, detail.bytes);
    sr_text_release(&detail);
}

static void check_rights(struct survey *survey) {
    struct sr_error error;
    bool ok = sr_may_read_children(&error);
    const char *reach = sr_kernel_setting("kernel/yama/ptrace_scope") > 0 && geteuid() != 0
                            ? "children only: dump needs sudo, or kernel.yama.ptrace_scope=0"
                            : "dump and the scenarios can read memory";
    add_check(survey, "process_vm_readv", OPTIONAL, ok, ok ? reach : error.text);
    ok = sr_may_trace_children(&error);
    add_check(survey, "ptrace", OPTIONAL, ok, ok ? "record can step a child" : error.text);
    ok = sr_rr_probe(&(struct sr_rr){0}, &error);
    add_check(survey, "rr", OPTIONAL, ok, ok ? "records and replays" : error.text);
}

static void check_pythons(struct survey *survey) {
    struct sr_pythons pythons;
    sr_pythons_find(&pythons);
    const char *tachyon = NULL;
    bool any = false;
    for (size_t i = 0; i < pythons.list.count; i++) {
        const struct sr_python *python = &pythons.list.items[i];
        struct sr_error error = {0};
        bool supported = sr_python_try(python, &error);
        json_array_append_new(
            survey->pythons, json_pack("{ss sb so so}", "version", python->release.text,
                                       "supported", supported, "path", sr_json_string(python->path),
                                       "detail", sr_json_string(supported ? "" : error.text)));
        any |= supported;
        if (tachyon == NULL && supported &&
            sr_traits_of(python->version, python->free_threaded)->ships_tachyon)
            tachyon = python->path;
    }
    if (pythons.broken_entry.code != SR_EXIT_CLEAN)
        add_check(survey, "STACKRACE_PYTHONS", OPTIONAL, false, pythons.broken_entry.text);
    add_check(survey, "tachyon", OPTIONAL, tachyon != NULL,
              tachyon != NULL ? tachyon
                              : "no Python 3.15: put one on PATH or in STACKRACE_PYTHONS");
    add_check(survey, "python", OPTIONAL, any,
              any ? "found, as listed below" : "none supported: install python3, 3.11 or later");
    sr_pythons_release(&pythons);
}

static const char *get_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void print_survey(const struct survey *survey) {
    for (size_t i = 0; i < json_array_size(survey->checks); i++) {
        const json_t *check = json_array_get(survey->checks, i);
        sr_print_line("%-18s %-4s %s", get_text(check, "name"),
                      json_is_true(json_object_get(check, "ok")) ? "ok" : "no",
                      get_text(check, "detail"));
    }
    for (size_t i = 0; i < json_array_size(survey->pythons); i++) {
        const json_t *python = json_array_get(survey->pythons, i);
        bool supported = json_is_true(json_object_get(python, "supported"));
        sr_print_line("  %-16s %-4s %s%s%s", get_text(python, "version"), supported ? "ok" : "no",
                      get_text(python, "path"), supported ? "" : ": ", get_text(python, "detail"));
    }
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct survey survey = {json_array(), json_array(), false};
    check_program(&survey, "clang", "install clang, to build the fuzzers and MSan");
    check_program(&survey, "gcc", "install gcc, if you want a second compiler");
    check_program(&survey, "llvm-symbolizer", "install llvm, for names in crash reports");
    check_sanitizer(&survey, "address", "asan+ubsan", ESSENTIAL);
    check_sanitizer(&survey, "thread", "tsan", OPTIONAL);
    check_sanitizer(&survey, "memory", "msan", OPTIONAL);
    check_sanitizer(&survey, "none", "unsanitized", ESSENTIAL);
    check_entropy(&survey);
    check_rights(&survey);
    check_program(&survey, "py-spy", "install it to use --unwinder py-spy");
    check_program(&survey, "austin", "install it to use --unwinder austin");
    check_program(&survey, "pystack", "install it to use --unwinder pystack");
    check_pythons(&survey);
    if (invocation->json)
        sr_print_json(json_pack("{sO sO}", "checks", survey.checks, "pythons", survey.pythons));
    else
        print_survey(&survey);
    json_decref(survey.checks);
    json_decref(survey.pythons);
    return survey.lacks_essential ? SR_EXIT_LACKING : SR_EXIT_CLEAN;
}

const struct sr_command sr_doctor_command = {
    .name = "doctor",
    .summary = "Say what this machine can run, and the cure for what it cannot.",
    .usage = "[OPTION...]",
    .details = "It exits with 3 only if stackrace's ASan build or its plain build cannot start.\n"
               "Interpreters come from STACKRACE_PYTHONS (paths, separated by colons) and PATH.\n"
               "One is ok if dump and record have just worked on it.",
    .example = "stackrace doctor",
    .shared = SR_TAKES_JSON,
    .run = run,
};
