/* The core: reads the Python stacks of a running CPython without stopping it.
 *
 * Safety. No content of the target's memory makes it crash, hang or pass its limits.
 * Accuracy. If the target moves at most once during a sample, each thread is reported as it was
 *   at one instant of that sample, or is marked unreadable or cut. A target that moves more often
 *   can, rarely, pass a torn stack through the checks. No race affects a later sample.
 * Threads. There is no global state. Use each sr_unwinder from one thread at a time.
 * Addresses in the target are integers. The core reaches the target through sr_target only. */
#ifndef STACKRACE_UNWIND_H
#define STACKRACE_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct sr_layout;
struct sr_unwinder;

/* The built-in layout that this release has, or the newest of its series, or null if the series
 * is unknown. `version` is the target's Py_Version. Layouts live as long as the process. */
const struct sr_layout *sr_layout_nearest(uint32_t version, bool free_threaded);

struct sr_span {
    uint64_t address;
    void *buffer;
    size_t length;
};

struct sr_target {
    void *context;
    uint64_t runtime; /* the address of _PyRuntime */
    /* Copies up to `length` bytes and returns how many, as process_vm_readv does; 0 on failure. */
    size_t (*read)(void *context, uint64_t address, void *buffer, size_t length);
    /* Optional, for speed. Copies the spans in order, and says whether all of them were whole. */
    bool (*read_spans)(void *context, const struct sr_span *spans, size_t count);
    /* Optional. Lets the core set last_profiled_frame on 3.15, and so skip the callers that have
     * not changed. It writes nothing else. Leave it null if another profiler sets that field. */
    bool (*write)(void *context, uint64_t address, const void *bytes, size_t length);
};

/* The stated limits. Past one, a stack is cut or a sample is partial. */
enum {
    SR_MAX_FRAMES = 16384,         /* in one stack */
    SR_MAX_SAMPLE_FRAMES = 262144, /* in one sample */
    SR_MAX_THREADS = 4096,
    SR_MAX_INTERPRETERS = 1024,
    SR_MAX_TASKS = 65536, /* with greenlets */
    SR_MAX_TASK_DEPTH = 256,
    SR_MAX_STRING = 65536,      /* code points in a name or a path */
    SR_MAX_LINETABLE = 4 << 20, /* bytes */
    SR_MAX_MEMORY = 128 << 20,  /* bytes that one unwinder holds */
};

/* Text is valid UTF-8 and is terminated, but may contain NUL. A lone surrogate becomes U+FFFD. */
struct sr_frame {
    const char *name; /* qualified; "<native>" for a native marker */
    const char *file;
    uint32_t name_length, file_length;
    int32_t line; /* 0 where the instruction has none */
    bool native;  /* C code runs here: above or between Python frames, never below the root */
    /* With sr_async_roots.tasks: the event loop's own frame. It and its callers belong under
     * every task of that loop. */
    bool loop;
};

enum sr_stack_status {
    SR_STACK_WHOLE,
    SR_STACK_CUT,        /* a limit was reached: the frames are the innermost ones */
    SR_STACK_UNREADABLE, /* changing, mid-transition or unreadable: no frames */
};

struct sr_thread {
    uint64_t tid; /* the kernel's id. A thread has an entry for each interpreter that it is in. */
    int64_t interpreter;
    enum sr_stack_status status;
    const struct sr_frame *frames; /* leaf first */
    size_t frame_count;
};

/* An asyncio task that has not finished, or a parked greenlet. */
struct sr_task {
    uint64_t id;     /* a task's address, or the id in a greenlet's row */
    uint64_t parent; /* the task that awaits it, directly or by gather or a TaskGroup; or 0 */
    /* Its ancestors in this sample. SR_MAX_TASK_DEPTH stands for more, and for a deadlocked ring.
     */
    uint32_t depth;
    bool greenlet;
    bool running;
    uint64_t loop; /* the address of a task's event loop */
    uint64_t tid;  /* of the thread that runs it or lists it; 0 if that is unknown */
    const char *name;
    uint32_t name_length;
    enum sr_stack_status status;
    /* Leaf first, down to its own coroutine: its await chain, or its part of its thread's stack. */
    const struct sr_frame *frames;
    size_t frame_count;
};

struct sr_sample {
    const struct sr_thread *threads;
    size_t thread_count;
    bool partial; /* the lists could not be read whole, so threads may be missing */
    const struct sr_task *tasks;
    size_t task_count;
    bool tasks_partial; /* tasks, or the links to their parents, may be missing */
};

/* Where tasks and greenlets are found. Each address may be 0. */
struct sr_async_roots {
    bool tasks;
    /* Up to 3.13: the sets of tasks. These are the `data` of the WeakSet _all_tasks or
     * _scheduled_tasks, and _eager_tasks. */
    uint64_t task_sets[2];
    uint64_t asyncio_offsets; /* from 3.14: the section .AsyncioDebug */
    /* A table in the target that a greenlet switch hook keeps. It is a count, and then a row for
     * each greenlet: an id, its parent's id, and the address of its gr_frame or 0. All are 64 bits.
     */
    uint64_t greenlets;
};

/* Copies *layout and *target, and reads nothing yet. Null if memory runs out. */
struct sr_unwinder *sr_unwinder_new(const struct sr_layout *layout, const struct sr_target *target);

/* Later samples have tasks or greenlets too. It copies *roots. */
void sr_unwinder_follow(struct sr_unwinder *unwinder, const struct sr_async_roots *roots);

/* Samples every thread of every interpreter. Never null. The result, with its text, lasts until
 * the next call on this unwinder. */
const struct sr_sample *sr_unwinder_sample(struct sr_unwinder *unwinder);

/* The bytes that it holds now. */
size_t sr_unwinder_memory(const struct sr_unwinder *unwinder);

/* Accepts null. */
void sr_unwinder_free(struct sr_unwinder *unwinder);

#ifdef __cplusplus
}
#endif

#endif
