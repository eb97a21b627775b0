#include "unwinders/profilers/output_json.h"

#include <ctype.h>
#include <string.h>

#include "base/json/json.h"
#include "base/uninstrumented.h"

enum { ESCAPE_LENGTH = sizeof "\\udc80" - 1 };

/* Whether a \uDxxx escape stands at `at`, with one of `digits` as its second digit. */
static bool is_surrogate_escape(struct sr_slice text, size_t at, const char *digits) {
    if (at + ESCAPE_LENGTH > text.length)
        return false;
    const char *escape = text.bytes + at;
    return escape[0] == '\\' && escape[1] == 'u' && tolower((unsigned char)escape[2]) == 'd' &&
           escape[3] != '\0' && strchr(digits, escape[3]) != NULL;
}

/* The length of the character or escape that `text` starts with, or 0 if Jansson refuses it. */
static size_t measure_valid_unit(struct sr_slice text) {
    uint32_t code_point = 0;
    if (is_surrogate_escape(text, 0, "89abAB") &&
        is_surrogate_escape(text, ESCAPE_LENGTH, "cdefCDEF"))
        return 2 * (size_t)ESCAPE_LENGTH;
    if (is_surrogate_escape(text, 0, "89abcdefABCDEF"))
        return 0;
    if (text.length >= 2 && text.bytes[0] == '\\' && text.bytes[1] == '\\')
        return 2;
    return sr_utf8_sequence(text, &code_point);
}

/* A profiler passes on the invalid UTF-8 and the lone surrogates of a torn string. That is a
 * wrong name for the oracle to judge, not a wrong format, so each becomes U+FFFD. */
static void repair_text(struct sr_slice text, struct sr_text *repaired) {
    size_t copied = 0;
    for (size_t at = 0; at < text.length;) {
        size_t valid = measure_valid_unit((struct sr_slice){text.bytes + at, text.length - at});
        if (valid > 0) {
            at += valid;
            continue;
        }
        sr_text_append(repaired, text.bytes + copied, at - copied);
        sr_text_append_code_point(repaired, 0xfffd);
        at += text.bytes[at] == '\\' ? ESCAPE_LENGTH : 1;
        copied = at;
    }
    sr_text_append(repaired, text.bytes + copied, text.length - copied);
}

/* Integers become reals, because a torn thread id can overflow Jansson's own. */
static json_t *load(struct sr_slice output, struct sr_error *error) {
    if (output.length == 0) {
        sr_fail(error, "it is empty");
        return NULL;
    }
    struct sr_text repaired = {0};
    repair_text(output, &repaired);
    json_error_t cause = {0};
    json_t *value = json_loadb(repaired.bytes, repaired.length,
                               JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &cause);
    sr_text_release(&repaired);
    if (value == NULL)
        sr_fail(error, "line %d: %s", cause.line, cause.text);
    return value;
}

static struct sr_slice get_text(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    if (!json_is_string(value))
        return sr_slice_of("");
    struct sr_slice text = {json_string_value(value), json_string_length(value)};
    sr_mark_initialized(text.bytes, text.length);
    return text;
}

/* A real holds every true id exactly. A torn one stays an id that no thread has. */
static uint64_t get_id(const json_t *object, const char *key) {
    double id = json_number_value(json_object_get(object, key));
    return id >= 0 && id < 0x1p53 ? (uint64_t)id : UINT64_MAX;
}

/* A line that is missing, null or negative is none. */
static int32_t get_line(const json_t *frame) {
    double line = json_number_value(json_object_get(frame, "line"));
    return line < 0 ? 0 : line < INT32_MAX ? (int32_t)line : INT32_MAX;
}

/* Another type would be taken for a missing value, and so be judged as a wrong one. */
static bool check_optional(const json_t *object, const char *key, json_type type,
                           struct sr_error *error) {
    const json_t *value = json_object_get(object, key);
    return value == NULL || json_is_null(value) || json_typeof(value) == type ||
           (type == JSON_TRUE && json_is_false(value)) ||
           sr_fail(error, "'%s' should be %s", key,
                   type == JSON_REAL     ? "a number"
                   : type == JSON_STRING ? "a string"
                   : type == JSON_ARRAY  ? "an array"
                                         : "true or false");
}

static bool report_one_frame(const json_t *frame, const char *file_key, struct sr_host *host,
                             struct sr_error *error) {
    if (!json_is_string(json_object_get(frame, "name")) ||
        !json_is_string(json_object_get(frame, file_key)))
        return sr_fail(error, "a frame lacks the string 'name' or '%s'", file_key);
    if (!check_optional(frame, "line", JSON_REAL, error))
        return false;
    struct sr_slice name = get_text(frame, "name");
    struct sr_slice file = get_text(frame, file_key);
    sr_report_frame(host, name.bytes, name.length, file.bytes, file.length, get_line(frame));
    return true;
}

static bool report_frames(const json_t *stack, const char *file_key, struct sr_host *host,
                          struct sr_error *error) {
    const json_t *frames = json_object_get(stack, "frames");
    if (!json_is_array(frames))
        return sr_fail(error, "a thread or a task has no array 'frames'");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        if (json_is_true(json_object_get(frame, "native")))
            sr_report_native(host);
        else if (!report_one_frame(frame, file_key, host, error))
            return false;
    }
    return true;
}

/* The status and the frames of the thread or task last started. */
static bool report_stack(const json_t *stack, struct sr_host *host, struct sr_error *error) {
    if (!check_optional(stack, "status", JSON_STRING, error))
        return false;
    struct sr_slice status = get_text(stack, "status");
    if (sr_slice_is(status, "unreadable")) {
        sr_report_declined(host);
        return true;
    }
    if (sr_slice_is(status, "cut"))
        sr_report_cut(host);
    else if (status.length > 0 && !sr_slice_is(status, "whole"))
        return sr_fail(error, "'status' should be whole, cut or unreadable");
    return report_frames(stack, "file", host, error);
}

static bool report_thread(const json_t *thread, struct sr_host *host, struct sr_error *error) {
    if (!json_is_number(json_object_get(thread, "tid")))
        return sr_fail(error, "a thread has no number 'tid'");
    sr_report_thread(host, get_id(thread, "tid"));
    return report_stack(thread, host, error);
}

static bool report_task(const json_t *task, struct sr_host *host, struct sr_error *error) {
    if (!json_is_number(json_object_get(task, "id")))
        return sr_fail(error, "a task has no number 'id'");
    if (!check_optional(task, "name", JSON_STRING, error) ||
        !check_optional(task, "parent", JSON_REAL, error) ||
        !check_optional(task, "greenlet", JSON_TRUE, error))
        return false;
    struct sr_slice name = get_text(task, "name");
    if (json_is_true(json_object_get(task, "greenlet")))
        sr_report_greenlet(host, get_id(task, "id"), get_id(task, "parent"));
    else
        sr_report_task(host, get_id(task, "id"), get_id(task, "parent"), name.bytes, name.length);
    return report_stack(task, host, error);
}

static bool report_sample(const json_t *sample, struct sr_host *host, struct sr_error *error) {
    const json_t *threads = json_object_get(sample, "threads");
    const json_t *tasks = json_object_get(sample, "tasks");
    if (!check_optional(sample, "threads", JSON_ARRAY, error) ||
        !check_optional(sample, "tasks", JSON_ARRAY, error) ||
        !check_optional(sample, "error", JSON_STRING, error) ||
        !check_optional(sample, "partial", JSON_TRUE, error) ||
        !check_optional(sample, "tasks_partial", JSON_TRUE, error))
        return false;
    if (json_is_string(json_object_get(sample, "error")))
        sr_report_failure(host, get_text(sample, "error"));
    else if (!json_is_array(threads) && !json_is_array(tasks))
        return sr_fail(error, "it has no array 'threads' or 'tasks', and no string 'error'");
    if (json_is_true(json_object_get(sample, "partial")) ||
        json_is_true(json_object_get(sample, "tasks_partial")))
        sr_report_partial(host);
    for (size_t i = 0; i < json_array_size(threads); i++)
        if (!report_thread(json_array_get(threads, i), host, error))
            return false;
    for (size_t i = 0; i < json_array_size(tasks); i++)
        if (!report_task(json_array_get(tasks, i), host, error))
            return false;
    return true;
}

/* py-spy prints every key, so one that is missing has been renamed. */
static bool check_py_spy_thread(const json_t *thread, struct sr_error *error) {
    const json_t *frames = json_object_get(thread, "frames");
    if (json_object_get(thread, "os_thread_id") == NULL)
        return sr_fail(error, "a thread has no 'os_thread_id'");
    for (size_t i = 0; i < json_array_size(frames); i++)
        if (json_object_get(json_array_get(frames, i), "line") == NULL)
            return sr_fail(error, "a frame has no 'line'");
    return check_optional(thread, "os_thread_id", JSON_REAL, error);
}

static bool report_py_spy_sample(const json_t *threads, struct sr_host *host,
                                 struct sr_error *error) {
    if (!json_is_array(threads))
        return sr_fail(error, "it is not an array of threads");
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        if (!check_py_spy_thread(thread, error))
            return false;
        sr_report_thread(host, get_id(thread, "os_thread_id"));
        if (!report_frames(thread, "filename", host, error))
            return false;
    }
    return true;
}

/* A sample lists indexes into the shared frames, root first. */
static bool report_speedscope_stack(const json_t *stack, const json_t *frames, struct sr_host *host,
                                    struct sr_error *error) {
    for (size_t i = json_array_size(stack); i > 0; i--) {
        const json_t *index = json_array_get(stack, i - 1);
        double at = json_is_number(index) ? json_number_value(index) : -1;
        const json_t *frame = at >= 0 && at < 0x1p32 ? json_array_get(frames, (size_t)at) : NULL;
        if (json_object_get(frame, "line") == NULL)
            return sr_fail(error, "a sample names no frame with a 'line'");
        if (!report_one_frame(frame, "file", host, error))
            return false;
    }
    return json_is_array(stack) || sr_fail(error, "a sample is not an array");
}

/* Threads that share a thread_id share a profile, which then has a sample for each. */
static bool report_speedscope(const json_t *file, struct sr_host *host, struct sr_error *error) {
    const json_t *profiles = json_object_get(file, "profiles");
    const json_t *frames = json_object_get(json_object_get(file, "shared"), "frames");
    if (!json_is_array(profiles) || !json_is_array(frames))
        return sr_fail(error, "it has no arrays 'profiles' and 'shared.frames'");
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        const json_t *profile = json_array_get(profiles, i);
        const json_t *stacks = json_object_get(profile, "samples");
        struct sr_slice name = get_text(profile, "name");
        uint64_t id = 0;
        if (!sr_slice_is(sr_slice_word(&name), "thread") ||
            !sr_slice_number(sr_slice_word(&name), &id) || !json_is_array(stacks))
            return sr_fail(error, "a profile is not named 'Thread ID', or has no array 'samples'");
        for (size_t j = 0; j < json_array_size(stacks); j++) {
            sr_report_thread(host, id);
            if (!report_speedscope_stack(json_array_get(stacks, j), frames, host, error))
                return false;
        }
    }
    return true;
}

static bool load_and_report(struct sr_slice output,
                            bool (*report)(const json_t *, struct sr_host *, struct sr_error *),
                            struct sr_host *host, struct sr_error *error) {
    sr_uninstrumented_begin();
    json_t *sample = load(output, error);
    bool valid = sample != NULL && (report == NULL || report(sample, host, error));
    json_decref(sample);
    sr_uninstrumented_end();
    return valid;
}

bool sr_output_report_json(struct sr_slice output, struct sr_host *host, struct sr_error *error) {
    return load_and_report(output, report_sample, host, error);
}

bool sr_output_report_py_spy(struct sr_slice output, struct sr_host *host, struct sr_error *error) {
    return load_and_report(output, report_py_spy_sample, host, error);
}

/* The number that follows the word `label`. */
static bool find_count(struct sr_slice line, const char *label, uint64_t *count) {
    for (struct sr_slice word; (word = sr_slice_word(&line)).length > 0;)
        if (sr_slice_is(word, label))
            return sr_slice_number(sr_slice_word(&line), count);
    return false;
}

enum sr_output_fit sr_output_read_py_spy_record(struct sr_slice output, struct sr_host *host,
                                                struct sr_error *cause) {
    struct sr_slice profile = sr_slice_of("");
    uint64_t threads = 0, errors = 0;
    bool counted = false;
    while (output.length > 0 && !counted) {
        struct sr_slice line = sr_slice_split(&output, '\n');
        if (line.length > 0 && line.bytes[0] == '{')
            profile = line;
        else
            counted =
                find_count(line, "samples:", &threads) && find_count(line, "errors:", &errors);
    }
    if (!counted || profile.length == 0) {
        sr_fail(cause,
                "it has no speedscope profile with the counts of samples and errors after it");
        return SR_OUTPUT_FOREIGN;
    }
    if (!load_and_report(profile, host != NULL ? report_speedscope : NULL, host, cause))
        return SR_OUTPUT_FOREIGN;
    if (errors > 0 && host != NULL)
        sr_report_failure(host, sr_slice_of("py-spy record counted this sample as an error"));
    if (threads > 0 || errors > 0)
        return SR_OUTPUT_FITS;
    sr_fail(cause, "it holds no thread");
    return SR_OUTPUT_DOUBTFUL;
}

bool sr_output_is_json(struct sr_slice output, struct sr_error *error) {
    return load_and_report(output, NULL, NULL, error);
}
