#include "search/mutate/schedule_changes.h"

#include <string.h>

#include "search/mutate/step_sequences.h"

enum { NEAR_STORES = 128 }; /* a few operations */

static bool is_schedule_at(const struct sr_draft *draft, size_t at) {
    return sr_ops[sr_draft_op(draft, at)].role == SR_ROLE_SCHEDULE;
}

size_t sr_draft_next_sample(const struct sr_draft *draft, size_t from) {
    while (from < draft->count && sr_draft_op(draft, from) != SR_OP_SAMPLE)
        from++;
    return from;
}

/* The operand that places a sample or an advance. On a fixed timeline it counts from the start. */
static uint64_t *stores_at(struct sr_draft *draft, size_t at) {
    return sr_step_stores(&draft->steps[at].step);
}

/* From 1 to `most`, with each order of size as likely as another. */
static uint64_t pick_distance(struct sr_draft *draft, uint64_t most) {
    unsigned bits = 64 - (unsigned)__builtin_clzll(most | 1);
    return 1 + sr_random_below(&draft->random, most >> sr_random_below(&draft->random, bits));
}

static void append_sample_at(struct sr_draft *draft, sr_instant instant) {
    struct sr_step sample = sr_step_of(SR_OP_SAMPLE);
    sample.operands[SR_SAMPLE_STORES] = instant - draft->fixed->timeline.start;
    sr_draft_insert(draft, draft->count, sample);
}

static void append_visit(struct sr_draft *draft, uint64_t number) {
    const struct sr_instants *instants = &draft->fixed->instants;
    const struct sr_visit *visit = &instants->visits.items[number % instants->visits.count];
    uint64_t starts = (uint64_t)visit->starts.last - visit->starts.first + 1;
    uint64_t offset = sr_random_below(&draft->random, starts);
    if (visit->warm_at != SR_FOREVER) {
        append_sample_at(draft, visit->warm_at);
        draft->fixed->log->covered[visit->kind] = true;
        /* The middle is where the new object is surely in use, so that is tried first. */
        offset = number < instants->visits.count ? starts / 2 : offset;
    }
    append_sample_at(draft, visit->starts.first + (sr_instant)offset);
}

static size_t insert_sample(struct sr_draft *draft) {
    if (draft->fixed != NULL) {
        /* The early visits are to the rare kinds. */
        append_visit(draft, pick_distance(draft, draft->fixed->instants.visits.count) - 1);
        return draft->count - 1;
    }
    size_t at = sr_draft_place(draft, 1, draft->count);
    struct sr_step sample = sr_step_of(SR_OP_SAMPLE);
    if (sr_one_in(&draft->random, 3))
        sample.operands[SR_SAMPLE_STORES] = sr_draft_stores(draft, at);
    sr_draft_insert(draft, at, sample);
    return SR_MIN(at, draft->count - 1);
}

size_t sr_draft_pick_sample(struct sr_draft *draft) {
    size_t at = sr_draft_next_sample(draft, sr_draft_pick_step(draft));
    if (at == draft->count)
        at = sr_draft_next_sample(draft, 0);
    return at == draft->count || sr_one_in(&draft->random, 4) ? insert_sample(draft) : at;
}

/* Warms the caches, and then changes the target. */
void sr_change_add_sample(struct sr_draft *draft) {
    size_t at = insert_sample(draft);
    if (draft->fixed == NULL && (at + 1 == draft->count || sr_one_in(&draft->random, 2)))
        sr_sequence_add_steps(draft, at + 1, 1 + sr_draft_pick_length(draft));
}

/* With its advances, or alone. */
static void shift_sample(struct sr_draft *draft, size_t sample) {
    uint64_t distance = pick_distance(draft, NEAR_STORES);
    bool back = sr_one_in(&draft->random, 2);
    size_t end =
        sr_one_in(&draft->random, 2) ? sample + 1 : sr_draft_next_sample(draft, sample + 1);
    for (size_t i = sample; i < end; i++) {
        uint64_t *stores = stores_at(draft, i);
        if (stores != NULL)
            *stores = back ? *stores - SR_MIN(*stores, distance) : *stores + distance;
    }
}

void sr_change_sample_amid_step(struct sr_draft *draft) {
    size_t at = sr_draft_pick_sample(draft);
    if (draft->fixed != NULL) {
        shift_sample(draft, at);
        return;
    }
    if (at + 1 == draft->count)
        sr_sequence_add_steps(draft, at + 1, 1);
    if (sr_draft_op(draft, at) == SR_OP_SAMPLE)
        draft->steps[at].step.operands[SR_SAMPLE_STORES] = sr_draft_stores(draft, at);
}

/* One more still sample costs far less than one more run, so several walk through a step. */
void sr_change_sample_through_step(struct sr_draft *draft) {
    size_t samples = sr_one_in(&draft->random, 3) ? 24 : 8;
    size_t at = sr_draft_pick_step(draft);
    while (at < draft->count && is_schedule_at(draft, at))
        at++;
    struct sr_step sample = sr_step_of(SR_OP_SAMPLE);
    uint64_t stores = sr_draft_stores(draft, at);
    for (size_t i = 0; i < samples && i < stores; i++) {
        sample.operands[SR_SAMPLE_STORES] = stores - i;
        sr_draft_insert(draft, at, sample);
    }
}

void sr_draft_insert_cue(struct sr_draft *draft, size_t sample, size_t at, enum sr_op op) {
    struct sr_step cue = sr_step_of(op);
    bool crosses_chunks = draft->large_frames && !sr_one_in(&draft->random, 3);
    at = SR_MIN(at, draft->count);
    sr_draft_aim_read(draft, sample, crosses_chunks ? SR_KIND_CHUNK : SR_KIND_NONE, &cue);
    if (crosses_chunks && sr_one_in(&draft->random, 2))
        cue.operands[SR_ADVANCE_READ] = 2;
    else if (op == SR_OP_ADVANCE && sr_one_in(&draft->random, 4))
        cue.operands[SR_ADVANCE_STORES] = sr_draft_stores(draft, at);
    sr_draft_insert(draft, at, cue);
}

static void remove_cues(struct sr_draft *draft, size_t sample) {
    for (size_t i = sr_draft_next_sample(draft, sample + 1) - 1; i > sample; i--)
        if (is_schedule_at(draft, i))
            sr_draft_remove(draft, i);
}

void sr_draft_remove_sample(struct sr_draft *draft, size_t sample) {
    remove_cues(draft, sample);
    sr_draft_remove(draft, sample);
}

/* Aims an advance at a read of what it changes, and often tears that read beside one of its stores.
 * A copy of an object starts at the object, and one of a whole chunk on a page. */
static void aim_at_store(struct sr_draft *draft, size_t sample, uint64_t from,
                         struct sr_step *cue) {
    const struct sr_timeline *timeline = &draft->fixed->timeline;
    uint64_t passed = cue->operands[SR_ADVANCE_STORES] - from;
    uint64_t at = timeline->start + from + sr_random_below(&draft->random, passed);
    const struct sr_event *store = &timeline->events.items[SR_MIN(at, timeline->events.count - 1)];
    enum sr_kind kind = sr_fields[store->field].kind;
    bool in_chunk = kind == SR_KIND_FRAME && sr_one_in(&draft->random, 2);
    sr_draft_aim_read(draft, sample, in_chunk ? SR_KIND_CHUNK : kind, cue);
    uint64_t after = sr_one_in(&draft->random, 2) ? sizeof(uint64_t) : 0;
    if (in_chunk)
        cue->operands[SR_ADVANCE_BYTE] = (store->address + after) % SR_PAGE;
    else if (kind != SR_KIND_NONE && sr_one_in(&draft->random, 2))
        cue->operands[SR_ADVANCE_BYTE] = (uint32_t)(timeline->layout.at[store->field] + after);
}

/* Mostly a short way on from the sample's last instant. */
static void append_advance(struct sr_draft *draft, size_t sample) {
    struct sr_step cue = sr_step_of(SR_OP_ADVANCE);
    size_t end = sr_draft_next_sample(draft, sample + 1);
    for (size_t i = sample; i < end; i++)
        if (stores_at(draft, i) != NULL)
            cue.operands[SR_ADVANCE_STORES] = *stores_at(draft, i);
    uint64_t from = cue.operands[SR_ADVANCE_STORES];
    cue.operands[SR_ADVANCE_STORES] +=
        pick_distance(draft, sr_one_in(&draft->random, 2) ? NEAR_STORES : SR_SAMPLE_SPAN);
    if (sr_one_in(&draft->random, 2))
        aim_at_store(draft, sample, from, &cue);
    else
        sr_draft_aim_read(draft, sample, SR_KIND_NONE, &cue);
    sr_draft_insert(draft, end, cue);
}

/* Contracts are strictest for few advances, so a new one mostly replaces the sample's cues. */
void sr_change_add_advance(struct sr_draft *draft) {
    size_t sample = sr_draft_pick_sample(draft);
    if (!sr_one_in(&draft->random, 4))
        remove_cues(draft, sample);
    size_t end = sr_draft_next_sample(draft, sample + 1);
    if (draft->fixed != NULL) {
        append_advance(draft, sample);
    } else if (end == sample + 1 || sr_one_in(&draft->random, 3)) {
        size_t after = sr_sequence_add_steps(draft, sample + 1, sr_draft_pick_length(draft));
        sr_draft_insert_cue(draft, sample, after, SR_OP_ADVANCE);
    } else {
        sr_draft_insert_cue(draft, sample, sr_draft_place(draft, sample + 2, end), SR_OP_ADVANCE);
    }
}

enum sr_op sr_draft_pick_failure(struct sr_draft *draft) {
    static const enum sr_op failures[] = {SR_OP_FAIL, SR_OP_CUT, SR_OP_CUT, SR_OP_KILL};
    return failures[sr_random_below(&draft->random, SR_COUNT_OF(failures))];
}

void sr_change_add_fault(struct sr_draft *draft) {
    size_t sample = sr_draft_pick_sample(draft);
    sr_draft_insert_cue(draft, sample, sample + 1, sr_draft_pick_failure(draft));
}

void sr_change_aim_cue_again(struct sr_draft *draft) {
    size_t sample = sr_draft_next_sample(draft, sr_draft_pick_step(draft));
    for (size_t i = sample + 1; i < draft->count && sr_draft_op(draft, i) != SR_OP_SAMPLE; i++) {
        if (is_schedule_at(draft, i)) {
            sr_draft_aim_read(draft, sample, SR_KIND_NONE, &draft->steps[i].step);
            return;
        }
    }
    sr_change_add_advance(draft);
}

void sr_change_warm_earlier(struct sr_draft *draft) {
    const uint64_t *stores = stores_at(draft, sr_draft_pick_sample(draft));
    if (stores != NULL && *stores > 0)
        append_sample_at(draft, draft->fixed->timeline.start +
                                    (sr_instant)(*stores - pick_distance(draft, *stores)));
}

void sr_change_visit_next(struct sr_draft *draft) {
    draft->count = 0;
    append_visit(draft, draft->fixed->log->next_visit++);
    if (draft->count == 1 && !sr_one_in(&draft->random, 4))
        append_advance(draft, 0);
}

void sr_draft_order_samples(struct sr_draft *draft) {
    struct sr_draft_step ordered[SR_FUZZ_STEPS];
    const struct sr_timeline *timeline = &draft->fixed->timeline;
    size_t count = 0;
    for (size_t first; (first = sr_draft_next_sample(draft, 0)) < draft->count;) {
        for (size_t i = first; i < draft->count; i = sr_draft_next_sample(draft, i + 1))
            first = *stores_at(draft, i) < *stores_at(draft, first) ? i : first;
        for (size_t end = sr_draft_next_sample(draft, first + 1); end > first; end--) {
            ordered[count++] = draft->steps[first];
            sr_draft_remove(draft, first);
        }
    }
    memcpy(draft->steps, ordered, (draft->count = count) * sizeof *ordered);
    uint64_t now = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t *stores = stores_at(draft, i);
        if (stores != NULL)
            now = *stores =
                SR_MIN(SR_MAX(*stores, now), sr_timeline_end(timeline) - timeline->start);
    }
}
