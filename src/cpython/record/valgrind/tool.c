/* Our Valgrind tool: what it does at the program's system calls, signals and threads. Until the
 * recorder gives orders, the program runs with no instrumentation. */
#include <pub_tool_basics.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_options.h>
#include <pub_tool_vki.h>
#include <pub_tool_vkiscnums.h>

#include "cpython/record/valgrind/instrument.h"
#include "cpython/record/valgrind/log.h"
#include "cpython/record/valgrind/turns.h"

/* Valgrind's core has these, and its headers for tools do not. */
extern Int VG_(cl_exec_fd);
extern Addr VG_(brk_base);
extern Bool VG_(extend_stack)(ThreadId thread, Addr address);
extern void VG_(discard_translations)(Addr start, ULong size, const HChar *who);
extern Bool VG_(search_transtab)(Addr *code, void *sector, void *entry, Addr address, Bool caches);
extern Bool VG_(translate)(ThreadId thread, Addr address, Bool debugs, Int verbosity, ULong blocks,
                           Bool redirects);

/* The linker puts this in place of Valgrind's reader of debugging information. We need no symbols,
 * reading them is slow, and Valgrind 3.19 gives up on the DWARF 5 that clang writes. */
ULong skip_debug_info(void) __asm__("__wrap_vgPlain_di_notify_mmap");
ULong skip_debug_info(void) {
    return 0;
}

static Bool instrumented;
static Bool is_child;   /* of a process that was instrumented */
static UInt stopped_at; /* by the millisecond timer */
static Bool has_translated;
static Addr new_tid_word; /* the kernel clears it when the thread that is being made ends */
static Addr tid_words[SR_CHANNEL_THREADS];
static struct sr_channel_range signal_frame;

static IRSB *translate(VgCallbackClosure *closure, IRSB *block, const VexGuestLayout *layout,
                       const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                       IRType host_word) {
    (void)layout, (void)extents, (void)host, (void)guest_word, (void)host_word;
    struct sr_channel_blocks *blocks = &sr_channel.blocks;
    has_translated = True;
    if (is_child && blocks->count < SR_CHANNEL_BLOCKS)
        blocks->addresses[blocks->count++] = closure->nraddr;
    return instrumented ? sr_instrument(block) : block;
}

static void translate_for_children(ThreadId thread) {
    for (struct sr_channel_blocks *blocks = &sr_channel.blocks; blocks->count > 0;) {
        Addr address = blocks->addresses[--blocks->count];
        const NSegment *segment = VG_(am_find_nsegment)(address);
        if (segment != NULL && segment->kind == SkFileC && segment->hasX &&
            !VG_(search_transtab)(NULL, NULL, NULL, address, False))
            VG_(translate)(thread, address, False, 0, 0, True);
    }
}

/* The main stack grows with no system call, so the recorder would not see it. */
static void grow_main_stack(void) {
    enum { MAIN_THREAD = 1 };
    Addr top = VG_(thread_get_stack_max)(MAIN_THREAD);
    const NSegment *stack = VG_(am_find_nsegment)(sr_channel.status.stack = top);
    const NSegment *room = stack == NULL ? NULL : VG_(am_find_nsegment)(stack->start - 1);
    if (room != NULL && room->kind == SkResvn && room->smode == SmUpper &&
        room->start + 2 * VKI_PAGE_SIZE < stack->start)
        VG_(extend_stack)(MAIN_THREAD, room->start + 2 * VKI_PAGE_SIZE);
}

static void before_running(ThreadId thread, ULong blocks) {
    (void)blocks;
    if (!instrumented && has_translated)
        sr_channel.status.translating += VG_(read_millisecond_timer)() - stopped_at;
    has_translated = False;
    sr_turns_note(thread, SR_TURN_READY);
    sr_log_act_as(thread);
    sr_log_memory(signal_frame.start, signal_frame.end - signal_frame.start);
    signal_frame = (struct sr_channel_range){0};
    if (sr_channel.pause) {
        grow_main_stack();
        sr_turns_stir();
    }
    sr_log_pause_if_due();
    sr_log_act_as(thread);
    if (sr_channel.orders.instrument && !instrumented) {
        /* Valgrind has chosen the block to run. It stays in memory, and leaves at once. */
        instrumented = True;
        VG_(discard_translations)(0, 1ULL << 47, "stackrace");
        sr_turns_end_now(thread);
    }
    if (sr_channel.orders.long_turns)
        sr_turns_queue(thread);
    else if (sr_channel.orders.record)
        sr_turns_limit(thread);
}

static void after_running(ThreadId thread, ULong blocks) {
    (void)thread, (void)blocks;
    if (!instrumented)
        stopped_at = VG_(read_millisecond_timer)();
}

/* ---- What Valgrind and the kernel write ---- */

static void before_write(CorePart part, ThreadId thread, const HChar *what, Addr address,
                         SizeT size) {
    (void)what;
    struct sr_channel_range *unlogged = sr_channel.unlogged[thread];
    UInt place = SR_FIRST_UNLOGGED_RESULT;
    while (place < SR_UNLOGGED_WRITES - 1 && unlogged[place].end != 0)
        place++;
    if (part == Vg_CoreSysCall)
        unlogged[place] = (struct sr_channel_range){address, address + size};
}

static void after_write(CorePart part, ThreadId thread, Addr address, SizeT size) {
    if (!sr_channel.orders.record || part == Vg_CoreSignal ||
        !VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ))
        return;
    sr_log_act_as(thread);
    sr_log_memory(address, size);
}

/* Valgrind reports only part of a signal's frame as written, so all of it is logged later. */
static void before_signal_frame(Addr address, SizeT size, ThreadId thread) {
    (void)thread;
    if (signal_frame.end == 0 || address + size != signal_frame.start) {
        sr_log_memory(signal_frame.start, signal_frame.end - signal_frame.start);
        signal_frame.end = address + size + VG_STACK_REDZONE_SZB;
    }
    signal_frame.start = address;
}

static void describe_call(UInt call, const UWord *arguments) {
    sr_channel.status.call = call;
    VG_(memcpy)(sr_channel.status.arguments, arguments, sizeof sr_channel.status.arguments);
}

/* The calls in which a thread of Python's may wait for another. */
static Bool may_wait(UInt call, const UWord *arguments) {
    UWord operation = arguments[1] & ~(UWord)(VKI_FUTEX_PRIVATE_FLAG | VKI_FUTEX_CLOCK_REALTIME);
    if (call == __NR_futex)
        return operation == VKI_FUTEX_WAIT || operation == VKI_FUTEX_WAIT_BITSET;
    return call == __NR_read || call == __NR_clock_nanosleep || call == __NR_sched_yield;
}

static void before_call(ThreadId thread, UInt call, UWord *arguments, UInt count) {
    (void)count;
    sr_log_act_as(thread);
    sr_turns_note(thread, may_wait(call, arguments) ? SR_TURN_WAITING : SR_TURN_IN_CALL);
    if (call == __NR_clone && !is_child)
        translate_for_children(thread);
    if (call == __NR_clone)
        new_tid_word = arguments[0] & VKI_CLONE_CHILD_CLEARTID ? arguments[3] : 0;
    switch (call) {
    case __NR_access:
    case __NR_faccessat:
    case __NR_openat:
    case __NR_clone:
    case __NR_fork:
    case __NR_vfork:
    case __NR_execve:
    case __NR_execveat:
    case __NR_exit:
    case __NR_exit_group:
        describe_call(call, arguments);
        sr_log_send(SR_MESSAGE_BEFORE_CALL);
        break;
    default:
        break;
    }
}

/* Valgrind does not report a write to what the call also reads, such as the length that
 * getsockname gives back, or the sets of select. An fd_set is the longest of those. */
static void log_arguments(ThreadId thread, const UWord *arguments) {
    enum { ARGUMENTS = 6, LONGEST = sizeof(vki_fd_set) };
    sr_log_act_as(thread);
    for (UInt i = 0; i < ARGUMENTS; i++)
        for (Addr at = arguments[i], end = at + LONGEST;
             at < end && VG_(am_is_valid_for_client)(at, 1, VKI_PROT_READ | VKI_PROT_WRITE);
             at = VG_PGROUNDUP(at + 1))
            sr_log_contents(at, end - at);
}

static void after_call(ThreadId thread, UInt call, UWord *arguments, UInt count, SysRes result) {
    (void)count;
    if (call == __NR_futex)
        sr_turns_stir();
    for (UInt place = SR_FIRST_UNLOGGED_RESULT; place < SR_UNLOGGED_WRITES; place++)
        sr_channel.unlogged[thread][place] = (struct sr_channel_range){0};
    switch (call) {
    case __NR_brk:
    case __NR_madvise:
    case __NR_mmap:
    case __NR_mprotect:
    case __NR_mremap:
    case __NR_munmap:
    case __NR_shmat:
    case __NR_shmdt:
        sr_log_act_as(thread);
        describe_call(call, arguments);
        sr_channel.status.result =
            sr_isError(result) ? -(Long)sr_Err(result) : (Long)sr_Res(result);
        sr_log_send(SR_MESSAGE_AFTER_CALL);
        break;
    default:
        if (sr_channel.orders.record)
            log_arguments(thread, arguments);
        break;
    }
}

/* ---- Threads and processes ---- */

static void before_thread(ThreadId parent, ThreadId child) {
    (void)parent;
    sr_turns_note(child, SR_TURN_READY);
    tid_words[child] = new_tid_word;
    sr_log_forget_thread(child);
}

static void before_first_instruction(ThreadId thread) {
    (void)thread;
    sr_turns_stir();
}

/* The kernel clears the word a moment after the thread has left Valgrind. */
static void after_thread(ThreadId thread) {
    Addr word = tid_words[thread];
    sr_turns_note(thread, SR_TURN_GONE);
    if (word == 0 || !VG_(am_is_valid_for_client)(word, sizeof(Int), VKI_PROT_WRITE))
        return;
    sr_channel.unlogged[thread][SR_UNLOGGED_TID] =
        (struct sr_channel_range){word, word + sizeof(Int)};
    sr_log_value(SR_LOG_STORE, word, 0, sizeof(Int));
}

static void after_fork_in_child(ThreadId thread) {
    sr_channel.pause = sr_channel.orders.record = False;
    sr_channel.orders.limit = UINT64_MAX;
    is_child = instrumented;
    sr_channel.status.translating = 0;
    sr_turns_keep_only(thread);
    sr_log_forget_thread(thread);
}

/* Valgrind asks the loader for a library of its own, which serves only other tools. Without it,
 * Valgrind need not be installed where the tool runs. */
static void drop_preloaded_library(void) {
    HChar *libraries = VG_(getenv)("LD_PRELOAD");
    const HChar *rest = VG_(strchr)(libraries, ':');
    rest = rest == NULL ? "" : rest + 1;
    VG_(memmove)(libraries, rest, VG_(strlen)(rest) + 1);
}

static void start(void) {
    sr_channel.orders.limit = UINT64_MAX;
    sr_channel.status.executable = VG_(cl_exec_fd);
    sr_channel.status.heap = VG_(brk_base);
    drop_preloaded_library();
}

static void finish(Int status) {
    (void)status;
}

static void describe_tool(void) {
    VG_(details_name)("stackrace");
    VG_(details_description)("logs every store for 'stackrace record'");
    VG_(details_copyright_author)("It links Valgrind, which is under the GNU GPL.");
    VG_(details_bug_reports_to)("stackrace; meanwhile, give 'record' --recorder stepper");
    VG_(basic_tool_funcs)(start, translate, finish);
    VG_(needs_syscall_wrapper)(before_call, after_call);
    VG_(track_start_client_code)(before_running);
    VG_(track_stop_client_code)(after_running);
    VG_(track_pre_mem_write)(before_write);
    VG_(track_post_mem_write)(after_write);
    VG_(track_new_mem_stack_signal)(before_signal_frame);
    VG_(track_pre_thread_ll_create)(before_thread);
    VG_(track_pre_thread_first_insn)(before_first_instruction);
    VG_(track_pre_thread_ll_exit)(after_thread);
    VG_(atfork)(NULL, NULL, after_fork_in_child);
    VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtMemAccess;
    /* Both would cost more to translate than they save, and chasing runs instructions on a guess,
     * which would be counted. */
    VG_(clo_vex_control).iropt_unroll_thresh = 0;
    VG_(clo_vex_control).guest_chase = False;
}

VG_DETERMINE_INTERFACE_VERSION(describe_tool)
