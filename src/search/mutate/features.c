#include "search/mutate/features.h"

#include "base/random.h"

enum family {
    OP_ON_BUILD,
    OPS_IN_A_ROW,
    OP_BETWEEN_SAMPLES,
    SAMPLE_AMID_STORES,
    POKED_FIELD,
    OP_UNDER_READ,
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
};

/* Reuse is noticed among about this many addresses, in this many of the first accesses. */
enum { SEEN_SLOTS = 128, WATCHED_ACCESSES = 1024 };

struct seen {
    uint64_t address;
    uint32_t object, sample;
};

/* The latest long reads of objects that die. Something else can come to lie anywhere in those. */
enum { LONG_READ = 1024, DOOMED_READS = 8 };

struct doomed {
    const struct sr_access *reads[DOOMED_READS];
    size_t count;
};

struct notes {
    uint8_t *counters;
    const struct sr_execution *execution;
    unsigned build;
};

static void note(const struct notes *notes, enum family family, uint64_t a, uint64_t b,
                 uint64_t c) {
    notes->counters[sr_mix(family | a << 8 | b << 24 | c << 40) % SR_FEATURE_COUNTERS] = 1;
}

static unsigned magnitude(uint64_t value) {
    return value == 0 ? 0 : 64 - (unsigned)__builtin_clzll(value);
}

/* The operation with its first choice of manner, such as `via`. Names are all alike. */
static unsigned manner_of(const struct sr_step *step) {
    const struct sr_op_info *op = &sr_ops[step->op];
    for (size_t i = op->names_subject; op->operands[i].key != NULL; i++) {
        const struct sr_operand_info *operand = &op->operands[i];
        if (operand->word == NULL)
            continue;
        bool is_name = operand->max >= SR_FUNCTIONS;
        uint64_t choice = is_name ? step->operands[i] != operand->min : step->operands[i];
        return step->op << 4 | (unsigned)choice;
    }
    return step->op << 4;
}

static void note_steps(const struct notes *notes) {
    const struct sr_case *test_case = &notes->execution->test_case;
    unsigned previous = SR_OP_COUNT;
    bool sampled = false;
    for (size_t i = 0; i < test_case->steps.count; i++) {
        const struct sr_step *step = &test_case->steps.items[i];
        if (sr_model_skip_reason(notes->execution->model, i) != NULL)
            continue;
        sampled = sampled || step->op == SR_OP_SAMPLE;
        if (step->op == SR_OP_POKE)
            note(notes, POKED_FIELD, step->operands[SR_POKE_FIELD], 0, 0);
        if (sr_ops[step->op].role != SR_ROLE_PROGRAM)
            continue;
        note(notes, sampled ? OP_BETWEEN_SAMPLES : OP_ON_BUILD, manner_of(step), notes->build, 0);
        if (sampled)
            note(notes, OPS_IN_A_ROW, previous, step->op, 0);
        previous = step->op;
    }
}

/* The step that makes the event just before `instant`, which is past the timeline's start. */
static size_t step_before(const struct sr_timeline *timeline, sr_instant instant) {
    size_t step = timeline->step_starts.count - 1;
    while (step > 0 && timeline->step_starts.items[step] >= instant)
        step--;
    return step;
}

static bool is_between_steps(const struct sr_timeline *timeline, size_t step, sr_instant instant) {
    return instant == (step + 1 < timeline->step_starts.count
                           ? timeline->step_starts.items[step + 1]
                           : sr_timeline_end(timeline));
}

/* The target has moved, by a new sample or by an advance, to where this access saw it. */
static void note_move(const struct notes *notes, const struct sr_access *access) {
    const struct sr_timeline *timeline = &notes->execution->timeline;
    sr_instant instant = access->served.last;
    size_t step = step_before(timeline, instant);
    enum sr_op op = notes->execution->test_case.steps.items[step].op;
    bool between = is_between_steps(timeline, step, instant);
    if (access->nth > 1) {
        note(notes, OP_UNDER_READ, access->kind, op, 0);
        note(notes, ADVANCE_PLACE, access->kind, SR_MIN(access->nth_of_kind, 4),
             (access->torn_at != 0) << 1 | between);
    } else if (!between) {
        enum sr_field field = timeline->events.items[instant - 1].field;
        /* Most stores only fill an object that nothing points to yet. */
        bool is_link = sr_fields[field].kind <= SR_KIND_FRAME;
        note(notes, SAMPLE_AMID_STORES, op, is_link ? field : SR_NO_FIELD, 0);
    }
}

static uint32_t size_of(const struct sr_timeline *timeline, uint32_t object) {
    return object == SR_NO_INDEX ? 0 : timeline->objects.items[object].size;
}

static void note_object(const struct notes *notes, const struct sr_access *access,
                        struct seen seen[SEEN_SLOTS]) {
    const struct sr_timeline *timeline = &notes->execution->timeline;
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
                        struct doomed *doomed) {
    const struct sr_object *objects = notes->execution->timeline.objects.items;
    for (size_t i = 0; i < SR_MIN(doomed->count, DOOMED_READS); i++) {
        const struct sr_access *old = doomed->reads[i];
        if (access->address - old->address < old->copied &&
            objects[old->object].life.last < access->served.last)
            note(notes, RANGE_REUSED, place_of(old), access->kind, old->sample == access->sample);
    }
    if (access->copied >= LONG_READ && access->object != SR_NO_INDEX &&
        objects[access->object].life.last != SR_FOREVER) {
        doomed->reads[doomed->count++ % DOOMED_READS] = access;
        note(notes, COPY_OUTLIVES_OBJECT, place_of(access), notes->build, 0);
    }
}

static void note_accesses(const struct notes *notes) {
    const struct sr_outcome *outcome = notes->execution->outcome;
    struct seen seen[SEEN_SLOTS] = {{0}};
    struct doomed doomed = {0};
    sr_instant instant = notes->execution->timeline.start;
    for (size_t i = 0; i < SR_MIN(outcome->trace_count, WATCHED_ACCESSES); i++) {
        const struct sr_access *access = &outcome->trace[i];
        if (access->served.last > instant)
            note_move(notes, access);
        instant = access->served.last;
        note_object(notes, access, seen);
        note_ranges(notes, access, &doomed);
    }
}

void sr_features_note(uint8_t counters[SR_FEATURE_COUNTERS], const struct sr_execution *execution) {
    const struct sr_outcome *outcome = execution->outcome;
    const struct sr_layout *layout = &execution->timeline.layout;
    struct notes notes = {.execution = execution};
    notes.counters = counters;
    notes.build = (layout->version >> 16 & 0xff) << 1 | layout->free_threaded;
    note_steps(&notes);
    note_accesses(&notes);
    for (unsigned verdict = 0; verdict < SR_VERDICT_COUNT; verdict++)
        if (outcome->verdicts[verdict] > 0)
            note(&notes, VERDICT, verdict, notes.build, 0);
    note(&notes, DEPTH, magnitude(outcome->deepest), 0, 0);
    note(&notes, BREADTH, magnitude(outcome->answer.stack_count), 0, 0);
}
