#include "cpython/record/valgrind/turns.h"

#include <libvex_guest_amd64.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_machine.h>
#include <pub_tool_vki.h>
#include <pub_tool_vkiscnums.h>

#include "cpython/record/valgrind/channel.h"

/* A turn is counted in jumps backward or through a pointer, about one in 30 instructions. Turns
 * grow, since a change of threads costs as much as thousands of instructions. */
enum { TURN_GROWTH = 8, LONGEST_TURN = 2048, NAP_NANOSECONDS = 20000 };

/* Valgrind lets another thread run when this falls below zero. It may only be lowered. */
#define COUNTER offsetof(VexGuestAMD64State, host_EvC_COUNTER)

static struct {
    UChar states[SR_CHANNEL_THREADS];
    Int living, ready;
    ULong calm; /* jumps since the last stir */
    ThreadId last;
    UInt seed;
} turns;

void sr_turns_note(ThreadId thread, enum sr_turn_state state) {
    turns.living += (state != SR_TURN_GONE) - (turns.states[thread] != SR_TURN_GONE);
    turns.ready += (state == SR_TURN_READY) - (turns.states[thread] == SR_TURN_READY);
    turns.states[thread] = (UChar)state;
}

void sr_turns_keep_only(ThreadId thread) {
    for (ThreadId other = 0; other < SR_CHANNEL_THREADS; other++)
        sr_turns_note(other, other == thread ? SR_TURN_READY : SR_TURN_GONE);
}

void sr_turns_stir(void) {
    turns.calm = 0;
}

static void set_counter(ThreadId thread, Int counter) {
    VG_(set_shadow_regs_area)(thread, 0, COUNTER, sizeof counter, (const UChar *)&counter);
}

void sr_turns_end_now(ThreadId thread) {
    set_counter(thread, 0);
}

static void nap(void) {
    struct vki_timespec time = {.tv_nsec = NAP_NANOSECONDS};
    Long result = __NR_nanosleep;
    __asm__ volatile("syscall" : "+a"(result) : "D"(&time), "S"(0L) : "rcx", "r11", "memory");
}

/* The counter outlasts Valgrind's returns to its scheduler, so a low one is a turn under way. */
void sr_turns_limit(ThreadId thread) {
    Int longest = (Int)VG_MIN(2 + turns.calm / TURN_GROWTH, (ULong)LONGEST_TURN), counter;
    VG_(get_shadow_regs_area)(thread, (UChar *)&counter, 0, COUNTER, sizeof counter);
    if (turns.living == 1 || counter <= longest)
        return;
    Int length = (Int)(1 + (VG_(random)(&turns.seed) >> 8) % (UInt)longest);
    /* Another thread is ready, and the kernel has not let it queue for the lock. */
    if (thread == turns.last && turns.ready > 1)
        nap();
    else
        turns.calm += length;
    turns.last = thread;
    set_counter(thread, length);
}

void sr_turns_queue(ThreadId thread) {
    enum sr_turn_state last = turns.states[turns.last];
    if (thread == turns.last || last == SR_TURN_GONE || last == SR_TURN_WAITING) {
        turns.last = thread;
        return;
    }
    if (last == SR_TURN_IN_CALL)
        nap();
    sr_turns_end_now(thread);
}
