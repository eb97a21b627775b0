#include "cpython/record/capture/recorder.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpython/live/attach.h"
#include "cpython/live/remote.h"
#include "cpython/live/task_roots.h"
#include "cpython/record/annotate.h"
#include "cpython/record/validate.h"

/* What unwinders compare an object's type, or a pointer, with. */
static const char *const symbol_names[] = {
    "PyCode_Type",     "PyUnicode_Type", "PyBytes_Type",    "PyGen_Type",  "PyCoro_Type",
    "PyAsyncGen_Type", "PyFrame_Type",   "PyFunction_Type", "PyLong_Type", "PyTuple_Type",
    "PyList_Type",     "PyDict_Type",    "PySet_Type",      "PyType_Type", "_PyWeakref_RefType",
    "_PyNone_Type",    "_Py_NoneStruct",
};

static char *copy_slice(struct sr_slice slice) {
    char *copy = sr_alloc(slice.length + 1);
    return slice.length == 0 ? copy : memcpy(copy, slice.bytes, slice.length);
}

static char *read_proc_link(pid_t pid, const char *name) {
    char path[64], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    ssize_t length = readlink(path, target, sizeof target);
    return copy_slice((struct sr_slice){target, (size_t)SR_MAX(length, 0)});
}

static void describe_mapping(struct sr_recording *recording, const struct sr_region *region) {
    struct sr_recorded_mapping mapping = {
        .start = region->start,
        .end = region->end,
        .offset = region->offset,
        .protection = (region->readable ? PROT_READ : 0) | (region->writable ? PROT_WRITE : 0) |
                      (region->executable ? PROT_EXEC : 0),
        .shared = region->shared,
        .path = copy_slice(region->path),
    };
    size_t same = recording->mappings.count;
    while (same > 0 && strcmp(recording->mappings.items[same - 1].path, mapping.path) != 0)
        same--;
    if (same > 0) {
        mapping.file_size = recording->mappings.items[same - 1].file_size;
        mapping.file_hash = recording->mappings.items[same - 1].file_hash;
    } else if (!region->deleted) {
        sr_recorded_mapping_identify(&mapping);
    }
    *SR_PUSH(recording->mappings) = mapping;
}

static void describe_process(pid_t pid, char *const *argv, struct sr_recording *recording) {
    struct sr_maps maps = {0};
    recording->pid = (uint32_t)pid;
    recording->executable = read_proc_link(pid, "exe");
    recording->directory = read_proc_link(getpid(), "cwd");
    for (; *argv != NULL; argv++)
        *SR_PUSH(recording->arguments) = sr_strdup(*argv);
    if (sr_maps_read(pid, &maps) == 0)
        for (size_t i = 0; i < maps.regions.count; i++)
            describe_mapping(recording, &maps.regions.items[i]);
    sr_maps_release(&maps);
}

static bool correct_layout(struct sr_attached *process, struct sr_error *error) {
    uint8_t table[SR_DEBUG_TABLE_MAX];
    struct sr_layout *layout = &process->layout;
    if (!sr_layout_has(layout, SR_RUNTIME_DEBUG_TABLE_END))
        return true;
    if (sr_remote_read(process->pid, process->runtime, table,
                       (size_t)layout->at[SR_RUNTIME_DEBUG_TABLE_END]) &&
        sr_layout_correct(layout, table) && sr_layout_check(layout) == SR_NO_FIELD)
        return true;
    return sr_fail(error,
                   "%s does not fit the layout of Python %s; make one with 'stackrace layout' "
                   "and give it as --python",
                   process->path, sr_layout_release(layout).text);
}

static void add_symbol(struct sr_timeline *timeline, const char *name, uint64_t address) {
    if (address != 0)
        sr_timeline_add_symbol(timeline, name, address);
}

static bool correct_asyncio_layout(pid_t pid, uint64_t offsets, struct sr_layout *layout) {
    uint8_t table[SR_ASYNCIO_TABLE_WORDS * sizeof(uint64_t)];
    struct sr_layout corrected = *layout;
    if (!sr_remote_read(pid, offsets, table, sizeof table))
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
         !correct_asyncio_layout(process->pid, roots.asyncio_offsets, &timeline->layout)))
        return;
    add_symbol(timeline, "asyncio.offsets", roots.asyncio_offsets);
    add_symbol(timeline, "asyncio.task_set", roots.task_sets[0]);
    add_symbol(timeline, "asyncio.eager_set", roots.task_sets[1]);
}

static bool find_interpreter(pid_t pid, const struct sr_layout *layout,
                             struct sr_timeline *timeline, struct sr_error *error) {
    struct sr_attached process;
    if (!sr_attach(pid, layout, &process, error))
        return false;
    bool found = correct_layout(&process, error);
    sr_timeline_clear(timeline, &process.layout);
    timeline->runtime = process.runtime;
    for (size_t i = 0; i < SR_COUNT_OF(symbol_names); i++)
        add_symbol(timeline, symbol_names[i], sr_modules_symbol(&process.modules, symbol_names[i]));
    find_asyncio(&process, timeline);
    sr_attached_release(&process);
    return found;
}

static bool trace_program(const struct sr_record_options *options, struct sr_recording *recording,
                          struct sr_trace *trace, struct sr_error *error) {
    struct sr_tracee tracee = {.interrupted = options->interrupted};
    bool on_time = options->after > 0;
    bool traced = sr_tracee_start(&tracee, options->argv, options->quiet, error) &&
                  sr_tracee_run_to_window(&tracee, on_time ? options->after : options->timeout,
                                          on_time, error) &&
                  find_interpreter(tracee.pid, options->layout, &trace->timeline, error);
    if (traced) {
        describe_process(tracee.pid, options->argv, recording);
        traced = sr_step_window(&tracee, options->instructions, options->timeout, trace, error);
    }
    sr_tracee_kill(&tracee);
    return traced;
}

/* A search of such a window would find nothing, and say that all is well. */
static bool check_not_empty(const struct sr_trace *trace, struct sr_error *error) {
    if (trace->timeline.truth.strands.count == 0)
        return sr_fail(error, "the window holds no Python thread: it opened before the interpreter "
                              "had started, or after it had finished");
    if (trace->instructions == 0)
        return sr_fail(error, "the program did nothing in the window%s",
                       trace->ending == SR_ENDING_BLOCKED ? ": every thread slept until --timeout"
                                                          : "");
    return true;
}

bool sr_record(const struct sr_record_options *options, struct sr_recording *recording,
               struct sr_record_report *report, struct sr_error *error) {
    struct sr_trace trace = {0};
    sr_recording_release(recording);
    bool recorded = trace_program(options, recording, &trace, error) &&
                    sr_annotate(&trace, error) && check_not_empty(&trace, error);
    *report = (struct sr_record_report){trace.ending, trace.exit_status, trace.accounts.count};
    for (size_t i = 0; i < trace.tids.count; i++)
        *SR_PUSH(recording->tids) = trace.tids.items[i];
    recording->instructions = trace.instructions;
    recording->timeline = trace.timeline;
    trace.timeline = (struct sr_timeline){0};
    sr_trace_release(&trace);
    /* What could not be loaded again is better refused now. */
    const char *fault = recorded ? sr_recording_fault(recording) : NULL;
    if (fault != NULL)
        recorded = sr_fail(error, "the window cannot be saved: %s", fault);
    if (!recorded)
        sr_recording_release(recording);
    return recorded;
}
