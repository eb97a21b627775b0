#include "unwinders/profilers/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/slice.h"
#include "unwinders/profilers/launch.h"

enum { SYSCALL_INSTRUCTION_LENGTH = 2, LINKS_OF_LONE_TASK = 3 /* ".", ".." and one thread */ };

struct open_file {
    int descriptor_copy; /* ours, sharing its position with the profiler's */
    off_t position;
};

struct sr_checkpoint {
    pid_t pid;
    struct user_regs_struct before_call; /* which make the withdrawn call again */
    SR_ARRAY(struct open_file) files;
};

static long trace(int request, pid_t pid, uintptr_t data) {
    return syscall(SYS_ptrace, request, pid, 0UL, data);
}

/* Returns the PTRACE_EVENT_ of the next stop, 0 for a stop of another sort, or -1 if it ended. */
static int await_stop(pid_t pid) {
    int status = 0;
    while (waitpid(pid, &status, __WALL) < 0)
        if (errno != EINTR)
            return -1;
    return WIFSTOPPED(status) ? status >> 16 : -1;
}

/* A fork copies neither other threads nor children. */
static bool is_alone(pid_t pid) {
    char path[64];
    struct stat tasks;
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    if (stat(path, &tasks) != 0 || tasks.st_nlink != LINKS_OF_LONE_TASK)
        return false;
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, pid);
    FILE *children = fopen(path, "re");
    if (children == NULL) /* this kernel does not say, and profilers rarely have any */
        return true;
    bool none = fgetc(children) == EOF;
    fclose(children);
    return none;
}

static bool note_file(struct sr_checkpoint *checkpoint, int process, int descriptor) {
    int descriptor_copy = (int)syscall(SYS_pidfd_getfd, process, descriptor, 0);
    if (descriptor_copy < 0)
        return false;
    off_t position = lseek(descriptor_copy, 0, SEEK_CUR);
    if (position >= 0)
        *SR_PUSH(checkpoint->files) = (struct open_file){descriptor_copy, position};
    else
        close(descriptor_copy);
    return true;
}

static bool note_files(struct sr_checkpoint *checkpoint) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", checkpoint->pid);
    DIR *directory = opendir(path);
    if (directory == NULL)
        return false;
    int process = sr_watch_process(checkpoint->pid);
    bool noted = process >= 0;
    for (const struct dirent *entry; noted && (entry = readdir(directory)) != NULL;) {
        uint64_t descriptor = 0;
        if (sr_slice_number(sr_slice_of(entry->d_name), &descriptor))
            noted = note_file(checkpoint, process, (int)descriptor);
    }
    if (process >= 0)
        close(process);
    closedir(directory);
    return noted;
}

static bool freeze(struct sr_checkpoint *checkpoint) {
    pid_t pid = checkpoint->pid;
    struct user_regs_struct *registers = &checkpoint->before_call;
    if (trace(PTRACE_SEIZE, pid, PTRACE_O_TRACEFORK | PTRACE_O_EXITKILL) != 0 ||
        trace(PTRACE_INTERRUPT, pid, 0) != 0 || await_stop(pid) != PTRACE_EVENT_STOP ||
        trace(PTRACE_GETREGS, pid, (uintptr_t)registers) != 0)
        return false;
    /* Restart the call by hand, and keep the kernel from restarting it too. */
    registers->rip -= SYSCALL_INSTRUCTION_LENGTH;
    registers->rax = registers->orig_rax;
    registers->orig_rax = UINT64_MAX;
    return true;
}

struct sr_checkpoint *sr_checkpoint_take(pid_t pid) {
    struct sr_checkpoint *checkpoint = sr_alloc(sizeof *checkpoint);
    checkpoint->pid = pid;
    if (is_alone(pid) && note_files(checkpoint) && freeze(checkpoint))
        return checkpoint;
    sr_checkpoint_free(checkpoint);
    return NULL;
}

/* Has the frozen process run its system call instruction as a fork, and stop as that returns. */
static pid_t inject_fork(const struct sr_checkpoint *checkpoint) {
    pid_t pid = checkpoint->pid;
    struct user_regs_struct registers = checkpoint->before_call;
    registers.rax = SYS_clone;
    registers.rdi = CLONE_PARENT | SIGCHLD;
    registers.rsi = 0; /* on the same stack */
    unsigned long copy = 0;
    bool forked = trace(PTRACE_SETREGS, pid, (uintptr_t)&registers) == 0 &&
                  trace(PTRACE_SYSCALL, pid, 0) == 0 && await_stop(pid) == 0 &&
                  trace(PTRACE_SYSCALL, pid, 0) == 0 && await_stop(pid) == PTRACE_EVENT_FORK &&
                  trace(PTRACE_GETEVENTMSG, pid, (uintptr_t)&copy) == 0 &&
                  trace(PTRACE_SYSCALL, pid, 0) == 0 && await_stop(pid) == 0;
    return forked ? (pid_t)copy : -1;
}

pid_t sr_checkpoint_fork(struct sr_checkpoint *checkpoint) {
    for (size_t i = 0; i < checkpoint->files.count; i++)
        lseek(checkpoint->files.items[i].descriptor_copy, checkpoint->files.items[i].position,
              SEEK_SET);
    pid_t copy = inject_fork(checkpoint);
    bool released = copy > 0 && await_stop(copy) == PTRACE_EVENT_STOP &&
                    trace(PTRACE_SETREGS, copy, (uintptr_t)&checkpoint->before_call) == 0 &&
                    trace(PTRACE_DETACH, copy, 0) == 0;
    return released ? copy : -1;
}

void sr_checkpoint_kill(const struct sr_checkpoint *checkpoint) {
    kill(checkpoint->pid, SIGKILL);
    while (await_stop(checkpoint->pid) >= 0)
        continue;
}

void sr_checkpoint_free(struct sr_checkpoint *checkpoint) {
    if (checkpoint == NULL)
        return;
    for (size_t i = 0; i < checkpoint->files.count; i++)
        close(checkpoint->files.items[i].descriptor_copy);
    SR_RELEASE(checkpoint->files);
    free(checkpoint);
}
