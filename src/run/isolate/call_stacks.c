#include "run/isolate/call_stacks.h"

#include <string.h>
#include <unwind.h>

#include "run/crash_log/crash_log.h"
#include "run/isolate/symbolize.h"

enum {
    CALL_DEPTH = 24,
    MOST_CALLS = 128,
    WATCHED_ACCESSES = 2000, /* enough to show the wrappers, and a backtrace is slow */
};

struct call_stack {
    uint32_t depth;
    uint32_t kinds; /* a bit for each kind of object that it read */
    uintptr_t addresses[CALL_DEPTH];
};

struct sr_call_stacks {
    uint32_t sample, nth, frame;
    const struct sr_outcome *outcome;
    struct call_stack wanted;
    size_t count;
    struct call_stack reads[MOST_CALLS];
};

struct sr_call_stacks *sr_call_stacks_new(uint32_t sample, uint32_t nth, uint32_t frame) {
    struct sr_call_stacks *stacks = sr_shared_new(sizeof *stacks);
    *stacks = (struct sr_call_stacks){sample, nth, frame, .count = 0};
    return stacks;
}

void sr_call_stacks_free(struct sr_call_stacks *stacks) {
    sr_shared_free(stacks, sizeof *stacks);
}

static _Unwind_Reason_Code note_caller(struct _Unwind_Context *frame, void *context) {
    struct call_stack *stack = context;
    /* A return address may belong to the line after the call. */
    stack->addresses[stack->depth++] = _Unwind_GetIP(frame) - 1;
    return stack->depth < CALL_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void note_read(void *context, const struct sr_access *access, const void *buffer) {
    struct sr_call_stacks *stacks = context;
    struct call_stack stack = {0};
    bool wanted = access->sample == stacks->sample && access->nth == stacks->nth;
    (void)buffer;
    if (!wanted && stacks->outcome->accesses > WATCHED_ACCESSES)
        return;
    _Unwind_Backtrace(note_caller, &stack);
    if (wanted)
        stacks->wanted = stack;
    size_t i = 0;
    while (i < stacks->count &&
           memcmp(stacks->reads[i].addresses, stack.addresses, sizeof stack.addresses) != 0)
        i++;
    if (i == MOST_CALLS || access->kind == SR_KIND_NONE)
        return;
    if (i == stacks->count)
        stacks->reads[stacks->count++] = stack;
    /* A generator holds its frame, so one line may well read both. */
    stacks->reads[i].kinds |=
        1U << (access->kind == SR_KIND_GENERATOR ? SR_KIND_FRAME : access->kind);
}

static void note_report(void *context) {
    struct sr_call_stacks *stacks = context;
    if (stacks->nth != 0 || stacks->outcome->samples != stacks->sample ||
        stacks->outcome->answer.frame_count != stacks->frame)
        return;
    stacks->wanted.depth = 0;
    _Unwind_Backtrace(note_caller, &stacks->wanted);
}

void sr_call_stacks_watch(struct sr_call_stacks *stacks, const struct sr_outcome *outcome,
                          struct sr_run_options *options) {
    stacks->outcome = outcome;
    options->on_access = note_read;
    options->on_frame = note_report;
    options->context = stacks;
}

/* One call of the symbolizer for them all. */
static void learn_names(const struct sr_call_stacks *stacks) {
    SR_ARRAY(uintptr_t) addresses = {0};
    for (size_t i = 0; i <= stacks->count; i++) {
        const struct call_stack *stack = i < stacks->count ? &stacks->reads[i] : &stacks->wanted;
        for (size_t j = 0; j < stack->depth; j++)
            *SR_PUSH(addresses) = stack->addresses[j];
    }
    sr_symbolize_ahead(addresses.items, addresses.count);
    SR_RELEASE(addresses);
}

static bool name_call(const struct call_stack *stack, struct sr_crash *site) {
    struct sr_text backtrace = {0};
    sr_symbolize(stack->addresses, stack->depth, &backtrace);
    bool named = sr_crash_log_parse(sr_text_slice(&backtrace), site);
    sr_text_release(&backtrace);
    return named;
}

bool sr_call_stacks_name(const struct sr_call_stacks *stacks, struct sr_crash *site) {
    if (stacks->wanted.depth == 0)
        return false;
    learn_names(stacks);
    return name_call(&stacks->wanted, site);
}

/* Whether both came through the same lines, from the top down to that frame. */
static bool share_top(const struct sr_crash *a, const struct sr_crash *b, size_t last) {
    if (last >= a->frame_count || last >= b->frame_count)
        return false;
    for (size_t i = 0; i <= last; i++)
        if (strcmp(a->frames[i].function, b->frames[i].function) != 0)
            return false;
    return a->frames[last].line == b->frames[last].line;
}

void sr_call_stacks_skip_wrappers(const struct sr_call_stacks *stacks, struct sr_crash *site) {
    uint32_t kinds[SR_CRASH_FRAMES] = {0};
    struct sr_crash read;
    size_t skipped = 0;
    learn_names(stacks);
    for (size_t i = 0; i < stacks->count; i++)
        if (name_call(&stacks->reads[i], &read))
            for (size_t depth = 0; depth < site->frame_count; depth++)
                kinds[depth] |= share_top(site, &read, depth) ? stacks->reads[i].kinds : 0;
    /* A line is a wrapper's if other callers read other kinds through it. */
    while (skipped + 1 < site->frame_count && __builtin_popcount(kinds[skipped]) > 1 &&
           kinds[skipped] != kinds[site->frame_count - 1])
        skipped++;
    site->frame_count -= (unsigned)skipped;
    memmove(site->frames, site->frames + skipped, site->frame_count * sizeof *site->frames);
}
