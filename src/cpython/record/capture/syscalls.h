/* What system calls mean for a recording. `call` holds the registers at the call, with its number
 * in orig_rax. */
#ifndef SR_CPYTHON_RECORD_SYSCALLS_H
#define SR_CPYTHON_RECORD_SYSCALLS_H

#include "cpython/record/capture/mirror.h"

/* Whether the registers are those of a call that the kernel is about to start again. */
bool sr_syscall_restarts(const struct user_regs_struct *registers);

enum sr_syscall_kind {
    SR_SYSCALL_ORDINARY,
    SR_SYSCALL_ENDS_THREAD,
    SR_SYSCALL_EXITS,
    SR_SYSCALL_FORKS,
    SR_SYSCALL_EXECS,
};

enum sr_syscall_kind sr_syscall_kind(pid_t pid, const struct user_regs_struct *call);

/* If the call carries the interpreter's account of its stack, appends its lines to *account. */
bool sr_syscall_account(pid_t pid, const struct user_regs_struct *call, struct sr_text *account);

/* Appends what the kernel wrote, mapped and unmapped in a call that has returned. */
void sr_syscall_mirror(struct sr_mirror *mirror, const struct user_regs_struct *call,
                       int64_t result);

#endif
