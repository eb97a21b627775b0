#include "cpython/record/capture/syscalls.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "cpython/live/remote.h"

#define ACCOUNT_TITLE "stackrace account\n"

enum {
    /* The kernel's own ERESTARTSYS to ERESTART_RESTARTBLOCK, which only a tracer sees. */
    FIRST_RESTART_CODE = 512,
    LAST_RESTART_CODE = 516,
    LARGEST_RESULT = 256, /* of the fixed structures that the direct calls fill: struct statx */
    LONGEST_ACCOUNT = 16 << 20,
};

bool sr_syscall_restarts(const struct user_regs_struct *registers) {
    int64_t result = (int64_t)registers->rax;
    return (int64_t)registers->orig_rax >= 0 && result <= -FIRST_RESTART_CODE &&
           result >= -LAST_RESTART_CODE;
}

enum sr_syscall_kind sr_syscall_kind(pid_t pid, const struct user_regs_struct *call) {
    uint64_t flags = call->rdi;
    switch (call->orig_rax) {
    case SYS_exit:
        return SR_SYSCALL_ENDS_THREAD;
    case SYS_exit_group:
        return SR_SYSCALL_EXITS;
    case SYS_execve:
    case SYS_execveat:
        return SR_SYSCALL_EXECS;
    case SYS_fork:
    case SYS_vfork:
        return SR_SYSCALL_FORKS;
    case SYS_clone3:
        if (!sr_remote_read(pid, call->rdi, &flags, sizeof flags))
            return SR_SYSCALL_ORDINARY;
        __attribute__((fallthrough));
    case SYS_clone:
        return flags & CLONE_THREAD ? SR_SYSCALL_ORDINARY : SR_SYSCALL_FORKS;
    default:
        return SR_SYSCALL_ORDINARY;
    }
}

bool sr_syscall_account(pid_t pid, const struct user_regs_struct *call, struct sr_text *account) {
    char bytes[sizeof ACCOUNT_TITLE];
    uint64_t address = call->orig_rax == SYS_access ? call->rdi : call->rsi;
    if (call->orig_rax != SYS_access && call->orig_rax != SYS_faccessat)
        return false;
    if (!sr_remote_read(pid, address, bytes, strlen(ACCOUNT_TITLE)) ||
        memcmp(bytes, ACCOUNT_TITLE, strlen(ACCOUNT_TITLE)) != 0)
        return false;
    sr_remote_string(pid, address + strlen(ACCOUNT_TITLE), LONGEST_ACCOUNT, account);
    return true;
}

/* Comparing all memory takes milliseconds, so the frequent calls are known better. */
void sr_syscall_mirror(struct sr_mirror *mirror, const struct user_regs_struct *call,
                       int64_t result) {
    const uint64_t arguments[] = {call->rdi, call->rsi, call->rdx, call->r10, call->r8, call->r9};
    switch (call->orig_rax) {
    case SYS_access:
    case SYS_close:
    case SYS_getpid:
    case SYS_getppid:
    case SYS_gettid:
    case SYS_kill:
    case SYS_lseek:
    case SYS_openat:
    case SYS_sched_yield:
    case SYS_set_robust_list:
    case SYS_tgkill:
    case SYS_write:
        break;
    case SYS_read:
    case SYS_pread64:
    case SYS_getdents64:
        sr_mirror_compare(mirror, (struct sr_extent){call->rsi, (uint64_t)SR_MAX(result, 0)});
        break;
    case SYS_clock_gettime:
    case SYS_clock_nanosleep:
    case SYS_fstat:
    case SYS_futex:
    case SYS_gettimeofday:
    case SYS_lstat:
    case SYS_nanosleep:
    case SYS_newfstatat:
    case SYS_rt_sigaction:
    case SYS_rt_sigprocmask:
    case SYS_stat:
    case SYS_statx:
        for (size_t i = 0; i < SR_COUNT_OF(arguments); i++)
            sr_mirror_compare(mirror, (struct sr_extent){arguments[i], LARGEST_RESULT});
        break;
    case SYS_brk: /* what it gives back is cleared, and under Valgrind stays mapped */
        sr_mirror_remap(mirror);
        sr_mirror_compare_rest(mirror, (uint64_t)result);
        break;
    case SYS_mprotect:
    case SYS_munmap:
        sr_mirror_remap(mirror);
        break;
    case SYS_madvise:
        sr_mirror_compare(mirror, (struct sr_extent){call->rdi, call->rsi + SR_PAGE - 1});
        break;
    case SYS_mmap: /* either may have replaced what was there */
    case SYS_mremap:
        sr_mirror_remap(mirror);
        sr_mirror_compare(
            mirror,
            (struct sr_extent){(uint64_t)result,
                               (call->orig_rax == SYS_mmap ? call->rsi : call->rdx) + SR_PAGE - 1});
        break;
    default:
        sr_mirror_compare_all(mirror);
    }
}
