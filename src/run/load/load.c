#include "run/load/load.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/format_line.h"
#include "cpython/model/model.h"
#include "cpython/record/format.h"
#include "engine/case/text.h"
#include "engine/runner/input.h"
#include "engine/runner/layout_file.h"
#include "layout/catalog.h"
#include "run/isolate/sandbox.h"
#include "run/load/corpus.h"

/* The most that libFuzzer and AFL++ make. */
enum { FUZZER_INPUT_LIMIT = 1 << 20 };

struct loader {
    struct sr_subject *subject;
    const char *path;
    const struct sr_setup *setup;
    struct sr_error *error;
};

static void set_absolute_path(struct sr_text *text, const char *path) {
    char *absolute = realpath(path, NULL);
    sr_text_clear(text);
    sr_text_printf(text, "%s", absolute != NULL ? absolute : path);
    free(absolute);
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
static bool adopt_recording(const struct loader *loader, struct sr_recording *recording,
                            const char *path) {
    struct sr_subject *subject = loader->subject;
    const struct sr_layout *wanted = loader->setup->python;
    subject->timeline = recording->timeline;
    recording->timeline = (struct sr_timeline){0};
    subject->process = sr_alloc(sizeof *subject->process);
    *subject->process = *recording;
    *recording = (struct sr_recording){0};
    subject->timeline.recording = subject->process;
    set_absolute_path(&subject->recording, path);
    sr_subject_set_case(subject, &subject->test_case);
    struct sr_build_name series = sr_layout_series(&subject->timeline.layout);
    if (wanted == NULL || strcmp(series.text, sr_layout_series(wanted).text) == 0)
        return check_support(loader, &subject->timeline.layout);
    subject->unsupported = true;
    return sr_fail(loader->error, "%s: recorded from Python %s, which --python cannot change",
                   loader->path, series.text);
}

static bool load_own_layout(struct sr_subject *subject, const char *path, struct sr_error *error) {
    subject->test_case.layout = &subject->own_layout;
    set_absolute_path(&subject->layout_file, path);
    return sr_layout_load(path, &subject->own_layout, error);
}

static bool run_written_steps(const struct loader *loader) {
    struct sr_subject *subject = loader->subject;
    struct sr_case written = {0};
    const struct sr_layout *named = subject->test_case.layout;
    if (loader->setup->python != NULL)
        subject->test_case.layout = loader->setup->python;
    else if (named != &subject->own_layout)
        subject->test_case.layout = sr_supported_build(loader->setup->adapter, named);
    if (!check_support(loader, subject->test_case.layout))
        return false;
    sr_case_copy(&written, &subject->test_case);
    sr_subject_from_case(subject, &written, loader->setup->adapter);
    bool ran = true;
    for (size_t i = 0; ran && i < written.steps.count; i++) {
        const struct sr_step *step = &written.steps.items[i];
        const char *reason = sr_model_skip_reason(subject->model, i);
        if (reason != NULL)
            ran = sr_fail_at(loader->error, loader->path, step->line, "'%s' cannot run on %s: %s",
                             sr_ops[step->op].name, sr_layout_series(written.layout).text, reason);
    }
    subject->unsupported = !ran && (loader->setup->python != NULL || written.layout != named);
    sr_case_release(&written);
    return ran;
}

static bool load_origin(const struct loader *loader, const struct sr_case_origin *origin) {
    struct sr_recording recording = {0};
    struct sr_text path = {0};
    struct sr_error cause;
    bool loaded = true;
    if (origin->kind != SR_ORIGIN_BUILTIN)
        sr_case_origin_resolve(origin, loader->path, &path);
    if (origin->kind == SR_ORIGIN_RECORDING)
        loaded = sr_recording_load(path.bytes, &recording, &cause);
    else if (origin->kind == SR_ORIGIN_LAYOUT_FILE && loader->setup->python == NULL)
        loaded = load_own_layout(loader->subject, path.bytes, &cause);
    if (!loaded)
        sr_fail_at(loader->error, loader->path, origin->line, "%s", cause.text);
    else if (origin->kind == SR_ORIGIN_RECORDING)
        loaded = adopt_recording(loader, &recording, path.bytes);
    else
        loaded = run_written_steps(loader);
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

static void decode_input(const struct loader *loader, struct sr_slice input,
                         const struct sr_fuzz_target *target) {
    struct sr_subject *subject = loader->subject;
    subject->target = target->name;
    sr_input_decode(&subject->test_case, input, target, loader->setup->adapter,
                    loader->setup->python);
    sr_subject_from_case(subject, &subject->test_case, loader->setup->adapter);
}

/* Leaves in the subject the first reading of the input that gives a finding, or else its own. */
static bool choose_target(const struct loader *loader, struct sr_slice input) {
    const struct sr_fuzz_target *own = sr_target_of_input(input);
    struct sr_run_options options = sr_setup_run_options(loader->setup);
    struct sr_sandbox *sandbox = sr_sandbox_new(loader->subject, &options);
    struct sr_trial trial;
    bool ran = sr_sandbox_run(sandbox, NULL, &trial, loader->error);
    for (size_t i = 1; ran && !trial.found && i < SR_TARGET_COUNT; i++) {
        if (&sr_targets[i] == own)
            continue;
        decode_input(loader, input, &sr_targets[i]);
        ran = sr_sandbox_run(sandbox, NULL, &trial, loader->error);
    }
    if (ran && !trial.found)
        decode_input(loader, input, own);
    sr_sandbox_free(sandbox);
    return ran;
}

static bool load_fuzzer_input(const struct loader *loader, struct sr_slice input) {
    if (input.length > FUZZER_INPUT_LIMIT)
        return sr_fail(loader->error,
                       "%s: not a case or a recording, and past the limit of %d bytes for a "
                       "fuzzer's input",
                       loader->path, FUZZER_INPUT_LIMIT);
    loader->subject->origin = SR_FROM_FUZZER_INPUT;
    decode_input(loader, input, sr_target_of_input(input));
    return check_support(loader, loader->subject->test_case.layout) && choose_target(loader, input);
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
        return sr_recording_decode(content, loader->path, &recording, loader->error) &&
               adopt_recording(loader, &recording, loader->path);
    }
    if (fnmatch("*.rec", loader->path, FNM_CASEFOLD) == 0)
        return sr_fail(loader->error, "%s: not a recording", loader->path);
    struct sr_text text = {0};
    sr_text_append(&text, content.bytes, content.length);
    sr_file_decode_text(&text);
    struct sr_slice decoded = {sr_text_string(&text), text.length};
    bool is_text = sr_is_case_name(loader->path) || sr_format_line_names(decoded, "case") ||
                   looks_written(decoded);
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

bool sr_subject_load(struct sr_subject *subject, const char *path, const struct sr_setup *setup,
                     struct sr_error *error) {
    struct loader loader = {subject, path, setup, error};
    struct sr_text content = {0};
    sr_subject_release(subject);
    sr_text_printf(&subject->path, "%s", path);
    bool loaded =
        sr_file_read(path, choose_size_limit(path), &content, error) &&
        load_content(&loader, (struct sr_slice){sr_text_string(&content), content.length});
    sr_text_release(&content);
    return loaded;
}
