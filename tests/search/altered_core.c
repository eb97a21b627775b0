/* The core as a maintainer might leave it after a change. $ALTERATION names the change. The
 * searches know none of the faults that are planted here. */
#include <signal.h>
#include <stackrace/unwind.h>
#include <stdlib.h>
#include <string.h>

#include "engine/runner/runner.h"

#define NOT_INLINED __attribute__((noinline))

static bool altered(const char *name) {
    const char *alteration = getenv("ALTERATION");
    return alteration != NULL && strcmp(alteration, name) == 0;
}

static size_t (*read_plainly)(void *context, uint64_t address, void *buffer, size_t length);

/* Shifts every cue, even one that names a kind. */
static size_t read_after_probe(void *context, uint64_t address, void *buffer, size_t length) {
    char probe;
    read_plainly(context, address, &probe, sizeof probe);
    return read_plainly(context, address, buffer, length);
}

/* Reads a structure's later fields before its earlier ones. */
static size_t read_tail_first(void *context, uint64_t address, void *buffer, size_t length) {
    size_t head = length / 16 * 8;
    if (head == 0 || length >= SR_PAGE || address % 8 != 0)
        return read_plainly(context, address, buffer, length);
    size_t tail = read_plainly(context, address + head, (char *)buffer + head, length - head);
    size_t copied = read_plainly(context, address, buffer, head);
    return copied < head ? copied : head + tail;
}

static void *reset(struct sr_host *host) {
    read_plainly = host->read;
    if (altered("probes"))
        host->read = read_after_probe;
    if (altered("reorders"))
        host->read = read_tail_first;
    return sr_core_adapter.reset(host);
}

/* One more read of each thread's state and of the first chunk, ahead of the core's own. */
static void read_ahead(struct sr_host *host) {
    const struct sr_timeline *timeline = host->timeline;
    char byte;
    for (size_t i = 0; i < timeline->objects.count; i++) {
        const struct sr_object *object = &timeline->objects.items[i];
        if (object->number == 1 &&
            (object->kind == SR_KIND_THREAD || object->kind == SR_KIND_CHUNK))
            sr_read(host, object->address, &byte, sizeof byte);
    }
}

NOT_INLINED static void write_through_null(void) {
    int *volatile nowhere = NULL;
    *nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference)
}

NOT_INLINED static void give_up(void) {
    abort();
}

NOT_INLINED static int recurse(int depth) {
    volatile int kept = depth;
    return depth < 0 ? 0 : recurse(depth + 1) + kept;
}

NOT_INLINED static void read_into_small_buffer(struct sr_host *host) {
    char *buffer = malloc(8);
    sr_read(host, sr_runtime_address(host), buffer, 16);
    free(buffer);
}

/* Overflows on a deep stack that has a marker in it and a leaf whose name is not ASCII. */
NOT_INLINED static void copy_leaf_name(const struct sr_answer *answer, uint32_t leaf) {
    struct sr_slice name = sr_answer_slice(answer, answer->frames[leaf].name);
    size_t characters = 0;
    for (size_t i = 0; i < name.length; i++)
        characters += (name.bytes[i] & 0xc0) != 0x80;
    volatile char *copy = malloc(characters + 1);
    for (size_t i = 0; i < name.length; i++)
        copy[i] = name.bytes[i];
    free((void *)copy);
}

NOT_INLINED static void label_mixed_stacks(const struct sr_answer *answer) {
    for (uint32_t i = 0; i < answer->stack_count; i++) {
        const struct sr_answer_stack *stack = &answer->stacks[i];
        for (uint32_t j = 1; j < stack->frame_count && stack->frame_count > 4; j++)
            if (answer->frames[stack->first_frame + j].native)
                copy_leaf_name(answer, stack->first_frame);
    }
}

static void fail_on_three_frames(struct sr_host *host) {
    if (host->answer->frame_count != 3)
        return;
    if (altered("segv"))
        write_through_null();
    if (altered("aborts"))
        give_up();
    if (altered("recurses"))
        recurse(0);
    if (altered("overflows"))
        read_into_small_buffer(host);
    if (altered("hung up"))
        (void)raise(SIGHUP);
    if (altered("exits"))
        exit(0);
    for (volatile bool spins = altered("spins"); spins;)
        continue;
}

/* The answer lies in the outcome. A real unwinder would see a move by reading twice. */
static const struct sr_outcome *outcome_of(const struct sr_host *host) {
    return (const void *)((const char *)host->answer - offsetof(struct sr_outcome, answer));
}

/* Takes a sample in which a read failed for one of a thread with no frames. */
static void ignore_failures(struct sr_host *host) {
    if (!outcome_of(host)->circumstances.faulted)
        return;
    sr_answer_clear(host->answer);
    sr_report_thread(host, host->timeline->truth.strands.items[0].id);
}

/* More reads than a search can follow, yet within the budget of a large target. */
static void read_at_length(struct sr_host *host) {
    char byte;
    for (uint64_t i = 0; i < sr_access_budget(host->timeline) - 1000; i++)
        sr_read(host, sr_runtime_address(host), &byte, sizeof byte);
}

/* Mistakes that only a wide case, or an unusual value, can show. */
static void narrow_answer(struct sr_answer *answer) {
    enum { ROOM = 32 };
    if (altered("holds 32 stacks"))
        answer->stack_count = SR_MIN(answer->stack_count, ROOM);
    for (uint32_t i = 0; i < answer->stack_count; i++)
        if (altered("narrows ids") && answer->stacks[i].kind == SR_STRAND_THREAD)
            answer->stacks[i].id = (uint16_t)answer->stacks[i].id;
    for (uint32_t i = 0; i < answer->stack_count && altered("cuts silently"); i++)
        answer->stacks[i].frame_count = SR_MIN(answer->stacks[i].frame_count, ROOM * ROOM);
    for (uint32_t i = ROOM; i < answer->frame_count && altered("holds 32 names"); i++)
        answer->frames[i].name = answer->frames[i % ROOM].name;
}

static void sample(void *unwinder, struct sr_host *host) {
    if (altered("rereads"))
        read_at_length(host);
    if (altered("adds"))
        read_ahead(host);
    sr_core_adapter.sample(unwinder, host);
    fail_on_three_frames(host);
    narrow_answer(host->answer);
    if (altered("reports garbage") && host->timeline->corrupt)
        sr_report_task(host, 1, 0, "\xff", 1);
    if (altered(host->timeline->recording == NULL ? "fails on the model" : "fails on CPython"))
        write_through_null();
    if (altered("fails on two advances") && outcome_of(host)->circumstances.advances == 2)
        write_through_null();
    if (altered("probes null"))
        sr_read(host, 0, &(char){0}, 1);
    if (altered("labels"))
        label_mixed_stacks(host->answer);
    if (altered(host->ended ? "outlives" : "trusts") || altered("outlives and trusts"))
        ignore_failures(host);
    if (altered("declines") && outcome_of(host)->circumstances.advances > 0)
        sr_report_declined(host);
}

static void release(void *unwinder) {
    if (!altered("leaks"))
        sr_unwinder_free(unwinder);
}

static size_t memory(void *unwinder) {
    return sr_unwinder_memory(unwinder);
}

const struct sr_adapter sr_linked_adapter = {
    .abi = SR_ADAPTER_ABI,
    .name = "altered",
    .dialect = {.max_frames = SR_MAX_FRAMES,
                .max_string = SR_MAX_STRING,
                .shows = SR_SHOWS_GREENLETS | SR_SHOWS_LOOPS | SR_SHOWS_PARENTS | SR_SHOWS_TASKS},
    .promises = {{.advances = 1}},
    .reset = reset,
    .sample = sample,
    .release = release,
    .memory = memory,
    .built_for = 0x030e00f0, /* as for the bug offsets-compiled-in */
};
