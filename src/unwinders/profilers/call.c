#include "unwinders/profilers/call.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/uninstrumented.h"

/* An answer fails only if the caller has died, which whoever watches it will notice. */
static int control(int listener, unsigned long request, void *argument) {
    int result = 0;
    while ((result = ioctl(listener, request, argument)) < 0 && errno == EINTR)
        continue;
    return result;
}

bool sr_call_receive(int listener, struct sr_call *call) {
    struct seccomp_notif notice = {0};
    if (control(listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0)
        return false;
    *call = (struct sr_call){listener, notice.id, (pid_t)notice.pid, notice.data.nr, {0}};
    memcpy(call->arguments, notice.data.args, sizeof call->arguments);
    return true;
}

void sr_call_answer(const struct sr_call *call, int64_t result) {
    struct seccomp_notif_resp answer = {
        .id = call->id, .val = result < 0 ? 0 : result, .error = result < 0 ? (int32_t)result : 0};
    control(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void sr_call_pass_to_kernel(const struct sr_call *call) {
    struct seccomp_notif_resp answer = {.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    control(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void sr_call_answer_file(const struct sr_call *call, int file, int number, bool close_on_exec) {
    struct seccomp_notif_addfd gift = {.id = call->id,
                                       .flags = number >= 0 ? SECCOMP_ADDFD_FLAG_SETFD : 0,
                                       .srcfd = file,
                                       .newfd = number >= 0 ? number : 0,
                                       .newfd_flags = close_on_exec ? O_CLOEXEC : 0};
    int given = control(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
    sr_call_answer(call, given >= 0 ? given : -errno);
}

/* Raw calls, because a sanitizer's wrappers would check the caller's addresses as ours. */

ssize_t sr_call_fetch(const struct sr_call *call, const struct iovec *spans, size_t count,
                      void *buffer, size_t length) {
    struct iovec ours = {buffer, length};
    ssize_t copied = syscall(SYS_process_vm_readv, call->thread, &ours, 1UL, spans, count, 0UL);
    if (copied > 0)
        sr_mark_initialized(buffer, (size_t)copied);
    return copied;
}

ssize_t sr_call_deliver(const struct sr_call *call, const struct iovec *spans, size_t count,
                        const void *bytes, size_t length) {
    struct iovec ours = {(void *)bytes, length};
    return syscall(SYS_process_vm_writev, call->thread, &ours, 1UL, spans, count, 0UL);
}
