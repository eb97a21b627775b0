#include <stdio.h>

#include "cli/output.h"
#include "live/snapshot.h"

static struct sr_snapshot_options wanted;

static const struct sr_option options[] = {
    {"native", NULL, NULL, "Show <native> where C code runs.", .flag = &wanted.native},
    {0},
};

static json_int_t get_number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static struct sr_slice get_text(const json_t *object, const char *key) {
    const json_t *string = json_object_get(object, key);
    return (struct sr_slice){json_string_value(string), json_string_length(string)};
}

static void print_frame(const json_t *frame, int indent) {
    struct sr_text line = {0};
    sr_text_append_printable(&line, get_text(frame, "name"));
    if (json_object_get(frame, "native") == NULL) {
        sr_text_printf(&line, " (");
        sr_text_append_printable(&line, get_text(frame, "file"));
        if (get_number(frame, "line") != 0)
            sr_text_printf(&line, ":%lld", get_number(frame, "line"));
        sr_text_printf(&line, ")");
    }
    printf("%*s%s\n", indent, "", line.bytes);
    sr_text_release(&line);
}

/* Folds a run of equal frames, as a traceback does. */
static void print_stack(const json_t *owner, int indent) {
    const json_t *frames = json_object_get(owner, "frames");
    for (size_t i = 0, run; i < json_array_size(frames); i += run) {
        const json_t *frame = json_array_get(frames, i);
        for (run = 1; json_equal(frame, json_array_get(frames, i + run));)
            run++;
        print_frame(frame, indent);
        if (run == 2)
            print_frame(frame, indent);
        else if (run > 2)
            printf("%*s[the frame above, %zu more times]\n", indent, "", run - 1);
    }
    struct sr_slice status = get_text(owner, "status");
    if (sr_slice_is(status, "cut"))
        printf("%*s[cut: the stack goes on]\n", indent, "");
    else if (sr_slice_is(status, "unreadable"))
        printf("%*s[unreadable]\n", indent, "");
    else if (json_array_size(frames) == 0)
        printf("%*s[no Python frame]\n", indent, "");
}

static void print_snapshot(const json_t *snapshot) {
    sr_print_line("Process %lld: Python %s, in %s", get_number(snapshot, "pid"),
                  get_text(snapshot, "python").bytes, get_text(snapshot, "runtime").bytes);
    const json_t *threads = json_object_get(snapshot, "threads");
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        printf("\nThread %lld", get_number(thread, "tid"));
        if (get_number(thread, "interpreter") != 0)
            printf(", interpreter %lld", get_number(thread, "interpreter"));
        printf("\n");
        print_stack(thread, 4);
    }
    if (json_is_true(json_object_get(snapshot, "partial")))
        printf("\n[the list of threads could not be read whole, so some may be missing]\n");
}

static bool parse_pid(const char *word, pid_t *pid, struct sr_error *error) {
    uint64_t number = 0;
    if (!sr_slice_number(sr_slice_trim(sr_slice_of(word)), &number) || number == 0 ||
        number > INT_MAX)
        return sr_fail(error, "'%s' is not a process id", word);
    *pid = (pid_t)number;
    return true;
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_error error;
    struct sr_attached process;
    pid_t pid = 0;
    if (!parse_pid(invocation->operands[0], &pid, &error) ||
        !sr_attach(pid, invocation->layout, &process, &error))
        return sr_print_error(&error);
    json_t *snapshot = sr_snapshot_json(&process, &wanted, &error);
    sr_attached_release(&process);
    if (snapshot == NULL)
        return sr_print_error(&error);
    if (invocation->json)
        sr_print_json(json_incref(snapshot));
    else
        print_snapshot(snapshot);
    json_decref(snapshot);
    return SR_EXIT_CLEAN;
}

const struct sr_command sr_dump_command = {
    .name = "dump",
    .summary = "Print the Python stacks of a running process, as the core reads them.",
    .usage = "PID [OPTION...]",
    .details = "It never stops the process or writes to it. Stacks are printed leaf first.",
    .example = "stackrace dump \"$(pgrep -n python)\"",
    .options = options,
    .shared = SR_TAKES_BUG | SR_TAKES_PYTHON | SR_TAKES_JSON | SR_TAKES_SANITIZER,
    .least_operands = 1,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
