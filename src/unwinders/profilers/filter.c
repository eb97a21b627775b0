#include "unwinders/profilers/filter.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ioctl.h>

#include "base/array.h"

/* From Linux 6.6, and so missing from older headers. */
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

static const int intercepted[] = {
    SCMP_SYS(process_vm_readv),
    SCMP_SYS(process_vm_writev),
    SCMP_SYS(open),
    SCMP_SYS(openat),
    SCMP_SYS(openat2),
    SCMP_SYS(readlink),
    SCMP_SYS(readlinkat),
    SCMP_SYS(kill),
    SCMP_SYS(tkill),
    SCMP_SYS(tgkill),
};

static const int intercepted_on_mem_file[] = {
    SCMP_SYS(read),  SCMP_SYS(pread64),  SCMP_SYS(readv),  SCMP_SYS(preadv),  SCMP_SYS(preadv2),
    SCMP_SYS(write), SCMP_SYS(pwrite64), SCMP_SYS(writev), SCMP_SYS(pwritev), SCMP_SYS(pwritev2),
};

static const int sleeps[] = {SCMP_SYS(nanosleep), SCMP_SYS(clock_nanosleep)};

/* These would stop or signal another process, read behind our back, or leave the process group
 * that the stand-in kills. */
static const int refused[] = {
    SCMP_SYS(ptrace),          SCMP_SYS(pidfd_send_signal),
    SCMP_SYS(rt_sigqueueinfo), SCMP_SYS(rt_tgsigqueueinfo),
    SCMP_SYS(io_uring_setup),  SCMP_SYS(setsid),
    SCMP_SYS(setpgid),
};

/* Returns 0 or a negated errno, as libseccomp does. */
static int add_rules(scmp_filter_ctx filter, uint32_t action, const int *calls, size_t count,
                     const struct scmp_arg_cmp *condition) {
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++)
        result = seccomp_rule_add_array(filter, action, calls[i], condition != NULL, condition);
    return result;
}

static int build(scmp_filter_ctx filter, bool intercept_sleep) {
    _Static_assert((SR_MEM_FILES & (SR_MEM_FILES - 1)) == 0, "the range must be a mask");
    const struct scmp_arg_cmp is_mem_file = {.arg = 0,
                                             .op = SCMP_CMP_MASKED_EQ,
                                             .datum_a = UINT32_MAX - (SR_MEM_FILES - 1),
                                             .datum_b = SR_FIRST_MEM_FILE};
    int result = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    if (result == 0)
        result = add_rules(filter, SCMP_ACT_NOTIFY, intercepted, SR_COUNT_OF(intercepted), NULL);
    if (result == 0)
        result = add_rules(filter, SCMP_ACT_NOTIFY, intercepted_on_mem_file,
                           SR_COUNT_OF(intercepted_on_mem_file), &is_mem_file);
    if (result == 0 && intercept_sleep)
        result = add_rules(filter, SCMP_ACT_NOTIFY, sleeps, SR_COUNT_OF(sleeps), NULL);
    if (result == 0)
        result = add_rules(filter, SCMP_ACT_ERRNO(EPERM), refused, SR_COUNT_OF(refused), NULL);
    return result;
}

int sr_filter_install(bool intercept_sleep) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int result = filter != NULL ? build(filter, intercept_sleep) : -ENOMEM;
    if (result == 0)
        result = seccomp_load(filter); /* which sets no_new_privs */
    if (result == 0)
        result = seccomp_notify_fd(filter);
    seccomp_release(filter);
    if (result >= 0)
        return result;
    errno = -result;
    return -1;
}

void sr_filter_wake_on_same_cpu(int listener) {
    (void)ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
}
