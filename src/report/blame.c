/* Every store that changes a byte which a read saw makes a candidate. The best one wins. */
#include "report/blame.h"

#include "report/fields.h"
#include "report/read_index.h"

/* Added to a field's weight. */
enum {
    SCORE_SAME_SAMPLE = 8,  /* outweighs any field: a race is the simplest explanation */
    SCORE_DEAD_NAME = 16,   /* outweighs that: the answer names the very code that was replaced */
    SCORE_DEAD_CODE = 4,    /* the code object says that more plainly than its tables do */
    SCORE_WRONG_FRAME = 3,  /* the bytes belong to the first wrong frame, or pointed to it */
    SCORE_LAST_WORK = 3,    /* they pointed to the kind of thing that it hung reading */
    SCORE_SAME_STRAND = 2,  /* the store is by the strand that was misjudged */
    SCORE_LASTS = 3,        /* the old value does not come back */
    SCORE_NOT_REREAD = 1,   /* the unwinder never learns the new value */
    WEIGHT_OF_CONTENTS = 5, /* a string's text or a table's entries */
    WEIGHT_OF_UNMAP = 3,
};

/* Bound the work on a long timeline. Stores further back than this are not considered. */
enum { MOST_EVENTS = 100000, WIDEST_STORE = 512 };

struct candidate {
    const struct sr_moment *read;
    uint32_t event;
    uint64_t address;
    uint8_t seen;
    unsigned weight;
    uint64_t seen_word; /* the aligned word around it */
};

struct blame_search {
    struct sr_target_view *view;
    const struct sr_outcome *outcome;
    const struct sr_judgement *judgement;
    sr_instant operation_end; /* the end of whatever the target was doing when the sample ended */
    struct sr_read_index read_index;
    SR_ARRAY(struct candidate) candidates;
};

static sr_instant end_of_operation(const struct sr_period *operations, size_t count,
                                   sr_instant instant) {
    for (size_t i = 0; i < count; i++)
        if (operations[i].first < instant && instant < operations[i].last)
            return operations[i].last;
    return instant;
}

static sr_instant find_operation_end(const struct sr_timeline *timeline, sr_instant end) {
    const struct sr_truth *truth = &timeline->truth;
    sr_instant operation_end =
        end_of_operation(truth->list_operations.items, truth->list_operations.count, end);
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        sr_instant own = end_of_operation(strand->operations.items, strand->operations.count, end);
        operation_end = SR_MAX(operation_end, own);
    }
    return SR_MIN(operation_end, sr_timeline_end(timeline));
}

/* A byte weighs what it was when it was read. */
static unsigned weigh(struct blame_search *search, const struct sr_moment *read, uint64_t address) {
    const struct sr_timeline *timeline = search->view->timeline;
    const struct sr_object *object =
        sr_object_lookup_find(&search->view->lookup, timeline, address, read->period.first);
    if (object == NULL || object->life.last < read->period.first)
        return 0;
    enum sr_field field = sr_field_at(&timeline->layout, object->kind, address - object->address);
    if (field != SR_NO_FIELD)
        return sr_field_notes(&timeline->layout, field).weight;
    if (sr_is_in_list_head(&timeline->layout, object->kind, address - object->address))
        return sr_field_notes(&timeline->layout, SR_NODE_NEXT).weight;
    enum sr_field data = object->kind == SR_KIND_STRING ? SR_STRING_ASCII_DATA : SR_LINETABLE_DATA;
    bool contents = (object->kind == SR_KIND_STRING || object->kind == SR_KIND_LINETABLE) &&
                    address - object->address >= (uint64_t)timeline->layout.at[data];
    return contents ? WEIGHT_OF_CONTENTS - (object->kind == SR_KIND_LINETABLE) : 0;
}

static uint64_t recall_word(const struct blame_search *search, uint64_t address) {
    uint64_t word = 0;
    for (size_t i = 0; i < sizeof word; i++)
        sr_read_index_find(&search->read_index, address - address % sizeof word + i,
                           (uint8_t *)&word + i);
    return word;
}

/* The view stands just after the event. */
static void consider_event(struct blame_search *search, uint32_t index) {
    const struct sr_event *event = &search->view->timeline->events.items[index];
    uint8_t seen = 0;
    if (event->kind == SR_EVENT_UNMAP) {
        const struct sr_moment *read =
            sr_read_index_find(&search->read_index, event->address, &seen);
        if (read != NULL)
            *SR_PUSH(search->candidates) =
                (struct candidate){read, index, event->address, seen, WEIGHT_OF_UNMAP, 0};
    }
    if (event->kind != SR_EVENT_STORE && event->kind != SR_EVENT_ADD)
        return;
    uint8_t bytes[WIDEST_STORE];
    size_t size = sr_memory_read(search->view->memory, event->address, bytes,
                                 SR_MIN(event->size, sizeof bytes));
    for (size_t i = 0; i < size; i++) {
        uint64_t address = event->address + i;
        const struct sr_moment *read = sr_read_index_find(&search->read_index, address, &seen);
        if (read == NULL || seen == bytes[i])
            continue;
        unsigned weight = weigh(search, read, address);
        if (weight > 0)
            *SR_PUSH(search->candidates) = (struct candidate){
                read, index, address, seen, weight, recall_word(search, address)};
        i += (~address) % sizeof(uint32_t); /* one candidate for each narrow field is enough */
    }
}

static void consider_events_until(struct blame_search *search, sr_instant end) {
    struct sr_memory *memory = search->view->memory;
    if (search->operation_end > MOST_EVENTS)
        sr_memory_advance(memory, SR_MIN(end, search->operation_end - MOST_EVENTS));
    for (sr_instant i = sr_memory_instant(memory); i < end; i++) {
        sr_memory_advance(memory, i + 1);
        consider_event(search, i);
    }
}

/* Whether the first wrong frame of the answer bears this code's name. */
static bool is_named_in_answer(const struct blame_search *search, uint32_t code) {
    const struct sr_answer *answer = &search->outcome->answer;
    const struct sr_judgement *judgement = search->judgement;
    const struct sr_truth *truth = &search->view->timeline->truth;
    if (code == SR_NO_INDEX || judgement->stack >= answer->stack_count ||
        judgement->frame >= answer->stacks[judgement->stack].frame_count)
        return false;
    const struct sr_answer_frame *frame =
        &answer->frames[answer->stacks[judgement->stack].first_frame + judgement->frame];
    struct sr_slice name = sr_answer_slice(answer, frame->name);
    return sr_slice_equal(name, sr_truth_text(truth, truth->codes.items[code].qualname)) ||
           sr_slice_equal(name, sr_truth_text(truth, truth->codes.items[code].name));
}

static bool hung_reading(const struct blame_search *search, enum sr_kind kind) {
    enum { LAST_READS = 4 }; /* one turn of a loop */
    const struct sr_outcome *outcome = search->outcome;
    for (uint32_t i = 1; i <= SR_MIN(outcome->trace_count, LAST_READS); i++)
        if (outcome->trace[outcome->trace_count - i].kind == kind)
            return search->judgement->verdict == SR_HANG;
    return false;
}

/* 0 rules the candidate out. The view stands at `operation_end`. */
static unsigned score(struct blame_search *search, const struct candidate *candidate) {
    const struct sr_timeline *timeline = search->view->timeline;
    const struct sr_event *event = &timeline->events.items[candidate->event];
    const struct sr_object *object = sr_object_lookup_find(
        &search->view->lookup, timeline, candidate->address, candidate->read->period.first);
    struct sr_period window = search->outcome->circumstances.window;
    uint64_t now = 0;
    uint8_t seen = 0;
    bool lasts = event->kind == SR_EVENT_UNMAP ||
                 !sr_target_view_peek(search->view, candidate->address, 1, &now) ||
                 now != candidate->seen;
    bool reread =
        sr_read_index_find(&search->read_index, candidate->address, &seen) != candidate->read;
    bool named = object != NULL && is_named_in_answer(search, object->code);
    const struct sr_object *pointee = sr_object_lookup_find(
        &search->view->lookup, timeline, candidate->seen_word, candidate->read->period.first);
    bool echoed = named || (pointee != NULL && pointee->kind == SR_KIND_FRAME &&
                            is_named_in_answer(search, pointee->code));
    bool dead_name = named && search->judgement->verdict == SR_STALE &&
                     timeline->truth.codes.items[object->code].life.last < window.first &&
                     object->kind != SR_KIND_FRAME;
    bool same_sample = candidate->read->sample == search->outcome->samples;
    bool in_time = candidate->event < window.last;
    if (!same_sample && !dead_name && ((reread && !echoed) || !lasts || !in_time))
        return 0;
    /* Any operation moves some counter or bound, so a late store to one proves nothing. */
    if (!in_time && candidate->weight <= 1)
        return 0;
    return candidate->weight +
           (pointee != NULL && hung_reading(search, pointee->kind) ? SCORE_LAST_WORK : 0) +
           (dead_name && object->kind == SR_KIND_CODE ? SCORE_DEAD_CODE : 0) +
           (same_sample && in_time ? SCORE_SAME_SAMPLE : 0) + (dead_name ? SCORE_DEAD_NAME : 0) +
           (echoed ? SCORE_WRONG_FRAME : 0) +
           (event->strand == search->judgement->strand ? SCORE_SAME_STRAND : 0) +
           (lasts ? SCORE_LASTS : 0) + (reread ? 0 : SCORE_NOT_REREAD);
}

static struct sr_blame find_outdated_read(struct blame_search *search,
                                          const struct sr_moments *moments) {
    sr_target_view_rewind(search->view);
    for (size_t i = 0; i < moments->list.count; i++) {
        const struct sr_moment *moment = &moments->list.items[i];
        consider_events_until(search, moment->period.last);
        sr_target_view_pass(search->view, moment);
        if (moment->access != NULL && !moment->access->write)
            sr_read_index_add(&search->read_index, search->view, moment);
    }
    consider_events_until(search, search->operation_end);

    struct sr_blame blame = {.event = SR_NO_INDEX};
    unsigned best = 0;
    for (size_t i = 0; i < search->candidates.count; i++) {
        const struct candidate *candidate = &search->candidates.items[i];
        unsigned points = score(search, candidate);
        /* Among equals: the latest read, and the first store to outdate it. */
        if (points == 0 || points < best || (points == best && candidate->read <= blame.read))
            continue;
        best = points;
        blame = (struct sr_blame){SR_BLAME_OUTDATED, candidate->read, candidate->event,
                                  candidate->address};
        if (candidate->read->sample != search->outcome->samples)
            blame.kind = SR_BLAME_CACHED;
        else if (candidate->event >= search->outcome->circumstances.window.last)
            blame.kind = SR_BLAME_EARLY;
    }
    return blame;
}

static bool covers(const struct sr_moment *read, const struct sr_event *event) {
    uint64_t first = read->access->address + read->from_byte;
    uint64_t end = read->access->address + read->to_byte;
    return event->address < end && first < event->address + event->size;
}

/* The corruption that was read last is the one that the unwinder was working on. */
static struct sr_blame find_poked_read(const struct sr_timeline *timeline,
                                       const struct sr_moments *moments) {
    struct sr_blame blame = {.event = SR_NO_INDEX};
    SR_ARRAY(uint32_t) pokes = {0};
    for (size_t i = 0; i < moments->list.count; i++) {
        const struct sr_moment *moment = &moments->list.items[i];
        if (moment->step != NULL && sr_ops[moment->step->op].role == SR_ROLE_CORRUPTION)
            *SR_PUSH(pokes) = moment->period.first;
        for (size_t j = 0; moment->access != NULL && j < pokes.count; j++) {
            const struct sr_event *event = &timeline->events.items[pokes.items[j]];
            bool repeats = blame.read != NULL && blame.read->sample == moment->sample &&
                           blame.event == pokes.items[j] &&
                           blame.read->access->address == moment->access->address &&
                           blame.read->access->length == moment->access->length;
            if (!moment->access->write && !repeats && covers(moment, event))
                blame = (struct sr_blame){SR_BLAME_POKED, moment, pokes.items[j], event->address};
        }
    }
    SR_RELEASE(pokes);
    return blame;
}

/* The last sample's first faulted access, or failing that its last short one. Some profilers read
 * through a null pointer in every sample, so that shows nothing. */
static const struct sr_moment *find_fault(const struct sr_moments *moments, uint32_t sample) {
    const struct sr_moment *found = NULL;
    for (size_t i = 0; i < moments->list.count; i++) {
        const struct sr_moment *moment = &moments->list.items[i];
        if (moment->access == NULL || moment->sample != sample)
            continue;
        if (moment->access->faulted)
            return moment;
        if (moment->access->copied < moment->access->length && moment->access->address >= SR_PAGE)
            found = moment;
    }
    return found;
}

/* The last read about the first wrong frame's true code, or simply the last. */
static const struct sr_moment *find_last_read(const struct blame_search *search,
                                              const struct sr_moments *moments) {
    const struct sr_timeline *timeline = search->view->timeline;
    const struct sr_true_frame *frames = timeline->truth.frames.items;
    uint32_t frame =
        search->judgement->frame == SR_NO_INDEX ? SR_NO_INDEX : search->judgement->true_leaf;
    for (uint32_t i = 0; frame != SR_NO_INDEX && i < search->judgement->frame; i++)
        frame = frames[frame].caller;
    uint32_t code = frame == SR_NO_INDEX ? SR_NO_INDEX : frames[frame].code;
    bool wrong_text = search->judgement->verdict == SR_GARBLED && !is_named_in_answer(search, code);
    const struct sr_moment *last = NULL;
    const struct sr_moment *related = NULL;
    for (size_t i = 0; i < moments->list.count; i++) {
        const struct sr_access *access = moments->list.items[i].access;
        if (access == NULL || access->write)
            continue;
        last = &moments->list.items[i];
        if (code != SR_NO_INDEX && access->object != SR_NO_INDEX &&
            timeline->objects.items[access->object].code == code &&
            (!wrong_text || access->kind == SR_KIND_STRING))
            related = last;
    }
    return related != NULL ? related : last;
}

struct sr_blame sr_blame_find(struct sr_target_view *view, const struct sr_moments *moments,
                              const struct sr_judgement *judgement) {
    const struct sr_outcome *outcome = view->source->outcome;
    if (sr_outcome_lost_last_sample(outcome))
        return (struct sr_blame){.event = SR_NO_INDEX};
    struct sr_blame blame = find_poked_read(view->timeline, moments);
    if (blame.read != NULL)
        return blame;
    struct blame_search search = {.view = view, .outcome = outcome, .judgement = judgement};
    search.operation_end = find_operation_end(view->timeline, outcome->circumstances.window.last);
    blame = find_outdated_read(&search, moments);
    sr_read_index_release(&search.read_index);
    SR_RELEASE(search.candidates);

    const struct sr_moment *fault = find_fault(moments, outcome->samples);
    if (fault != NULL && (fault->access->faulted || blame.read == NULL))
        return (struct sr_blame){SR_BLAME_FAULT, fault, SR_NO_INDEX, 0};
    if (blame.read == NULL && (blame.read = find_last_read(&search, moments)) != NULL)
        blame.kind = SR_BLAME_MISREAD;
    return blame;
}
