#include "cpython/record/valgrind/log.h"

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_vki.h>

enum {
    WORD = sizeof(ULong),
    /* After each store there is room for the longest one, and for a few short entries. */
    FULL_WORDS = SR_LOG_WORDS - 2 * SR_LONGEST_LOGGED_STORE / WORD,
};

struct sr_channel sr_channel __attribute__((section(SR_CHANNEL_SECTION)));

extern const char tool_start[] __asm__("__executable_start");

/* The comparison of an anchor is made to come out equal, so that the interpreter runs its update.
 * The update's two stores are then logged as guarded, and undone. */
struct anchor_update {
    Addr words[2]; /* the anchor and its sequence */
    ULong old[2];
    UInt stores_left;
};

static struct logging_thread {
    Int tid; /* 0 until it is needed */
    struct anchor_update update;
} logging_threads[SR_CHANNEL_THREADS];

static struct logging_thread *acting = logging_threads;

static void list_ranges(void) {
    static Addr starts[SR_CHANNEL_RANGES];
    Int count = VG_(am_get_segment_starts)(SkAnonC | SkFileC | SkShmC, starts, SR_CHANNEL_RANGES);
    struct sr_channel_range *next = sr_channel.ranges;
    for (Int i = 0; i < count; i++) {
        const NSegment *segment = VG_(am_find_nsegment)(starts[i]);
        /* Valgrind lends the program a page of our own file, which a recording must not need. */
        if (segment->start >= (Addr)tool_start && segment->start < (Addr)&sr_channel)
            continue;
        if (next == sr_channel.ranges || next[-1].end != segment->start)
            next++->start = segment->start;
        next[-1].end = segment->end + 1;
    }
    sr_channel.status.range_count = next - sr_channel.ranges;
}

void sr_log_send(enum sr_message message) {
    if (sr_channel.orders.record || message == SR_MESSAGE_PAUSED) {
        if (message == SR_MESSAGE_PAUSED || message == SR_MESSAGE_AFTER_CALL)
            list_ranges();
        sr_channel.status.message = message;
        __asm__ volatile("int3" ::: "memory");
        sr_channel.status.message = SR_MESSAGE_NONE;
    }
    sr_channel.status.logged = 0;
}

static Bool is_past_limit(ULong ahead) {
    return sr_channel.status.instructions + ahead > sr_channel.orders.limit;
}

/* The recorder may stop us between any two instructions, so an entry counts only once it is whole.
 */
static void commit(ULong words) {
    __asm__ volatile("" ::: "memory");
    sr_channel.status.logged += words;
    if (UNLIKELY(sr_channel.status.logged >= FULL_WORDS))
        sr_log_send(SR_MESSAGE_LOG_FULL);
}

void sr_log_value(enum sr_log_kind kind, Addr address, ULong value, SizeT size) {
    uint64_t *entry = &sr_channel.log[sr_channel.status.logged];
    entry[0] = sr_log_entry(kind, address, size);
    entry[1] = value;
    commit(size == 0 ? 1 : 2);
}

void sr_log_pause_if_due(void) {
    if (!sr_channel.pause && !is_past_limit(1))
        return;
    sr_channel.pause = False;
    sr_log_send(SR_MESSAGE_PAUSED);
    acting = logging_threads; /* a new log starts by naming its thread */
}

void sr_log_act_as(ThreadId thread) {
    if (acting == &logging_threads[thread] && acting->tid != 0)
        return;
    acting = &logging_threads[thread];
    if (acting->tid == 0)
        acting->tid = VG_(gettid)();
    sr_log_value(SR_LOG_THREAD, acting->tid, 0, 0);
}

void sr_log_forget_thread(ThreadId thread) {
    logging_threads[thread] = (struct logging_thread){0};
}

static void log_bytes(enum sr_log_kind kind, Addr address, SizeT size) {
    uint64_t *entry = &sr_channel.log[sr_channel.status.logged];
    entry[0] = sr_log_entry(kind, address, size);
    VG_(memcpy)(entry + 1, (const void *)address, size);
    commit(1 + (size + WORD - 1) / WORD);
}

void sr_log_memory(Addr address, SizeT size) {
    while (size > 0) {
        /* The pieces of a long store meet at page boundaries, where they tear no word. */
        SizeT piece = size <= SR_LONGEST_LOGGED_STORE
                          ? size
                          : SR_LONGEST_LOGGED_STORE - address % SR_LONGEST_LOGGED_STORE;
        log_bytes(SR_LOG_STORE, address, piece);
        address += piece;
        size -= piece;
    }
}

void sr_log_contents(Addr address, SizeT size) {
    Addr start = VG_ROUNDDN(address, WORD), end = VG_ROUNDUP(address + size, WORD);
    log_bytes(SR_LOG_CONTENTS, start, VG_MIN(end, VG_PGROUNDUP(address + 1)) - start);
}

/* Returns whether the store was part of the update. */
static Bool undo_anchor_update(Addr address, SizeT size) {
    struct anchor_update *update = &acting->update;
    UInt before = update->stores_left;
    for (Addr word = address; word < address + size && update->stores_left > 0; word += WORD) {
        Bool counts = word == update->words[1];
        if (!counts && word != update->words[0])
            continue;
        ULong value = *(ULong *)word;
        *(ULong *)word = update->old[counts];
        update->stores_left--;
        sr_log_value(counts ? SR_LOG_ANCHOR_ADD : SR_LOG_ANCHOR_STORE, word,
                     counts ? value - update->old[1] : value, WORD);
    }
    return update->stores_left != before;
}

void sr_log_store(Addr address, SizeT size, ULong ahead) {
    Bool is_last = is_past_limit(ahead);
    if (is_last)
        sr_log_value(SR_LOG_LIMIT, 0, 0, 0);
    if (!undo_anchor_update(address, size))
        sr_log_memory(address, size);
    if (is_last) {
        sr_channel.status.instructions += ahead;
        sr_log_pause_if_due();
    }
}

void sr_log_word(Addr address, ULong ahead) {
    if (UNLIKELY(acting->update.stores_left > 0 || is_past_limit(ahead)))
        sr_log_store(address, WORD, ahead);
    else
        sr_log_value(SR_LOG_STORE, address, *(const ULong *)address, WORD);
}

void sr_log_element(Addr address, SizeT size, ULong remaining) {
    struct sr_channel_range *done =
        &sr_channel.unlogged[acting - logging_threads][SR_UNLOGGED_STRING];
    if (address == done->end) {
        done->end += size;
    } else if (address + size == done->start) {
        done->start = address;
    } else { /* the first, or a signal's handler has come between */
        sr_log_memory(done->start, done->end - done->start);
        *done = (struct sr_channel_range){address, address + size};
    }
    if (remaining == 0) {
        sr_log_memory(done->start, done->end - done->start);
        *done = (struct sr_channel_range){0};
    }
}

/* A thread state is known by the pointer to its own base frame. */
static Bool is_anchor(Addr address) {
    const struct sr_channel_orders *orders = &sr_channel.orders;
    Addr state = address - orders->anchor, pointer = state + orders->base_frame;
    return (VG_PGROUNDDN(pointer) == VG_PGROUNDDN(address) ||
            VG_(am_is_valid_for_client)(pointer, WORD, VKI_PROT_READ)) &&
           *(const Addr *)pointer == state + orders->base_frame_storage;
}

ULong sr_log_comparison(Addr address, ULong other) {
    ULong value = *(const ULong *)address;
    if (!is_anchor(address))
        return value;
    Addr sequence = address - sr_channel.orders.anchor + sr_channel.orders.anchor_sequence;
    acting->update =
        (struct anchor_update){{address, sequence}, {value, *(const ULong *)sequence}, 2};
    sr_log_value(SR_LOG_ANCHOR_TEST, address, other, WORD);
    return other;
}

void sr_log_load(Addr address) {
    if (is_anchor(address))
        sr_log_value(SR_LOG_ANCHOR_LOAD, address, 0, 0);
}
