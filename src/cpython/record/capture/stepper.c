/* Only one thread runs instructions at a time, so the order of the stores is exact. The others are
 * stopped, or asleep in a system call at whose end they stop. */
#include "cpython/record/capture/stepper.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/random.h"
#include "cpython/live/remote.h"
#include "cpython/record/capture/anchor.h"
#include "cpython/record/capture/syscalls.h"

enum {
    TURN = 50,             /* instructions: short enough to interleave threads within one call */
    CACHE_SLOTS = 1 << 15, /* more than the instructions in a typical window */
    SHORT_REPEAT = 4,      /* a longer string instruction is run to a breakpoint */
    BREAKPOINT = 0xcc,
};

/* A ptrace request from Linux 5.13, which older headers lack. */
#define GET_RSEQ_CONFIGURATION 0x420f

/* A thread that has not returned by now is looked at, to see whether it sleeps. */
#define SYSCALL_PATIENCE 50e-6

struct cached_instruction {
    uint64_t address, epoch;
    struct sr_instruction instruction;
};

struct thread {
    struct user_regs_struct registers; /* before the step that is under way */
    struct sr_instruction instruction;
    bool stepping;  /* it was resumed, and what it did is not yet logged */
    bool signalled; /* with a signal, for which the kernel may have built a frame */
    int signal;     /* to deliver next */
    bool has_registers;
    struct sr_anchor_update anchor;
};

struct stepper {
    struct sr_window *window;
    struct sr_tracee *tracee;
    struct sr_trace *trace;
    struct sr_mirror *mirror;
    SR_ARRAY(struct thread) threads; /* as in the tracee */
    struct cached_instruction cache[CACHE_SLOTS];
};

static struct sr_traced_thread *traced(const struct stepper *stepper, size_t index) {
    return &stepper->tracee->threads.items[index];
}

static void adopt_new_threads(struct stepper *stepper) {
    while (stepper->threads.count < stepper->tracee->threads.count) {
        uint32_t index = (uint32_t)stepper->threads.count;
        pid_t tid = traced(stepper, index)->tid;
        int signal = sr_pending_signal(traced(stepper, index));
        *SR_PUSH(stepper->trace->tids) = (uint32_t)tid;
        *SR_PUSH(stepper->threads) = (struct thread){
            .signal = signal == SIGSTOP ? 0 : signal,
            .anchor = {tid, index, stepper->mirror, &stepper->trace->timeline, 0, 0}};
    }
}

static struct sr_instruction fetch(struct stepper *stepper, uint64_t address) {
    struct cached_instruction *slot = &stepper->cache[sr_mix(address) % CACHE_SLOTS];
    uint64_t epoch = sr_mirror_code_epoch(stepper->mirror);
    if (slot->address == address && slot->epoch == epoch)
        return slot->instruction;
    uint8_t bytes[SR_LONGEST_INSTRUCTION];
    size_t length = sizeof bytes;
    while (length > 0 && !sr_remote_read(stepper->tracee->pid, address, bytes, length))
        length--;
    const struct sr_region *region = sr_mirror_region(stepper->mirror, address);
    bool constant = region != NULL && !region->writable && !region->shared;
    *slot = (struct cached_instruction){address, constant ? epoch : 0,
                                        sr_instruction_decode(bytes, length, address)};
    return slot->instruction;
}

static void log_instruction(struct stepper *stepper, struct thread *thread,
                            struct user_regs_struct *after) {
    const struct sr_instruction *instruction = &thread->instruction;
    struct sr_extent extent = sr_instruction_extent(instruction, &thread->registers, after);
    switch (instruction->effect) {
    case SR_EFFECT_STORE:
    case SR_EFFECT_STRING:
        if (!sr_anchor_after_store(&thread->anchor, extent))
            sr_mirror_store(stepper->mirror, extent);
        break;
    case SR_EFFECT_MASKED:
        if (sr_mirror_region(stepper->mirror, extent.address) == NULL)
            sr_mirror_remap(stepper->mirror);
        sr_mirror_compare(stepper->mirror, extent);
        break;
    case SR_EFFECT_COMPARE:
    case SR_EFFECT_LOAD:
        if (!sr_anchor_after_read(&thread->anchor, instruction, &thread->registers, after,
                                  stepper->window->error))
            stepper->window->failed = true;
        break;
    case SR_EFFECT_TRAP:
        thread->signal = SIGTRAP;
        break;
    case SR_EFFECT_UNKNOWN:
        sr_mirror_compare_all(stepper->mirror);
        break;
    default:
        break;
    }
}

/* Logs what a thread did, once it has stopped or ended. */
static void finish_step(struct stepper *stepper, size_t index) {
    struct thread *thread = &stepper->threads.items[index];
    const struct sr_traced_thread *state = traced(stepper, index);
    struct user_regs_struct after = {0};
    int signal = sr_pending_signal(state);
    thread->stepping = false;
    sr_mirror_act_as(stepper->mirror, (uint32_t)index);
    if (state->state == SR_TASK_ENDED || ptrace(PTRACE_GETREGS, state->tid, 0, &after) != 0) {
        sr_mirror_compare_all(stepper->mirror); /* the kernel clears the word that joiners watch */
        return;
    }
    if (signal == SIGSTOP)
        sr_window_close(stepper->window, SR_ENDING_SIGNAL);
    thread->signal = signal == SIGTRAP || signal == SIGSTOP ? 0 : signal;
    stepper->trace->instructions += signal == SIGTRAP;
    if (thread->signalled)
        sr_mirror_compare_all(stepper->mirror);
    else if (thread->instruction.effect == SR_EFFECT_SYSCALL)
        sr_syscall_mirror(stepper->mirror, &thread->registers, (int64_t)after.rax);
    else if (signal == SIGTRAP || thread->instruction.effect == SR_EFFECT_STRING)
        log_instruction(stepper, thread, &after);
    thread->registers = after;
}

static void resume(struct stepper *stepper, size_t index, int request, int signal) {
    ptrace(request, traced(stepper, index)->tid, 0, signal);
    traced(stepper, index)->state = SR_TASK_RUNNING;
}

static void await_stop(struct stepper *stepper, size_t index) {
    while (traced(stepper, index)->state == SR_TASK_RUNNING)
        sr_tracee_wait(stepper->tracee, SR_WAIT_FOREVER);
}

/* Returns when the call is over or the thread sleeps in it. */
static void await_syscall(struct stepper *stepper, size_t index) {
    while (traced(stepper, index)->state == SR_TASK_RUNNING &&
           !sr_tracee_is_interrupted(stepper->tracee)) {
        if (!sr_tracee_wait(stepper->tracee, SYSCALL_PATIENCE) &&
            sr_tracee_is_asleep(stepper->tracee, traced(stepper, index)->tid))
            return;
        if (sr_is_inside_call(traced(stepper, index)))
            resume(stepper, index, PTRACE_SINGLESTEP, 0);
    }
}

/* A single step does one element of a repeated instruction. That would be slow, and would tear
 * words that the real one writes whole. */
static void run_repeats(struct stepper *stepper, size_t index) {
    const struct thread *thread = &stepper->threads.items[index];
    pid_t tid = traced(stepper, index)->tid;
    uint64_t next = thread->registers.rip + thread->instruction.length;
    struct user_regs_struct after = {0};
    uint64_t word = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, next, 0);
    bool planted = thread->registers.rcx > SHORT_REPEAT &&
                   ptrace(PTRACE_POKETEXT, tid, next, (word & ~UINT64_C(0xff)) | BREAKPOINT) == 0;
    resume(stepper, index, planted ? PTRACE_CONT : PTRACE_SINGLESTEP, 0);
    await_stop(stepper, index);
    if (!planted)
        return;
    ptrace(PTRACE_POKETEXT, tid, next, word);
    if (ptrace(PTRACE_GETREGS, tid, 0, &after) == 0 && after.rip == next + 1) {
        after.rip = next;
        ptrace(PTRACE_SETREGS, tid, 0, &after);
    }
}

static void start_step(struct stepper *stepper, size_t index) {
    struct thread *thread = &stepper->threads.items[index];
    struct user_regs_struct *registers = &thread->registers;
    if (!thread->has_registers)
        ptrace(PTRACE_GETREGS, traced(stepper, index)->tid, 0, registers);
    thread->has_registers = true;
    if (sr_syscall_restarts(registers)) {
        thread->instruction = (struct sr_instruction){.effect = SR_EFFECT_SYSCALL};
    } else {
        thread->instruction = fetch(stepper, registers->rip);
        registers->orig_rax = registers->rax;
    }
    bool calls = thread->instruction.effect == SR_EFFECT_SYSCALL;
    if (calls && !sr_window_admit_call(stepper->window, (uint32_t)index, registers))
        return;
    thread->stepping = true;
    thread->signalled = thread->signal != 0;
    if (thread->instruction.repeats && !thread->signalled) {
        run_repeats(stepper, index);
        return;
    }
    resume(stepper, index, PTRACE_SINGLESTEP, thread->signal);
    if (calls || thread->signalled)
        await_syscall(stepper, index);
    else
        await_stop(stepper, index);
}

/* Returns whether the thread did anything. */
static bool take_turn(struct stepper *stepper, size_t index) {
    unsigned steps = 0;
    for (; steps < TURN && traced(stepper, index)->state != SR_TASK_RUNNING; steps++) {
        if (stepper->threads.items[index].stepping)
            finish_step(stepper, index);
        if (traced(stepper, index)->state == SR_TASK_ENDED || !sr_window_is_open(stepper->window))
            break;
        start_step(stepper, index);
    }
    /* What it wrote must be read before another thread writes over it. */
    if (stepper->threads.items[index].stepping && traced(stepper, index)->state != SR_TASK_RUNNING)
        finish_step(stepper, index);
    return steps > 0;
}

/* The kernel keeps a thread's current CPU there, without any call. */
static void log_rseq_area(struct stepper *stepper, size_t index) {
    struct {
        uint64_t address;
        uint32_t size, signature, flags, padding;
    } area = {0};
    if (ptrace((int)GET_RSEQ_CONFIGURATION, traced(stepper, index)->tid, sizeof area, &area) > 0)
        sr_mirror_compare(stepper->mirror, (struct sr_extent){area.address, area.size});
}

static void finish_all_steps(struct stepper *stepper) {
    sr_tracee_stop_all(stepper->tracee);
    for (size_t i = 0; i < stepper->threads.count; i++) {
        if (stepper->threads.items[i].stepping)
            finish_step(stepper, i);
        sr_mirror_act_as(stepper->mirror, (uint32_t)i);
        if (traced(stepper, i)->state == SR_TASK_STOPPED)
            log_rseq_area(stepper, i);
    }
}

/* Each step is two switches between us and the thread, which cost far less on one CPU. */
static void share_one_cpu(const struct sr_tracee *tracee) {
    cpu_set_t set;
    CPU_ZERO(&set);
    int cpu = sched_getcpu();
    if (cpu < 0 || cpu >= CPU_SETSIZE)
        return;
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
    for (size_t i = 0; i < tracee->threads.count; i++)
        sched_setaffinity(tracee->threads.items[i].tid, sizeof set, &set);
}

static void take_turns(struct stepper *stepper) {
    while (sr_window_is_open(stepper->window)) {
        bool moved = false;
        while (sr_tracee_wait(stepper->tracee, 0))
            continue;
        adopt_new_threads(stepper);
        for (size_t i = 0; i < stepper->threads.count; i++)
            moved |= take_turn(stepper, i);
        if (!moved && sr_window_is_open(stepper->window) &&
            stepper->threads.count == stepper->tracee->threads.count &&
            !sr_tracee_wait(stepper->tracee, stepper->window->limits.timeout) &&
            !sr_tracee_is_interrupted(stepper->tracee))
            sr_window_close(stepper->window, SR_ENDING_BLOCKED);
    }
}

static void run_by_steps(struct sr_window *window) {
    struct stepper *stepper = sr_alloc(sizeof *stepper);
    stepper->window = window;
    stepper->tracee = window->tracee;
    stepper->trace = window->trace;
    stepper->mirror = window->mirror;
    cpu_set_t affinity;
    bool pinned = sched_getaffinity(0, sizeof affinity, &affinity) == 0;
    if (pinned)
        share_one_cpu(window->tracee);
    adopt_new_threads(stepper);
    take_turns(stepper);
    finish_all_steps(stepper);
    if (pinned)
        sched_setaffinity(0, sizeof affinity, &affinity);
    SR_RELEASE(stepper->threads);
    free(stepper);
}

static bool hold_for_steps(struct sr_window *window) {
    snprintf(window->executable, sizeof window->executable, "/proc/%d/exe",
             (int)window->tracee->pid);
    return true;
}

static int read_all_maps(void *window, struct sr_maps *maps) {
    return sr_maps_read(((const struct sr_window *)window)->tracee->pid, maps);
}

const struct sr_recorder sr_stepper = {"stepper", hold_for_steps, read_all_maps, run_by_steps};
