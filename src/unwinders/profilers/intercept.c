#include "unwinders/profilers/intercept.h"

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unwinders/profilers/intercept_files.h"
#include "unwinders/profilers/intercept_memory.h"

struct sr_interceptor *sr_interceptor_new(struct sr_process_image *target) {
    struct sr_interceptor *interceptor = sr_alloc(sizeof *interceptor);
    interceptor->target = target;
    for (size_t i = 0; i < SR_MEM_FILES; i++)
        interceptor->mem_files[i] = -1;
    return interceptor;
}

void sr_interceptor_free(struct sr_interceptor *interceptor) {
    if (interceptor == NULL)
        return;
    for (size_t i = 0; i < SR_MEM_FILES; i++)
        if (interceptor->mem_files[i] >= 0)
            close(interceptor->mem_files[i]);
    SR_RELEASE(interceptor->bytes);
    free(interceptor);
}

static bool is_callers_own(const struct sr_call *call, pid_t id) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d", call->thread, id);
    return id > 0 && access(path, F_OK) == 0;
}

/* A profiler may signal itself, as abort() does, and ask whether its target lives. */
static void answer_signal(const struct sr_interceptor *interceptor, const struct sr_call *call) {
    pid_t receiver = (pid_t)call->arguments[0];
    int number = (int)call->arguments[call->number == SYS_tgkill ? 2 : 1];
    if (is_callers_own(call, receiver))
        sr_call_pass_to_kernel(call);
    else if (receiver == interceptor->stand_in && number == 0)
        sr_call_answer(call, interceptor->task_lists.target_gone ? -ESRCH : 0);
    else
        sr_call_answer(call, -EPERM);
}

enum sr_call_kind sr_interceptor_classify(const struct sr_interceptor *interceptor,
                                          const struct sr_call *call) {
    switch (call->number) {
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
        return (pid_t)call->arguments[0] == interceptor->stand_in ? SR_CALL_ACCESS : SR_CALL_OTHER;
    case SYS_read:
    case SYS_pread64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
        return sr_intercept_mem_file(interceptor, call) >= 0 ? SR_CALL_ACCESS : SR_CALL_OTHER;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return SR_CALL_SLEEP;
    default:
        return SR_CALL_OTHER;
    }
}

static void answer_other(struct sr_interceptor *interceptor, const struct sr_call *call,
                         const struct sr_host *host) {
    switch (call->number) {
    case SYS_open:
    case SYS_openat:
    case SYS_openat2:
        sr_intercept_open(interceptor, call, host);
        break;
    case SYS_readlink:
    case SYS_readlinkat:
        sr_intercept_readlink(interceptor, call);
        break;
    case SYS_kill:
    case SYS_tkill:
    case SYS_tgkill:
        answer_signal(interceptor, call);
        break;
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
        sr_call_answer(call, -EPERM);
        break;
    default: /* a file of its own that happens to have a mem file's number */
        sr_call_pass_to_kernel(call);
    }
}

enum sr_call_kind sr_interceptor_answer(struct sr_interceptor *interceptor,
                                        const struct sr_call *call, struct sr_host *host) {
    enum sr_call_kind kind = sr_interceptor_classify(interceptor, call);
    switch (kind) {
    case SR_CALL_ACCESS:
        sr_intercept_access(interceptor, call, host);
        break;
    case SR_CALL_SLEEP:
        sr_call_answer(call, 0);
        break;
    case SR_CALL_OTHER:
        answer_other(interceptor, call, host);
        break;
    }
    return kind;
}
