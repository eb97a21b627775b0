#include "cpython/record/capture/describe.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cpython/live/task_roots.h"

/* What unwinders compare an object's type, or a pointer, with. */
static const char *const symbol_names[] = {
    "PyCode_Type",     "PyUnicode_Type", "PyBytes_Type",    "PyGen_Type",  "PyCoro_Type",
    "PyAsyncGen_Type", "PyFrame_Type",   "PyFunction_Type", "PyLong_Type", "PyTuple_Type",
    "PyList_Type",     "PyDict_Type",    "PySet_Type",      "PyType_Type", "_PyWeakref_RefType",
    "_PyNone_Type",    "_Py_NoneStruct",
};

static char *read_link(const char *path) {
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    return sr_slice_copy((struct sr_slice){target, (size_t)SR_MAX(length, 0)});
}

void sr_describe_process(struct sr_window *window, char *const *argv,
                         struct sr_recording *recording) {
    recording->pid = (uint32_t)window->tracee->pid;
    recording->executable = read_link(window->executable);
    recording->directory = read_link("/proc/self/cwd");
    for (; *argv != NULL; argv++)
        *SR_PUSH(recording->arguments) = sr_strdup(*argv);
}

static bool correct_layout(const struct sr_attached *process, struct sr_layout *layout,
                           struct sr_error *error) {
    uint8_t table[SR_DEBUG_TABLE_MAX];
    if (!sr_layout_has(layout, SR_RUNTIME_DEBUG_TABLE_END))
        return true;
    if (sr_space_read(process->space, process->runtime, table,
                      (size_t)layout->at[SR_RUNTIME_DEBUG_TABLE_END]) &&
        sr_layout_correct(layout, table) && sr_layout_check(layout) == SR_NO_FIELD)
        return true;
    return sr_fail(error,
                   "%s does not fit the layout of Python %s; make one with 'stackrace layout' "
                   "and give it as --python",
                   process->path, sr_layout_release(layout).text);
}

static void add_symbol(struct sr_timeline *timeline, const char *name, uint64_t address) {
    if (address == 0)
        return;
    sr_timeline_add_symbol(timeline, name, address);
    SR_LAST(timeline->symbols).life.first = sr_timeline_end(timeline);
}

static bool correct_asyncio_layout(struct sr_space space, uint64_t offsets,
                                   struct sr_layout *layout) {
    uint8_t table[SR_ASYNCIO_TABLE_WORDS * sizeof(uint64_t)];
    struct sr_layout corrected = *layout;
    if (!sr_space_read(space, offsets, table, sizeof table))
        return false;
    sr_layout_correct_asyncio(&corrected, table);
    if (sr_layout_check(&corrected) != SR_NO_FIELD)
        return false;
    *layout = corrected;
    return true;
}

/* The symbols say that tasks are recorded. Where they cannot be found, the threads still are. */
static void find_asyncio(const struct sr_attached *process, struct sr_timeline *timeline) {
    struct sr_async_roots roots = {0};
    struct sr_error ignored;
    if (!sr_find_task_roots(process, &roots, &ignored) ||
        (roots.asyncio_offsets != 0 &&
         !correct_asyncio_layout(process->space, roots.asyncio_offsets, &timeline->layout)))
        return;
    add_symbol(timeline, "asyncio.offsets", roots.asyncio_offsets);
    add_symbol(timeline, "asyncio.task_set", roots.task_sets[0]);
    add_symbol(timeline, "asyncio.eager_set", roots.task_sets[1]);
}

/* The package opens more of its files after it has set up its tasks, and before it can make one. */
static void look_for_asyncio(struct sr_window *window, struct sr_slice path) {
    static const char folder[] = "/asyncio/";
    struct sr_timeline *timeline = &window->trace->timeline;
    struct sr_attached process;
    struct sr_error ignored;
    if (sr_timeline_has_tasks(timeline) ||
        memmem(path.bytes, path.length, folder, sizeof folder - 1) == NULL ||
        !sr_attach(window->tracee->pid, &timeline->layout, &process, &ignored))
        return;
    find_asyncio(&process, timeline);
    sr_attached_release(&process);
}

bool sr_describe_attached(const struct sr_attached *process, struct sr_timeline *timeline,
                          struct sr_error *error) {
    struct sr_attached corrected = *process;
    bool found = correct_layout(process, &corrected.layout, error);
    sr_timeline_clear(timeline, &corrected.layout);
    timeline->runtime = process->runtime;
    for (size_t i = 0; i < SR_COUNT_OF(symbol_names); i++)
        add_symbol(timeline, symbol_names[i],
                   sr_modules_symbol(&process->modules, symbol_names[i]));
    find_asyncio(&corrected, timeline);
    return found;
}

bool sr_describe_interpreter(struct sr_window *window, const struct sr_layout *layout) {
    struct sr_attached process;
    if (!sr_attach(window->tracee->pid, layout, &process, window->error))
        return false;
    bool found = sr_describe_attached(&process, &window->trace->timeline, window->error);
    window->before_open = look_for_asyncio;
    sr_attached_release(&process);
    return found;
}
