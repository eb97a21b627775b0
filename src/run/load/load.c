#include "run/load/load.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/format_line.h"
#include "base/random.h"
#include "cpython/live/core_file.h"
#include "cpython/model/model.h"
#include "cpython/record/capture/core_image.h"
#include "cpython/record/format.h"
#include "engine/case/text.h"
#include "layout/catalog.h"
#include "run/isolate/sandbox.h"
#include "run/load/corpus.h"
#include "run/load/foreign.h"

/* The most that libFuzzer and AFL++ make. */
enum { FUZZER_INPUT_LIMIT = 1 << 20 };

struct loader {
    struct sr_subject *subject;
    const char *path;
    const struct sr_setup *setup;
    struct sr_error *error;
};

static void name_file(struct sr_subject *subject, enum sr_origin_kind kind, const char *path,
                      uint64_t checksum) {
    char *absolute = realpath(path, NULL);
    subject->file = (struct sr_case_origin){kind, .checksum = checksum};
    sr_text_printf(&subject->file.path, "%s", absolute != NULL ? absolute : path);
    free(absolute);
}

static void free_recording(struct sr_recording *recording) {
    sr_recording_release(recording);
    free(recording);
}

static void name_recording(struct sr_subject *subject, const char *path) {
    name_file(subject, SR_ORIGIN_RECORDING, path, 0);
    struct sr_recorded_mapping file = {.path = subject->file.path.bytes};
    sr_recorded_mapping_identify(&file);
    subject->file.checksum = file.file_hash;
}

static bool check_support(const struct loader *loader, const struct sr_layout *layout) {
    const struct sr_adapter *adapter = loader->setup->adapter;
    if (sr_adapter_supports(adapter, layout))
        return true;
    loader->subject->unsupported = true;
    return sr_fail(loader->error, "%s: it is for Python %s, and the unwinder '%s' reads %s only",
                   loader->path, sr_layout_series(layout).text, adapter->name, adapter->builds);
}

/* Leaves the recording empty. */
static bool adopt_recording(const struct loader *loader, struct sr_recording *recording) {
    struct sr_subject *subject = loader->subject;
    const struct sr_layout *wanted = loader->setup->python;
    subject->timeline = recording->timeline;
    recording->timeline = (struct sr_timeline){0};
    subject->process = sr_alloc(sizeof *subject->process);
    *subject->process = *recording;
    *recording = (struct sr_recording){0};
    subject->timeline.recording = subject->process;
    subject->free_process = free_recording;
    subject->fixed = true;
    sr_subject_set_case(subject, &subject->test_case);
    struct sr_build_name series = sr_layout_series(&subject->timeline.layout);
    if (wanted == NULL || strcmp(series.text, sr_layout_series(wanted).text) == 0)
        return check_support(loader, &subject->timeline.layout);
    subject->unsupported = true;
    return sr_fail(loader->error, "%s: recorded from Python %s, which --python cannot change",
                   loader->path, series.text);
}

/* Its checksum is of its words, so that line ends and comments make no difference. */
static bool load_own_layout(struct sr_subject *subject, const char *path, struct sr_error *error) {
    struct sr_text text = {0};
    uint64_t checksum = 0;
    bool loaded = sr_file_read_text(path, SR_LAYOUT_FILE_LIMIT, &text, error) &&
                  sr_layout_parse(sr_text_slice(&text), path, &subject->own_layout, error);
    struct sr_lines lines = sr_lines_of(sr_text_slice(&text));
    for (struct sr_slice line, word; sr_lines_next_content(&lines, &line);)
        while ((word = sr_slice_word(&line)).length > 0)
            checksum = sr_hash(checksum, word.bytes, word.length);
    subject->test_case.layout = &subject->own_layout;
    name_file(subject, SR_ORIGIN_LAYOUT_FILE, path, checksum);
    sr_text_release(&text);
    return loaded;
}

static bool check_made(const struct loader *loader) {
    struct sr_subject *subject = loader->subject;
    subject->unsupported = subject->making == SR_MAKING_REFUSED;
    return sr_subject_check_made(subject, loader->error) &&
           check_support(loader, subject->test_case.layout);
}

static bool run_written_steps(const struct loader *loader) {
    struct sr_subject *subject = loader->subject;
    struct sr_case written = {0};
    const struct sr_layout *named = subject->test_case.layout;
    if (loader->setup->python != NULL)
        subject->test_case.layout = loader->setup->python;
    else if (subject->file.all_builds && !subject->test_case.real)
        subject->test_case.layout = sr_setup_build(loader->setup, named);
    else if (named != &subject->own_layout && !subject->test_case.real)
        subject->test_case.layout = sr_supported_build(loader->setup->adapter, named);
    if (!check_support(loader, subject->test_case.layout))
        return false;
    sr_case_copy(&written, &subject->test_case);
    sr_subject_set_case(subject, &written);
    bool ran = sr_subject_ran_whole(subject, &written, loader->error);
    subject->unsupported = !ran && (loader->setup->python != NULL || written.layout != named);
    sr_case_release(&written);
    return ran && check_made(loader);
}

/* A built-in --python only chooses among recordings, and the core knows its own release. */
static bool load_recording(const struct sr_setup *setup, const char *path,
                           struct sr_recording *recording, struct sr_error *error) {
    const struct sr_layout *layout = setup->python;
    for (size_t i = 0; i < sr_layout_builtin_count(); i++)
        layout = layout == sr_layout_builtin(i) ? NULL : layout;
    return sr_is_core_file(path)
               ? sr_recording_of_core(path, setup->sysroot, layout, recording, error)
               : sr_recording_load(path, recording, error);
}

static bool load_core(const struct loader *loader) {
    struct sr_recording recording = {0};
    loader->subject->origin = SR_FROM_RECORDING;
    name_recording(loader->subject, loader->path);
    bool loaded = load_recording(loader->setup, loader->path, &recording, loader->error) &&
                  adopt_recording(loader, &recording);
    sr_recording_release(&recording);
    return loaded;
}

static bool load_origin(const struct loader *loader, const struct sr_case_origin *origin) {
    struct sr_recording recording = {0};
    struct sr_text path = {0};
    struct sr_error cause;
    bool loaded = true;
    loader->subject->file.all_builds = origin->all_builds;
    if (origin->kind != SR_ORIGIN_BUILTIN)
        sr_case_origin_resolve(origin, loader->path, &path);
    if (origin->kind == SR_ORIGIN_RECORDING) {
        loaded = load_recording(loader->setup, path.bytes, &recording, &cause);
        name_recording(loader->subject, path.bytes);
    } else if (origin->kind == SR_ORIGIN_LAYOUT_FILE && loader->setup->python == NULL) {
        loaded = load_own_layout(loader->subject, path.bytes, &cause);
    }
    uint64_t checksum = loader->subject->file.checksum;
    if (loaded && origin->checksum != 0 && checksum != 0 && checksum != origin->checksum)
        loaded = sr_fail(&cause,
                         "%s has changed since this case was saved: search it again, or delete the "
                         "case's 'checksum' line to run on it anyway",
                         path.bytes);
    if (!loaded)
        sr_fail_at(loader->error, loader->path, origin->line, "%s", cause.text);
    else if (origin->kind == SR_ORIGIN_RECORDING)
        loaded = adopt_recording(loader, &recording);
    else
        loaded = run_written_steps(loader);
    sr_recording_release(&recording);
    sr_text_release(&path);
    return loaded;
}

static bool load_text(const struct loader *loader, struct sr_slice text) {
    struct sr_case_origin origin = {0};
    bool loaded =
        sr_case_parse(text, loader->path, &loader->subject->test_case, &origin, loader->error) &&
        load_origin(loader, &origin);
    sr_case_origin_release(&origin);
    return loaded;
}

static bool decode_input(struct sr_subject *subject, struct sr_slice input,
                         const struct sr_fuzz_target *target) {
    subject->target = target->name;
    return sr_subject_set_input(subject, input, target);
}

/* Leaves in the subject the first reading of the input that gives a finding, or else the first
 * that a fuzzer would run, starting with the target that it names. */
static bool choose_target(const struct loader *loader, struct sr_slice input) {
    struct sr_subject *subject = loader->subject;
    const struct sr_fuzz_target *own = sr_target_of_input(input), *first = NULL;
    struct sr_sandbox *sandbox = sr_sandbox_new(subject, SR_RUN_AS_STORED);
    struct sr_trial trial = {0};
    bool ran = true;
    for (size_t i = 0; ran && !trial.found && i < SR_TARGET_COUNT; i++) {
        const struct sr_fuzz_target *target = i == 0 ? own : &sr_targets[i];
        if ((i > 0 && target == own) || !decode_input(subject, input, target))
            continue;
        first = first != NULL ? first : target;
        if (subject->test_case.real ||
            subject->making != SR_MADE) { /* each reading would cost a recording */
            sr_sandbox_free(sandbox);
            return check_made(loader);
        }
        ran = sr_sandbox_run(sandbox, NULL, &trial, loader->error);
    }
    sr_sandbox_free(sandbox);
    if (!ran || trial.found)
        return ran;
    if (input.length == 0)
        return sr_fail(loader->error, "%s: the file is empty", loader->path);
    return (first != NULL && decode_input(subject, input, first)) ||
           sr_fail(
               loader->error,
               "%s: not a case or a recording, and past the limit of %d steps for a fuzzer's input",
               loader->path, SR_FUZZ_STEPS);
}

static bool load_fuzzer_input(const struct loader *loader, struct sr_slice input) {
    struct sr_subject *subject = loader->subject;
    const char *format = sr_foreign_format(input);
    if (format != NULL)
        return sr_fail(loader->error, "%s: not a case, a recording or a fuzzer's input, but %s",
                       loader->path, format);
    if (input.length > FUZZER_INPUT_LIMIT)
        return sr_fail(loader->error,
                       "%s: not a case or a recording, and past the limit of %d bytes for a "
                       "fuzzer's input",
                       loader->path, FUZZER_INPUT_LIMIT);
    subject->origin = SR_FROM_FUZZER_INPUT;
    sr_subject_decode(subject, input, NULL, &subject->test_case);
    return check_support(loader, subject->test_case.layout) && choose_target(loader, input);
}

/* A fuzzer's input nearly always has control bytes, and a person's file has words and none. */
static bool looks_written(struct sr_slice text) {
    enum { SHORTEST_WORD = 4 };
    bool has_word = false;
    size_t letters = 0;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        if (iscntrl(byte) && !isspace(byte) && byte != '\x1b')
            return false;
        has_word |= letters >= SHORTEST_WORD && isspace(byte);
        letters = isalpha(byte) ? letters + 1 : 0;
    }
    return has_word;
}

static bool load_content(const struct loader *loader, struct sr_slice content) {
    if (sr_recording_recognise(content)) {
        struct sr_recording recording = {0};
        loader->subject->origin = SR_FROM_RECORDING;
        name_recording(loader->subject, loader->path);
        return sr_recording_decode(content, loader->path, &recording, loader->error) &&
               adopt_recording(loader, &recording);
    }
    if (fnmatch("*.rec", loader->path, FNM_CASEFOLD) == 0)
        return sr_fail(loader->error, "%s: not a recording", loader->path);
    struct sr_text text = {0};
    sr_text_append(&text, content.bytes, content.length);
    sr_file_decode_text(&text);
    struct sr_slice decoded = {sr_text_string(&text), text.length};
    bool is_text = sr_format_line_names(decoded, "case") || looks_written(decoded) ||
                   (sr_is_case_name(loader->path) && sr_foreign_format(content) == NULL);
    bool loaded = is_text ? load_text(loader, decoded) : load_fuzzer_input(loader, content);
    sr_text_release(&text);
    return loaded;
}

/* Only a regular file can be read twice. */
static size_t choose_size_limit(const char *path) {
    struct stat status;
    char start[64];
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (file == NULL)
        return SR_CASE_FILE_LIMIT;
    size_t length = fread(start, 1, sizeof start, file);
    fclose(file);
    return sr_recording_recognise((struct sr_slice){start, length}) ? SR_RECORDING_FILE_LIMIT
                                                                    : SR_CASE_FILE_LIMIT;
}

bool sr_subject_load(struct sr_subject *subject, const char *path, struct sr_error *error) {
    struct loader loader = {subject, path, subject->setup, error};
    struct sr_text content = {0};
    sr_subject_release(subject);
    sr_text_printf(&subject->path, "%s", path);
    if (sr_is_core_file(path))
        return load_core(&loader);
    bool loaded =
        sr_file_read(path, choose_size_limit(path), &content, error) &&
        load_content(&loader, (struct sr_slice){sr_text_string(&content), content.length});
    sr_text_release(&content);
    return loaded;
}
