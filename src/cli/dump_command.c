#include <stdio.h>

#include "cli/output.h"
#include "cpython/live/snapshot.h"

static struct sr_snapshot_options wanted;

static const struct sr_option options[] = {
    {"native", NULL, NULL, "Show <native> where C code runs.", .flag = &wanted.native},
    {"tasks", NULL, NULL, "Show the tree of asyncio tasks too.", .flag = &wanted.tasks},
    {"greenlets", "ADDRESS", NULL, "Show the parked greenlets in the table at this address.",
     .number = &wanted.greenlets, .least = 1},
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

static void print_task(const json_t *task, size_t depth, const json_t *parent) {
    enum { DEEPEST_INDENT = 16 }; /* past it, a task names its parent */
    int indent = 4 * (int)SR_MIN(depth, DEEPEST_INDENT);
    struct sr_text line = {0};
    if (json_is_true(json_object_get(task, "greenlet"))) {
        sr_text_printf(&line, "Greenlet %lld", get_number(task, "id"));
    } else {
        sr_text_printf(&line, "Task ");
        sr_text_append_printable(&line, get_text(task, "name"));
    }
    if (json_is_true(json_object_get(task, "running")))
        sr_text_printf(&line, ", running in thread %lld", get_number(task, "tid"));
    if (parent != NULL && (depth == 0 || depth > DEEPEST_INDENT)) {
        sr_text_printf(&line, ", under ");
        sr_text_append_printable(&line, get_text(parent, "name"));
    }
    printf("%s%*s%s\n", depth == 0 ? "\n" : "", indent, "", line.bytes);
    sr_text_release(&line);
    print_stack(task, indent + 4);
}

struct task_node {
    const json_t *task;
    struct task_node *parent, *first_child, *next_sibling;
    bool printed;
};

static int compare_ids(const void *left, const void *right) {
    json_int_t a = get_number(((const struct task_node *)left)->task, "id");
    json_int_t b = get_number(((const struct task_node *)right)->task, "id");
    return (a > b) - (a < b);
}

static struct task_node *link_tasks(const json_t *tasks) {
    size_t count = json_array_size(tasks);
    struct task_node *nodes = sr_alloc((count + 1) * sizeof *nodes);
    for (size_t i = 0; i < count; i++)
        nodes[i].task = json_array_get(tasks, i);
    qsort(nodes, count, sizeof *nodes, compare_ids);
    for (size_t i = count; i > 0; i--) {
        struct task_node *node = &nodes[i - 1];
        json_t *key = json_pack("{sI}", "id", get_number(node->task, "parent"));
        node->parent =
            bsearch(&(struct task_node){.task = key}, nodes, count, sizeof *nodes, compare_ids);
        json_decref(key);
        if (node->parent != NULL) {
            node->next_sibling = node->parent->first_child;
            node->parent->first_child = node;
        }
    }
    return nodes;
}

/* Without recursion, because each task may await the next. It uses up the lists of children. */
static void print_tree(struct task_node *node) {
    for (size_t depth = 0;;) {
        if (!node->printed)
            print_task(node->task, depth, node->parent != NULL ? node->parent->task : NULL);
        node->printed = true;
        struct task_node *child = node->first_child;
        if (child == NULL && depth == 0)
            return;
        if (child == NULL) {
            node = node->parent;
            depth--;
            continue;
        }
        node->first_child = child->next_sibling;
        if (!child->printed) {
            node = child;
            depth++;
        }
    }
}

static void print_tasks(const json_t *tasks) {
    struct task_node *nodes = link_tasks(tasks);
    for (size_t i = 0; i < json_array_size(tasks); i++)
        if (nodes[i].parent == NULL)
            print_tree(&nodes[i]);
    for (size_t i = 0; i < json_array_size(tasks); i++) /* tasks that await one another in a ring */
        print_tree(&nodes[i]);
    free(nodes);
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
    const json_t *tasks = json_object_get(snapshot, "tasks");
    print_tasks(tasks);
    if (json_is_true(json_object_get(snapshot, "tasks_partial")))
        printf("\n[some tasks, or the links between them, may be missing]\n");
    else if (json_is_array(tasks) && json_array_size(tasks) == 0)
        printf("\n[no task]\n");
}

/* A mark in the middle of a long dump is easily missed. */
static void note_what_is_missing(const json_t *snapshot) {
    sr_print_note("This dump is not whole:");
    size_t cut = sr_snapshot_count(snapshot, SR_STACK_CUT);
    size_t unreadable = sr_snapshot_count(snapshot, SR_STACK_UNREADABLE);
    if (json_is_true(json_object_get(snapshot, "partial")))
        sr_print_note("  Threads may be missing. The limits are %d threads and %d interpreters.",
                      SR_MAX_THREADS, SR_MAX_INTERPRETERS);
    if (json_is_true(json_object_get(snapshot, "tasks_partial")))
        sr_print_note("  Tasks may be missing. The limit is %d, and docs/internals/core.md says "
                      "which are not seen.",
                      SR_MAX_TASKS);
    if (cut + unreadable > 0)
        sr_print_note(
            "  Stacks cut: %zu. Unreadable: %zu. The limits are %d frames in one, and %d in all.",
            cut, unreadable, SR_MAX_FRAMES, SR_MAX_SAMPLE_FRAMES);
}

/* A number is a pid, whatever files there are. */
static bool attach(const struct sr_invocation *invocation, struct sr_core_file *core,
                   struct sr_attached *process, struct sr_error *error) {
    const char *word = invocation->operands[0];
    uint64_t pid = 0;
    if (sr_slice_number(sr_slice_trim(sr_slice_of(word)), &pid) && pid > 0 && pid <= INT_MAX)
        return sr_attach((pid_t)pid, invocation->layout, process, error);
    if (!sr_is_core_file(word))
        return sr_fail(error, "'%s' is not a process id or a core file", word);
    return sr_core_file_open(core, word, invocation->sysroot, error) &&
           sr_attach_core(core, word, invocation->layout, process, error);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_error error;
    struct sr_core_file core = {0};
    struct sr_attached process;
    json_t *snapshot = NULL;
    if (attach(invocation, &core, &process, &error)) {
        snapshot = sr_snapshot_json(&process, &wanted, &error);
        sr_attached_release(&process);
    }
    sr_core_file_release(&core);
    if (snapshot == NULL)
        return sr_print_error(&error);
    if (invocation->json)
        sr_print_json(json_incref(snapshot));
    else
        print_snapshot(snapshot);
    if (json_is_false(json_object_get(snapshot, "whole")))
        note_what_is_missing(snapshot);
    json_decref(snapshot);
    return SR_EXIT_CLEAN;
}

const struct sr_command sr_dump_command = {
    .name = "dump",
    .summary = "Print the Python stacks of a running process, or of a core file.",
    .usage = "PID | CORE [OPTION...]",
    .details = "It never stops the process or writes to it. Stacks are printed leaf first.",
    .example = "stackrace dump \"$(pgrep -n python)\"",
    .options = options,
    .shared =
        SR_TAKES_BUG | SR_TAKES_PYTHON | SR_TAKES_JSON | SR_TAKES_SANITIZER | SR_TAKES_SYSROOT,
    .least_operands = 1,
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
