#include "search/instants/instants.h"

#include <string.h>

#include "base/random.h"
#include "search/instants/reuse.h"

enum {
    KIND_SLOTS = 2 * SR_MAX_INSTANT_KINDS,
    STARTS_AROUND_REUSE = 8, /* on each side of the instant at which the new object is in use */
};

/* A prime above any count of visits, so that multiplying by it only shuffles them. */
#define VISIT_STRIDE UINT64_C(2654435761)

struct grouping {
    struct sr_instants *instants;
    struct sr_period starts;
    bool *chosen;    /* by segment; null for all */
    uint32_t *slots; /* open addressing: a kind's position plus 1, or 0 */
    size_t slot_count;
};

static bool is_named(const struct sr_truth *truth, uint32_t code, struct sr_slice name) {
    return code != SR_NO_INDEX &&
           (sr_slice_equal(sr_truth_text(truth, truth->codes.items[code].name), name) ||
            sr_slice_equal(sr_truth_text(truth, truth->codes.items[code].qualname), name));
}

static bool *choose_segments(const struct sr_segments *segments, const struct sr_truth *truth,
                             const char *function) {
    bool *chosen = sr_alloc(segments->list.count), *inside = sr_alloc(truth->frames.count);
    for (size_t i = 0; i < truth->frames.count; i++) {
        const struct sr_true_frame *frame = &truth->frames.items[i];
        inside[i] = (frame->caller != SR_NO_INDEX && inside[frame->caller]) ||
                    is_named(truth, frame->code, sr_slice_of(function));
    }
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        for (size_t j = 0; strand->kind == SR_STRAND_THREAD && j < strand->stacks.count; j++) {
            const struct sr_true_stack *stack = &strand->stacks.items[j];
            if (stack->leaf == SR_NO_INDEX || !inside[stack->leaf])
                continue;
            size_t first = sr_segment_at(segments, stack->period.first);
            size_t last =
                sr_segment_at(segments, SR_MAX(stack->period.first + 1, stack->period.last) - 1);
            memset(chosen + first, true, last - first + 1);
        }
    }
    free(inside);
    return chosen;
}

static uint32_t find_kind(struct grouping *grouping, struct sr_instant_kind kind) {
    struct sr_instants *instants = grouping->instants;
    size_t key_size = offsetof(struct sr_instant_kind, visits);
    size_t slot = sr_mix(((uint64_t)kind.activity << 32 | kind.fields) + kind.old_kind +
                         ((uint64_t)kind.new_kind << 8));
    for (; grouping->slots[slot %= grouping->slot_count] != 0; slot++)
        if (memcmp(&instants->kinds.items[grouping->slots[slot] - 1], &kind, key_size) == 0)
            return grouping->slots[slot] - 1;
    if (instants->kinds.count < SR_MAX_INSTANT_KINDS) {
        *SR_PUSH(instants->kinds) = kind;
        grouping->slots[slot] = (uint32_t)instants->kinds.count;
    }
    return (uint32_t)instants->kinds.count - 1;
}

static void add_visit(struct grouping *grouping, size_t segment, struct sr_visit visit,
                      struct sr_instant_kind kind) {
    struct sr_instants *instants = grouping->instants;
    visit.starts.first = SR_MAX(visit.starts.first, grouping->starts.first);
    visit.starts.last = SR_MIN(visit.starts.last, grouping->starts.last);
    if (visit.starts.first > visit.starts.last ||
        (grouping->chosen != NULL && !grouping->chosen[segment]))
        return;
    visit.kind = find_kind(grouping, kind);
    instants->kinds.items[visit.kind].visits++;
    *SR_PUSH(instants->visits) = visit;
}

static void add_segments(struct grouping *grouping) {
    const struct sr_segments *segments = &grouping->instants->segments;
    for (size_t i = 0; i < segments->list.count; i++) {
        const struct sr_segment *segment = &segments->list.items[i];
        sr_instant last = i + 1 < segments->list.count ? segment[1].first - 1 : SR_FOREVER;
        add_visit(
            grouping, i, (struct sr_visit){{segment->first, last}, .warm_at = SR_FOREVER},
            (struct sr_instant_kind){.activity = segment->activity, .fields = segment->fields});
    }
}

static void add_reuses(struct grouping *grouping, const sr_reuses *reuses) {
    for (size_t i = 0; i < reuses->count; i++) {
        const struct sr_reuse *reuse = &reuses->items[i];
        sr_instant lead =
            SR_MIN(reuse->new_in_use - reuse->old_in_use - 1, (sr_instant)STARTS_AROUND_REUSE);
        struct sr_period starts = {reuse->new_in_use - lead,
                                   reuse->new_in_use + STARTS_AROUND_REUSE};
        add_visit(
            grouping, sr_segment_at(&grouping->instants->segments, reuse->new_in_use),
            (struct sr_visit){starts, .warm_at = reuse->old_in_use},
            (struct sr_instant_kind){.old_kind = reuse->old_kind, .new_kind = reuse->new_kind});
    }
}

static int compare_words(const void *a, const void *b) {
    uint64_t ours = *(const uint64_t *)a, theirs = *(const uint64_t *)b;
    return (ours > theirs) - (ours < theirs);
}

/* Renumbers the kinds, the rarest first. Among equals, the one that was met first stays first. */
static void sort_kinds(struct sr_instants *instants) {
    size_t count = instants->kinds.count;
    uint64_t *order = sr_alloc(count * sizeof *order);
    uint32_t *numbers = sr_alloc(count * sizeof *numbers);
    struct sr_instant_kind *sorted = sr_alloc(count * sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        order[i] = (uint64_t)instants->kinds.items[i].visits << 32 | i;
    qsort(order, count, sizeof *order, compare_words);
    for (uint32_t i = 0; i < count; i++) {
        numbers[(uint32_t)order[i]] = i;
        sorted[i] = instants->kinds.items[(uint32_t)order[i]];
    }
    for (size_t i = 0; i < instants->visits.count; i++)
        instants->visits.items[i].kind = numbers[instants->visits.items[i].kind];
    free(instants->kinds.items);
    instants->kinds.items = sorted;
    instants->kinds.capacity = count;
    free(numbers);
    free(order);
}

/* In rounds, each with one visit of every kind that has any left. A kind's own are shuffled, so
 * that its first few come from all over the timeline. */
static void order_visits(struct sr_instants *instants) {
    const struct sr_instant_kind *kinds = instants->kinds.items;
    size_t kind_count = instants->kinds.count, rounds = SR_LAST(instants->kinds).visits;
    size_t *ends = sr_alloc(rounds * sizeof *ends), *met = sr_alloc(kind_count * sizeof *met);
    struct sr_visit *ordered = sr_alloc(instants->visits.count * sizeof *ordered);
    for (size_t round = 0, end = 0, spent = 0; round < rounds; round++) {
        while (kinds[spent].visits <= round)
            spent++;
        ends[round] = end += kind_count - spent;
    }
    for (size_t i = 0; i < instants->visits.count; i++) {
        uint32_t kind = instants->visits.items[i].kind;
        size_t round = met[kind]++ * VISIT_STRIDE % kinds[kind].visits;
        ordered[ends[round] - (kind_count - kind)] = instants->visits.items[i];
    }
    free(instants->visits.items);
    instants->visits.items = ordered;
    instants->visits.capacity = instants->visits.count;
    free(met);
    free(ends);
}

bool sr_instants_find(struct sr_instants *instants, const struct sr_timeline *timeline,
                      const struct sr_instant_choice *choice, struct sr_error *error) {
    struct grouping grouping = {instants, .starts = {timeline->start, sr_timeline_end(timeline)}};
    sr_reuses reuses = {0};
    if (choice->starts != NULL) {
        grouping.starts.first = SR_MAX(grouping.starts.first, choice->starts->first);
        grouping.starts.last = SR_MIN(grouping.starts.last, choice->starts->last);
    }
    sr_segments_find(&instants->segments, timeline);
    SR_RELEASE(instants->segments.marks);
    if (choice->function != NULL)
        grouping.chosen = choose_segments(&instants->segments, &timeline->truth, choice->function);
    if (choice->with_reuse)
        sr_reuses_find(&reuses, timeline);
    grouping.slot_count =
        SR_MIN(2 * (instants->segments.list.count + reuses.count), (size_t)KIND_SLOTS);
    grouping.slots = sr_alloc(grouping.slot_count * sizeof *grouping.slots);
    add_reuses(&grouping, &reuses);
    add_segments(&grouping);
    SR_RELEASE(reuses);
    free(grouping.slots);
    free(grouping.chosen);
    if (instants->visits.count == 0) {
        sr_instants_release(instants);
        return choice->function == NULL ? sr_fail(error, "there is no instant in that range")
                                        : sr_fail(error,
                                                  "no function named '%s' runs there: 'stackrace "
                                                  "instants --functions' lists those that do",
                                                  choice->function);
    }
    sort_kinds(instants);
    order_visits(instants);
    return true;
}

void sr_instants_release(struct sr_instants *instants) {
    sr_segments_release(&instants->segments);
    SR_RELEASE(instants->kinds);
    SR_RELEASE(instants->visits);
}

void sr_instant_kind_describe(const struct sr_instant_kind *kind, struct sr_text *text) {
    if (kind->new_kind == SR_KIND_NONE)
        sr_activity_describe(kind->activity, text);
    else
        sr_text_printf(text, "%s in place of %s", sr_kind_names[kind->new_kind],
                       sr_kind_names[kind->old_kind]);
}
