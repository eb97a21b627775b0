#include "report/suspects.h"

#include "report/experiment.h"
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
};

/* Bound the work on a long timeline. Stores further back than this are not considered. */
enum { MOST_EVENTS = 100000, WIDEST_STORE = 512, MOST_WITNESSES = 4096, MOST_SUSPECTS = 128 };

struct candidate {
    const struct sr_moment *read; /* that saw the old value, or null */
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
    struct sr_period operations; /* the last sample's window, widened */
    size_t last_sample_start;    /* in the moments */
    struct sr_read_index read_index;
    SR_ARRAY(struct candidate) candidates;
};

static void take_in_operations(struct sr_period *period, struct sr_period window,
                               const struct sr_period *operations, size_t count) {
    for (const struct sr_period *each = operations; each < operations + count; each++) {
        if (each->first < window.first && window.first < each->last)
            period->first = SR_MIN(period->first, each->first);
        if (each->first < window.last && window.last < each->last)
            period->last = SR_MAX(period->last, each->last);
    }
}

/* The window, with the whole of any operation that it begins or ends in. */
static struct sr_period widen_window(const struct sr_timeline *timeline, struct sr_period window) {
    const struct sr_truth *truth = &timeline->truth;
    struct sr_period period = window;
    if (truth->list_operations.count > 0)
        take_in_operations(&period, window, truth->list_operations.items,
                           truth->list_operations.count);
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        if (strand->operations.count > 0)
            take_in_operations(&period, window, strand->operations.items, strand->operations.count);
    }
    period.last = SR_MIN(period.last, sr_timeline_end(timeline));
    return period;
}

/* A byte weighs what it was when it was read. */
static unsigned weigh(struct blame_search *search, sr_instant instant, uint64_t address) {
    const struct sr_timeline *timeline = search->view->timeline;
    const struct sr_object *object =
        sr_object_lookup_find(&search->view->lookup, timeline, address, instant);
    if (object == NULL || object->life.last < instant)
        return 0;
    enum sr_field field = sr_field_at(&timeline->layout, object->kind, address - object->address);
    if (field != SR_NO_FIELD)
        return sr_field_notes(&timeline->layout, field).weight;
    if (sr_is_in_list_head(&timeline->layout, object->kind, address - object->address))
        return sr_field_notes(&timeline->layout, SR_NODE_NEXT).weight;
    bool contents =
        address - object->address >= sr_contents_offset(&timeline->layout, object->kind);
    return contents ? WEIGHT_OF_CONTENTS - (object->kind == SR_KIND_LINETABLE) : 0;
}

static uint64_t recall_word(const struct blame_search *search, uint64_t address) {
    uint64_t word = 0;
    for (size_t i = 0; i < sizeof word; i++)
        sr_read_index_find(&search->read_index, address - address % sizeof word + i,
                           (uint8_t *)&word + i);
    return word;
}

/* The view stands just before the event, and passes it. */
static void consider_event(struct blame_search *search, uint32_t index) {
    const struct sr_event *event = &search->view->timeline->events.items[index];
    struct sr_memory *memory = search->view->memory;
    struct sr_period window = search->outcome->circumstances.window;
    uint8_t before[WIDEST_STORE], after[WIDEST_STORE];
    bool is_store = event->kind == SR_EVENT_STORE || event->kind == SR_EVENT_ADD;
    size_t size = is_store ? SR_MIN(event->size, sizeof after) : 0;
    size = sr_memory_read(memory, event->address, before, size);
    sr_memory_advance(memory, index + 1);
    size = sr_memory_read(memory, event->address, after, size);
    for (size_t i = 0; i < size; i++) {
        uint64_t address = event->address + i;
        uint8_t seen = 0;
        const struct sr_moment *read = sr_read_index_find(&search->read_index, address, &seen);
        if (read != NULL && seen == after[i])
            read = NULL;
        if (read == NULL &&
            (before[i] == after[i] || index < search->operations.first || index >= window.last))
            continue;
        unsigned weight = weigh(search, read != NULL ? read->period.first : index + 1, address);
        if (weight == 0 && read == NULL)
            weight = weigh(search, window.first, address);
        if (weight > 0)
            *SR_PUSH(search->candidates) = (struct candidate){
                read, index, address, seen, weight, recall_word(search, address)};
        i += (~address) % sizeof(uint32_t); /* one candidate for each narrow field is enough */
    }
}

static void consider_events_until(struct blame_search *search, sr_instant end) {
    struct sr_memory *memory = search->view->memory;
    if (search->operations.last > MOST_EVENTS)
        sr_memory_advance(memory, SR_MIN(end, search->operations.last - MOST_EVENTS));
    for (sr_instant i = sr_memory_instant(memory); i < end; i++)
        consider_event(search, i);
}

/* Whether the first wrong frame of the answer bears this code's name. */
static bool is_named_in_answer(const struct blame_search *search, uint32_t code) {
    const struct sr_answer *answer = &search->outcome->answer;
    const struct sr_truth *truth = &search->view->timeline->truth;
    const struct sr_answer_frame *frame = sr_judged_frame(answer, search->judgement);
    if (code == SR_NO_INDEX || frame == NULL)
        return false;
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

/* 0 rules the candidate out. The view stands at the end of `operations`. */
static unsigned score(struct blame_search *search, const struct candidate *candidate,
                      bool *is_named) {
    const struct sr_timeline *timeline = search->view->timeline;
    const struct sr_event *event = &timeline->events.items[candidate->event];
    const struct sr_object *object = sr_object_lookup_find(
        &search->view->lookup, timeline, candidate->address, candidate->read->period.first);
    struct sr_period window = search->outcome->circumstances.window;
    uint64_t now = 0;
    uint8_t seen = 0;
    bool lasts =
        !sr_target_view_peek(search->view, candidate->address, 1, &now) || now != candidate->seen;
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
    *is_named = dead_name;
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

static int compare_suspects(const void *left, const void *right) {
    const struct sr_suspect *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    /* Among equals: the latest read, and the first store to outdate it. */
    if (a->blame.read != b->blame.read)
        return a->blame.read > b->blame.read ? -1 : 1;
    if (a->blame.event != b->blame.event)
        return a->blame.event < b->blame.event ? -1 : 1;
    return (a->blame.address > b->blame.address) - (a->blame.address < b->blame.address);
}

static bool saw_byte(const struct sr_moment *read, uint64_t address) {
    return read->access != NULL && !read->access->write &&
           address - (read->access->address + read->from_byte) < read->to_byte - read->from_byte;
}

/* An unwinder that reads twice to compare used what it saw the first time. */
static const struct sr_moment *find_first_look(const struct sr_moment *read, uint64_t address) {
    const struct sr_moment *first = read;
    for (; read->kind == SR_MOMENT_ACCESS; read--)
        if (saw_byte(read, address))
            first = read;
    return first;
}

static const struct sr_moment *find_witness(const struct blame_search *search,
                                            const struct sr_moments *moments,
                                            const struct candidate *candidate) {
    const struct sr_moment *witness = NULL;
    if (candidate->event < search->operations.first)
        return NULL;
    size_t end = SR_MIN(moments->list.count, search->last_sample_start + MOST_WITNESSES);
    for (size_t i = end; i-- > search->last_sample_start &&
                         moments->list.items[i].period.last > candidate->event;) {
        const struct sr_moment *read = &moments->list.items[i];
        if (saw_byte(read, candidate->address))
            witness = read;
    }
    return witness;
}

static void add_suspect(struct sr_suspects *suspects, struct blame_search *search,
                        const struct sr_moments *moments, const struct candidate *candidate) {
    const struct sr_outcome *outcome = search->outcome;
    struct sr_suspect suspect = {
        {SR_BLAME_OUTDATED, candidate->read, candidate->event, candidate->address, .proven = false},
        .witness = find_witness(search, moments, candidate)};
    if (candidate->read != NULL)
        suspect.score = score(search, candidate, &suspect.is_named);
    if (suspect.witness != NULL &&
        (suspect.score == 0 || candidate->read->sample != outcome->samples)) {
        suspect.blame.kind = SR_BLAME_SEEN;
        suspect.blame.read = suspect.witness;
        suspect.score = candidate->weight + SCORE_SAME_SAMPLE;
    } else if (suspect.score == 0) {
        return;
    } else if (candidate->read->sample != outcome->samples) {
        suspect.blame.kind = SR_BLAME_CACHED;
    } else if (candidate->event >= outcome->circumstances.window.last) {
        suspect.blame.kind = SR_BLAME_EARLY;
    }
    *SR_PUSH(suspects->list) = suspect;
}

/* Keeps the best for each value, and finds where each lies. */
static void place_suspects(struct sr_suspects *suspects, struct sr_target_view *view) {
    size_t kept = 0;
    for (size_t i = 0; i < suspects->list.count && kept < MOST_SUSPECTS; i++) {
        struct sr_suspect suspect = suspects->list.items[i];
        bool repeats = false;
        for (size_t j = 0; j < kept; j++) {
            const struct sr_suspect *other = &suspects->list.items[j];
            repeats |= other->blame.kind == suspect.blame.kind &&
                       suspect.blame.address - other->value.address < other->value.size;
        }
        if (repeats)
            continue;
        suspect.blame.read = find_first_look(suspect.blame.read, suspect.blame.address);
        sr_memory_restart(view->memory, view->timeline, suspect.blame.read->period.last);
        const struct sr_object *object = sr_target_view_object_at(view, suspect.blame.address);
        suspect.value = sr_range_of_value(view, suspect.blame.address);
        if (suspect.value.size == 0)
            continue;
        suspect.object = (struct sr_range){object->address, object->size};
        suspects->list.items[kept++] = suspect;
    }
    suspects->list.count = kept;
}

void sr_suspects_find(struct sr_suspects *suspects, struct sr_target_view *view,
                      const struct sr_moments *moments, const struct sr_judgement *judgement) {
    const struct sr_outcome *outcome = view->source->outcome;
    struct blame_search search = {.view = view, .outcome = outcome, .judgement = judgement};
    search.operations = widen_window(view->timeline, outcome->circumstances.window);
    suspects->operation_end = search.operations.last;
    sr_target_view_rewind(view);
    for (size_t i = 0; i < moments->list.count; i++) {
        const struct sr_moment *moment = &moments->list.items[i];
        consider_events_until(&search, moment->period.last);
        sr_target_view_pass(view, moment);
        if (moment->kind == SR_MOMENT_SAMPLE)
            search.last_sample_start = i;
        if (moment->access != NULL && !moment->access->write)
            sr_read_index_add(&search.read_index, view, moment);
    }
    consider_events_until(&search, search.operations.last);
    for (size_t i = 0; i < search.candidates.count; i++)
        add_suspect(suspects, &search, moments, &search.candidates.items[i]);
    if (suspects->list.count > 0)
        qsort(suspects->list.items, suspects->list.count, sizeof(struct sr_suspect),
              compare_suspects);
    place_suspects(suspects, view);
    sr_read_index_release(&search.read_index);
    SR_RELEASE(search.candidates);
}
