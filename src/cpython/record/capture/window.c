#include "cpython/record/capture/window.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "cpython/live/remote.h"
#include "cpython/record/capture/syscalls.h"
#include "cpython/record/recording.h"

/* An event, with its share of the truth and of what the truth is worked out with. */
enum { MEMORY_PER_EVENT = 48 };

void sr_window_close(struct sr_window *window, enum sr_ending ending) {
    bool goes_on =
        window->limits.whole &&
        (ending == SR_ENDING_SIGNAL || ending == SR_ENDING_FORK || ending == SR_ENDING_BLOCKED);
    if (window->trace->ending == SR_ENDING_NONE && !goes_on)
        window->trace->ending = ending;
}

/* Each leaves room for what comes before the next look, and the strands for tasks. */
static bool is_full(const struct sr_window *window) {
    const struct sr_timeline *timeline = &window->trace->timeline;
    return timeline->events.count > window->most_events ||
           timeline->bytes.length > SR_RECORDING_BYTES_LIMIT / 8 * 7 ||
           sr_mirror_pages(window->mirror) > SR_RECORDING_PAGE_LIMIT / 8 * 7 ||
           window->trace->tids.count >= SR_RECORDING_LIST_LIMIT / 2;
}

bool sr_window_is_open(struct sr_window *window) {
    struct sr_trace *trace = window->trace;
    if (trace->instructions >= window->limits.instructions)
        sr_window_close(window, SR_ENDING_INSTRUCTIONS);
    if (is_full(window))
        sr_window_close(window, SR_ENDING_FULL);
    if (window->limits.seconds > 0 && trace->instructions >= SR_SHORT_WINDOW_INSTRUCTIONS &&
        sr_now() - window->opened > window->limits.seconds)
        sr_window_close(window, SR_ENDING_TIME);
    if (sr_tracee_is_interrupted(window->tracee))
        sr_window_close(window, SR_ENDING_INTERRUPT);
    if (trace->progress != NULL)
        trace->progress(trace, 0);
    return trace->ending == SR_ENDING_NONE && !window->failed &&
           window->tracee->threads.items[0].state != SR_TASK_ENDED;
}

bool sr_window_admit_call(struct sr_window *window, uint32_t thread,
                          const struct user_regs_struct *call) {
    struct sr_trace *trace = window->trace;
    pid_t pid = window->tracee->pid;
    size_t offset = trace->account_text.length;
    if (sr_syscall_account(pid, call, &trace->account_text))
        *SR_PUSH(trace->accounts) = (struct sr_account){
            sr_timeline_end(&trace->timeline),
            trace->tids.items[thread],
            {(uint32_t)offset, (uint32_t)(trace->account_text.length - offset)}};
    if (call->orig_rax == SYS_openat && window->before_open != NULL) {
        struct sr_text path = {0};
        sr_remote_string(pid, call->rsi, PATH_MAX, &path);
        window->before_open(window, sr_text_slice(&path));
        sr_text_release(&path);
    }
    enum sr_syscall_kind kind = sr_syscall_kind(pid, call);
    if (kind == SR_SYSCALL_EXITS || (kind == SR_SYSCALL_ENDS_THREAD && thread == 0)) {
        sr_window_close(window, SR_ENDING_EXIT);
        trace->exit_status = (int)(call->rdi & 0xff);
    } else if (kind == SR_SYSCALL_FORKS || kind == SR_SYSCALL_EXECS) {
        sr_window_close(window, kind == SR_SYSCALL_FORKS ? SR_ENDING_FORK : SR_ENDING_EXEC);
    }
    return trace->ending == SR_ENDING_NONE;
}

static bool check_window(struct sr_window *window) {
    const struct sr_traced_thread *main_thread = &window->tracee->threads.items[0];
    if (window->failed)
        return false;
    if (window->trace->ending == SR_ENDING_INTERRUPT && !window->limits.whole)
        return sr_fail(window->error, "interrupted");
    if (main_thread->state != SR_TASK_STOPPED)
        return sr_fail(window->error,
                       "the program %s, %" PRIu64 " instructions into the window; a smaller "
                       "--instructions records what came before",
                       sr_describe_exit(main_thread->status).text, window->trace->instructions);
    return sr_mirror_verify(window->mirror, window->error);
}

bool sr_window_record(struct sr_window *window) {
    struct sr_trace *trace = window->trace;
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * SR_PAGE;
    window->most_events =
        SR_MIN(memory / 2 / MEMORY_PER_EVENT, (size_t)SR_RECORDING_EVENT_LIMIT / 16 * 15);
    struct sr_maps_source maps = {window->recorder->read_maps, window};
    window->mirror = sr_mirror_open(window->tracee->pid, maps, &trace->timeline, window->error);
    if (window->mirror == NULL)
        return false;
    window->opened = sr_now();
    window->recorder->run(window);
    bool checked = check_window(window);
    sr_mirror_close(window->mirror);
    window->mirror = NULL;
    if (window->last != 0)
        trace->timeline.events.count = window->last;
    return checked;
}
