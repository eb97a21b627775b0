/* Plugs an unwinder into stackrace. For C, C++ and Rust.
 *
 * An adapter fills one sr_adapter. For each case the harness calls reset once, sample many times
 * and release once, all on one thread. Inside those calls the adapter reads the target and
 * reports stacks through the functions below. The target moves only during a read or a write.
 *
 * A read past the budget does not return: the harness abandons the sample with longjmp and
 * reports a hang. */
#ifndef STACKRACE_ADAPTER_H
#define STACKRACE_ADAPTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The harness, for the length of one case. */
struct sr_host;

/* Copies up to `length` bytes and returns how many. A copy stops at an unmapped page, and gives
 * nothing once the process has ended. */
size_t sr_read_some(struct sr_host *host, uint64_t address, void *buffer, size_t length);
/* All or nothing. After a failure the buffer may hold a part. */
bool sr_read(struct sr_host *host, uint64_t address, void *buffer, size_t length);
/* sr_read on the host that is calling the adapter on this thread, for hooks with no context. */
bool sr_read_current(uint64_t address, void *buffer, size_t length);
bool sr_write(struct sr_host *host, uint64_t address, const void *bytes, size_t length);

/* With SR_NOTES_USES: the unwinder looks at these bytes, in the buffer that a read put them in. It
 * must note every such byte, in any sample, so that `explore --by-use` can ignore the rest. */
void sr_note_use(struct sr_host *host, const void *bytes, size_t length);

/* The address of _PyRuntime. */
uint64_t sr_runtime_address(const struct sr_host *host);
/* The address of a type object or a singleton, such as "PyCode_Type". 0 if there is none. */
uint64_t sr_symbol_address(const struct sr_host *host, const char *name);
/* The target's PY_VERSION_HEX. */
uint32_t sr_python_version(const struct sr_host *host);
bool sr_python_free_threaded(const struct sr_host *host);
/* The ids of each thread that the target has at any time in this case. False past the last. To be
 * told of each as it starts, set `hook` in the adapter. */
bool sr_thread_at(const struct sr_host *host, size_t index, uint64_t *thread_id,
                  uint64_t *native_thread_id);

/* Starts a thread's stack. `id` is its native_thread_id or its thread_id. Any order will do. */
void sr_report_thread(struct sr_host *host, uint64_t id);
/* Starts the stack of an unfinished asyncio task, whose id is its address. The stack runs from its
 * leaf to its own coroutine, unless it is stitched. `parent` is the task that awaits it, or 0. */
void sr_report_task(struct sr_host *host, uint64_t id, uint64_t parent, const char *name,
                    size_t name_length);
/* Starts the stack of a parked greenlet, which has no native markers. */
void sr_report_greenlet(struct sr_host *host, uint64_t id, uint64_t parent);
/* The frame last reported is an event loop's own: run_forever, or Runner.run for uvloop. */
void sr_report_loop(struct sr_host *host);
/* Adds a frame to the stack last started, leaf first. The bytes are copied. Line 0 is none. */
void sr_report_frame(struct sr_host *host, const char *name, size_t name_length, const char *file,
                     size_t file_length, int32_t line);
/* Adds a marker for C code. One below the root frame is ignored, and a run counts as one. */
void sr_report_native(struct sr_host *host);
/* The stack last started goes on past its reported frames. */
void sr_report_cut(struct sr_host *host);
/* The stack last started could not be read. Its reported frames are ignored. */
void sr_report_declined(struct sr_host *host);
/* Stacks may be missing from this sample: each that is not reported counts as declined. */
void sr_report_partial(struct sr_host *host);

/* Stored results use the names, and contracts use the numbers: both are fixed. */
enum sr_verdict {
    SR_EXACT,
    SR_DECLINED,
    SR_TORN,
    SR_STALE,
    SR_PHANTOM,
    SR_ERASED,
    SR_GARBLED,
    SR_LOST,
    SR_CRASH,
    SR_HANG,
    SR_BLOAT,
    SR_VERDICT_COUNT
};

#define SR_VERDICT_BIT(verdict) (1U << (verdict))

enum sr_omission {
    SR_OMITS_NATIVE = 1 << 0,          /* markers are not compared */
    SR_OMITS_LINES = 1 << 1,           /* lines are not compared */
    SR_OMITS_QUALIFIERS = 1 << 2,      /* names are co_name, not co_qualname */
    SR_OMITS_IDLE_THREADS = 1 << 3,    /* a thread with no Python frame may be left out */
    SR_OMITS_SUBINTERPRETERS = 1 << 4, /* their threads may be left out */
    SR_OMITS_THREADS = 1 << 5,         /* it reports only tasks or greenlets */
    SR_OMITS_RUNNING_TASKS = 1 << 6,   /* a task may have only its own coroutine while it runs */
    SR_OMITS_OTHER_STACKS = 1 << 7,    /* it chooses its stacks, such as the GIL holder's */
};

/* What an unwinder may do beyond threads. Each is judged only if it is declared. A case with tasks
 * or greenlets has the symbols below, which are the addresses in sr_async_roots. */
enum sr_extra {
    SR_SHOWS_TASKS = 1 << 0,     /* "asyncio.task_set", "asyncio.eager_set", "asyncio.offsets" */
    SR_SHOWS_GREENLETS = 1 << 1, /* "greenlets" */
    SR_SHOWS_PARENTS = 1 << 2,
    SR_SHOWS_LOOPS = 1 << 3,
    SR_NOTES_USES = 1 << 4, /* it calls sr_note_use */
    /* It lives in its target, and so never sees that process end. `symbols` and `hook` imply it. */
    SR_RUNS_IN_PROCESS = 1 << 5,
    /* With SR_SHOWS_TASKS: a task's stack goes on through its parent's, and so on up, and then
     * through its thread's from the innermost Handle._run down. Under uvloop that frame is
     * Runner.run, and an idle asyncio loop gives its whole stack. A task that is a parent, and a
     * thread that has tasks, may be left out. Native markers are not compared. */
    SR_STITCHES_TASKS = 1 << 6,
};

/* What the unwinder leaves out by design. All zeros means nothing. */
struct sr_dialect {
    uint32_t omits;      /* sr_omission bits */
    uint32_t max_frames; /* it may stop at this depth, with or without saying so */
    uint32_t max_string; /* bytes; it may shorten longer text, or decline the stack */
    uint32_t shows;      /* sr_extra bits */
};

/* "With up to `advances` moves of the target in a sample, I give only `verdicts`, exact or
 * declined." Every unwinder promises this for 0 advances and no other verdicts. */
struct sr_promise {
    uint32_t advances;
    uint32_t verdicts; /* SR_VERDICT_BIT bits */
};

struct sr_symbol {
    const char *name;
    uint64_t address;
};

/* What a profiler inside its target can be told. After each, the members that it sets. */
enum sr_hook_kind {
    SR_HOOK_THREAD_STARTED, /* It has its first frame. Until then it is listed, and not known. */
    SR_HOOK_THREAD_ENDING,  /* It is still listed. */
    SR_HOOK_CODE_FREED,     /* object, which is still whole. From 3.12, as for a code watcher. */
    SR_HOOK_LOOP_SET,       /* object, which the thread's tasks have as their loop */
    SR_HOOK_TASK_CREATED,   /* object; inner, its coroutine; name */
    SR_HOOK_TASK_LINKED, /* object; parent, which awaits, gathers or groups it, or 0 for none now */
    SR_HOOK_TASK_DONE,   /* object */
    SR_HOOK_GREENLET_PARKED,  /* object, its id; parent; inner, the frame object of its top frame */
    SR_HOOK_GREENLET_RESUMED, /* object */
};

/* Ignore a kind that you do not know: later releases may add more. */
struct sr_hook {
    enum sr_hook_kind kind;
    uint64_t thread_id, native_thread_id; /* of the thread that it happens on */
    uint64_t object, parent, inner;       /* addresses in the target */
    const char *name;                     /* lasts until the hook returns */
    size_t name_length;
};

enum { SR_ADAPTER_ABI = 2, SR_MAX_PROMISES = 4 };

/* Members that are zero or null take their defaults. */
struct sr_adapter {
    uint32_t abi;       /* SR_ADAPTER_ABI, or an earlier one */
    const char *name;   /* for --unwinder */
    const char *builds; /* such as "3.12 3.13t"; null for all */
    struct sr_dialect dialect;
    struct sr_promise promises[SR_MAX_PROMISES];
    /* Symbols that the target must have at given addresses, for an unwinder that compares them
     * with its own process's. Ends with a null name. */
    const struct sr_symbol *symbols;

    /* Forgets everything, and returns the state for the calls below. Required. */
    void *(*reset)(struct sr_host *host);
    /* Reports every thread once. Required. */
    void (*sample)(void *state, struct sr_host *host);
    /* Frees the state. If it is set, memory that outlasts it is a leak. */
    void (*release)(void *state);
    /* The bytes that the state holds. The sanitizer's allocator is asked too, and the larger figure
     * counts. */
    size_t (*memory)(void *state);

    /* From ABI 2. */

    /* Called when the target has just done something. After a reset it is first told of the
     * threads, tasks and greenlets that there already are. It may be called from inside any read of
     * a sample. If a real hook would then wait for the sampler's lock, return false: the target
     * waits too, and the call is made again later. It may read, and must not report. */
    bool (*hook)(void *state, struct sr_host *host, const struct sr_hook *hook);
    /* The PY_VERSION_HEX of the headers that it was compiled with. A story then says so if a
     * finding comes from a field that another patch release has elsewhere. */
    uint32_t built_for;
    /* With more threads or greenlets than this it may stop, if it calls sr_report_partial. On the
     * model the default is 256. */
    uint32_t max_stacks;
};

/* Define this, and the programs that stackrace_add_unwinder builds run it by default. */
extern const struct sr_adapter sr_linked_adapter;

#ifdef __cplusplus
}
#endif

#endif
