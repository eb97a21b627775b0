#include "search/mutate/features.h"

#include <string.h>

#include "base/random.h"

enum family {
    ACTIVITY_ON_BUILD,
    ACTIVITIES_IN_A_ROW,
    ACTIVITY_BETWEEN_SAMPLES,
    SAMPLE_AMID_STORES,
    STRAY_STORE,
    ACTIVITY_UNDER_READ,
    ADVANCE_PLACE,
    READ_STATE,
    READ_LENGTH,
    ADDRESS_REUSED,
    SIZE_CHANGED,
    VERDICT,
    DEPTH,
    BREADTH,
    COPY_OUTLIVES_OBJECT,
    RANGE_REUSED,
    READS_IN_A_ROW,
    READ_COUNT,
    ANSWER_SHAPE,
    REMARK,
};

/* Reuse is noticed among about this many addresses, in this many of the first accesses. */
enum { SEEN_SLOTS = 128, WATCHED_ACCESSES = 1024 };

struct seen {
    uint64_t address;
    uint32_t object, sample;
};

/* The latest long reads of objects that die. Something else can come to lie anywhere in those. */
enum { LONG_READ = 1024, DYING_READS = 8 };

struct dying_reads {
    const struct sr_access *reads[DYING_READS];
    size_t count;
};

struct notes {
    uint8_t *counters;
    const struct sr_timeline *timeline;
    const struct sr_segments *segments;
    unsigned build;
};

static void note(const struct notes *notes, enum family family, uint64_t a, uint64_t b,
                 uint64_t c) {
    notes->counters[sr_mix(family | b << 8 | c << 20 | a << 32) % SR_FEATURE_COUNTERS] = 1;
}

static unsigned magnitude(uint64_t value) {
    return value == 0 ? 0 : 64 - (unsigned)__builtin_clzll(value);
}

/* Few enough activities to be paired with one another and with reads. */
static uint32_t outline_of(const struct sr_segment *segment) {
    static const uint32_t telling_first[] = {
        SR_DOES_INTERPRETER, SR_DOES_FREE_CODE, SR_DOES_MAKE_CODE, SR_DOES_END,       SR_DOES_START,
        SR_DOES_GREENLET,    SR_DOES_UNMAP,     SR_DOES_MAP,       SR_DOES_GENERATOR, SR_DOES_TASK,
    };
    uint32_t direction = segment->activity & (SR_DOES_CALL | SR_DOES_RETURN);
    for (size_t i = 0; i < SR_COUNT_OF(telling_first); i++)
        if (segment->activity & telling_first[i])
            return telling_first[i] | direction;
    return segment->activity & (SR_DOES_LINE | SR_DOES_NATIVE | direction);
}

/* A labelled store outside any operation builds or frees an object, or is a poke. */
static void note_stray_stores(const struct notes *notes, const struct sr_segment *segment,
                              sr_instant end) {
    for (sr_instant i = segment->first; i < end && !(segment->activity & SR_DOES_OPERATION); i++)
        note(notes, STRAY_STORE, notes->timeline->events.items[i].field, 0, 0);
}

static void note_segments(const struct notes *notes, const struct sr_schedule *schedule) {
    const struct sr_segment *list = notes->segments->list.items;
    size_t count = notes->segments->list.count, sample = sr_schedule_next_sample(schedule, 0);
    sr_instant first_sample =
        sample < schedule->cues.count ? schedule->cues.items[sample].instant : SR_FOREVER;
    uint32_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        sr_instant end = i + 1 < count ? list[i + 1].first : sr_timeline_end(notes->timeline);
        bool sampled = end > first_sample;
        if (notes->timeline->corrupt)
            note_stray_stores(notes, &list[i], end);
        if (list[i].activity == 0)
            continue;
        note(notes, sampled ? ACTIVITY_BETWEEN_SAMPLES : ACTIVITY_ON_BUILD, list[i].activity,
             notes->build, 0);
        if (sampled)
            note(notes, ACTIVITIES_IN_A_ROW, previous * 31 + outline_of(&list[i]), 0, 0);
        previous = outline_of(&list[i]);
    }
}

/* The target has moved, by a new sample or by an advance, to where this access saw it. */
static void note_move(const struct notes *notes, const struct sr_access *access) {
    sr_instant instant = access->served.last;
    size_t at = sr_segment_at(notes->segments, instant - 1);
    const struct sr_segment *segment = &notes->segments->list.items[at];
    bool between = at + 1 < notes->segments->list.count
                       ? segment[1].first == instant
                       : instant == sr_timeline_end(notes->timeline);
    if (access->nth > 1) {
        note(notes, ACTIVITY_UNDER_READ, outline_of(segment), access->kind, 0);
        note(notes, ADVANCE_PLACE, access->kind, SR_MIN(access->nth_of_kind, 4),
             (access->torn_at != 0) << 1 | between);
    } else if (!between) {
        enum sr_field field = notes->timeline->events.items[instant - 1].field;
        /* Most stores only fill an object that nothing points to yet. */
        bool is_link = sr_fields[field].kind <= SR_KIND_FRAME;
        note(notes, SAMPLE_AMID_STORES, outline_of(segment), is_link ? field : SR_NO_FIELD, 0);
    }
}

static uint32_t size_of(const struct sr_timeline *timeline, uint32_t object) {
    return object == SR_NO_INDEX ? 0 : timeline->objects.items[object].size;
}

static void note_object(const struct notes *notes, const struct sr_access *access,
                        struct seen seen[SEEN_SLOTS]) {
    const struct sr_timeline *timeline = notes->timeline;
    bool dead = access->object != SR_NO_INDEX &&
                timeline->objects.items[access->object].life.last < access->served.last;
    unsigned copied = (access->copied > 0) + (access->copied == access->length);
    note(notes, READ_STATE, access->kind, copied, dead << 2 | access->faulted << 1 | access->write);
    note(notes, READ_LENGTH, access->kind, magnitude(access->length) / 2, 0);

    struct seen *slot = &seen[sr_mix(access->address) % SEEN_SLOTS];
    if (slot->address == access->address && slot->object != access->object) {
        bool same_sample = slot->sample == access->sample;
        uint32_t before = size_of(timeline, slot->object), now = size_of(timeline, access->object);
        note(notes, ADDRESS_REUSED, access->kind, same_sample, notes->build);
        note(notes, SIZE_CHANGED, access->kind, same_sample, (now > before) - (now < before) + 1);
    }
    *slot = (struct seen){access->address, access->object, access->sample};
}

/* A kind, and whether the read was among the first of it in its sample. */
static unsigned place_of(const struct sr_access *access) {
    return access->kind << 3 | SR_MIN(access->nth_of_kind, 7);
}

static void note_ranges(const struct notes *notes, const struct sr_access *access,
                        struct dying_reads *dying) {
    const struct sr_object *objects = notes->timeline->objects.items;
    for (size_t i = 0; i < SR_MIN(dying->count, DYING_READS); i++) {
        const struct sr_access *old = dying->reads[i];
        if (access->address - old->address < old->copied &&
            objects[old->object].life.last < access->served.last)
            note(notes, RANGE_REUSED, place_of(old), access->kind, old->sample == access->sample);
    }
    if (access->copied >= LONG_READ && access->object != SR_NO_INDEX &&
        objects[access->object].life.last != SR_FOREVER) {
        dying->reads[dying->count++ % DYING_READS] = access;
        note(notes, COPY_OUTLIVES_OBJECT, place_of(access), notes->build, 0);
    }
}

static void note_accesses(const struct notes *notes, const struct sr_outcome *outcome) {
    struct seen seen[SEEN_SLOTS] = {{0}};
    struct dying_reads dying = {0};
    sr_instant instant = notes->timeline->start;
    for (size_t i = 0; i < SR_MIN(outcome->trace_count, WATCHED_ACCESSES); i++) {
        const struct sr_access *access = &outcome->trace[i];
        if (access->served.last > instant)
            note_move(notes, access);
        instant = access->served.last;
        note_object(notes, access, seen);
        note_ranges(notes, access, &dying);
    }
}

void sr_features_note(uint8_t counters[SR_FEATURE_COUNTERS], struct sr_execution *execution) {
    const struct sr_fixed_timeline *fixed = execution->settings.fixed;
    const struct sr_outcome *outcome = execution->outcome;
    const struct sr_layout *layout = &execution->subject.timeline.layout;
    struct notes notes = {.timeline = &execution->subject.timeline,
                          .segments =
                              fixed != NULL ? &fixed->instants.segments : &execution->segments};
    notes.counters = counters;
    notes.build = (layout->version >> 16 & 0xff) << 1 | layout->free_threaded;
    /* What a fixed timeline does is the same in every run. */
    if (fixed == NULL) {
        sr_segments_find(&execution->segments, notes.timeline);
        note_segments(&notes, &execution->subject.schedule);
    }
    note_accesses(&notes, outcome);
    for (unsigned verdict = 0; verdict < SR_VERDICT_COUNT; verdict++)
        if (outcome->verdicts[verdict] > 0)
            note(&notes, VERDICT, verdict, notes.build, 0);
    note(&notes, DEPTH, magnitude(outcome->deepest), 0, 0);
    note(&notes, BREADTH, magnitude(outcome->answer.stack_count), 0, 0);
    for (enum sr_kind kind = SR_KIND_INTERPRETER; kind < SR_KIND_COUNT; kind++)
        note(&notes, BREADTH, magnitude(notes.timeline->object_counts[kind]) / 2, kind, 0);
}

void sr_features_note_behaviour(uint8_t counters[SR_FEATURE_COUNTERS],
                                const struct sr_execution *execution) {
    const struct sr_outcome *outcome = execution->outcome;
    const struct sr_answer *answer = &outcome->answer;
    struct notes notes = {0};
    notes.counters = counters;
    for (size_t i = 1; i < SR_MIN(outcome->trace_count, WATCHED_ACCESSES); i++) {
        const struct sr_access *access = &outcome->trace[i], *before = access - 1;
        if (access->nth > 1)
            note(&notes, READS_IN_A_ROW, access->kind, before->kind,
                 before->copied < before->length);
        else
            note(&notes, READ_COUNT, magnitude(before->nth), before->kind,
                 before->copied < before->length);
    }
    for (uint32_t i = 0; i < answer->stack_count; i++)
        note(&notes, ANSWER_SHAPE, magnitude(answer->stacks[i].frame_count), answer->stacks[i].kind,
             answer->partial << 2 | answer->stacks[i].cut << 1 | answer->stacks[i].declined);
    /* Up to its first digit, since what follows is mostly an address. */
    note(&notes, REMARK,
         (uint32_t)sr_hash(0, answer->remark, strcspn(answer->remark, "0123456789")), 0, 0);
}
