/* Plays a case or a recording, and prints each change in what a reader of tasks can see, for
 * task_order_test.py. The changes that one store makes share a line:
 *
 *     INSTANT SUBJECT.FACT = VALUE, SUBJECT.COUNT +STEP
 *
 * Only coroutines named p to s count, and a task is named after its coroutine. Each call of a
 * function h gives a line "h FIRST LAST". */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cpython/record/decoder.h"
#include "load_timeline.h"

enum { WORD = 8, SET_ENTRY = 2 * WORD, SMALL_SLOTS = 8, MOST_FACTS = 10, MOST_SUBJECTS = 256 };

struct word {
    char text[64];
};

/* A coroutine, a task, a set, a thread or an interpreter. */
struct subject {
    enum sr_kind kind;
    uint64_t address;
    struct word name;
    struct sr_period life;
    bool seen, dying;
    struct word facts[MOST_FACTS];
    size_t fact_count;
};

static struct sr_recording recording;
static struct sr_timeline *const timeline = &recording.timeline;
static const int32_t *const at = recording.timeline.layout.at;
static struct sr_decoder frozen = {.layout = &recording.timeline.layout};
static struct subject subjects[MOST_SUBJECTS];
static size_t subject_count;
static struct sr_text line;

static struct word word_of(struct sr_slice text) {
    struct word word;
    snprintf(word.text, sizeof word.text, "%.*s", SR_SLICE_ARGS(text));
    return word;
}

static struct word number(int64_t value) {
    struct word word;
    snprintf(word.text, sizeof word.text, "%" PRId64, value);
    return word;
}

static bool is_present(const struct subject *subject) {
    sr_instant now = sr_memory_instant(frozen.memory);
    return subject->life.first <= now && now <= subject->life.last;
}

static uint64_t field_of(const struct subject *subject, enum sr_field field) {
    return sr_decoder_field(&frozen, subject->address, field);
}

static void add_subject(enum sr_kind kind, uint64_t address, const char *name,
                        struct sr_period life) {
    if (subject_count == MOST_SUBJECTS)
        abort();
    subjects[subject_count++] =
        (struct subject){kind, address, word_of(sr_slice_of(name)), .life = life};
}

static const struct subject *find_subject(uint64_t address) {
    for (size_t i = subject_count; i-- > 0;)
        if (subjects[i].address == address && is_present(&subjects[i]))
            return &subjects[i];
    return NULL;
}

/* A task counts from when something leads to it. Returns whether the object is one. */
static bool meet_task(uint64_t object) {
    if (!sr_decoder_descends_from(&frozen, object, "_asyncio.Task"))
        return false;
    const struct subject *coroutine =
        find_subject(sr_decoder_field(&frozen, object, SR_TASK_COROUTINE));
    if (find_subject(object) == NULL && coroutine != NULL) {
        char name[] = "task_?";
        name[sizeof name - 2] = coroutine->name.text[0];
        add_subject(SR_KIND_TASK, object, name,
                    (struct sr_period){sr_memory_instant(frozen.memory), SR_FOREVER});
    }
    return true;
}

/* The name of the subject at that address, or else of the object's type. */
static struct word describe(uint64_t object) {
    if (object == 0)
        return number(0);
    if (find_subject(object) != NULL || (meet_task(object) && find_subject(object) != NULL))
        return find_subject(object)->name;
    if (sr_decoder_descends_from(&frozen, object, "_asyncio.Future"))
        return word_of(sr_slice_of("future"));
    struct word name = {0};
    uint64_t type = sr_decoder_field(&frozen, object, SR_OBJECT_TYPE);
    sr_memory_read(frozen.memory, sr_decoder_field(&frozen, type, SR_TYPE_NAME), name.text,
                   sizeof name.text - 1);
    return name;
}

static struct word describe_node(uint64_t node) {
    for (size_t i = 0; node != 0 && i < subject_count; i++) {
        const struct subject *subject = &subjects[i];
        enum sr_field head =
            subject->kind == SR_KIND_THREAD ? SR_THREAD_TASKS : SR_INTERPRETER_TASKS;
        if (is_present(subject) && node == subject->address + at[head])
            return subject->name;
    }
    return describe(node == 0 ? 0 : node - at[SR_TASK_NODE]);
}

/* A subject's facts are always noted in one order. */
static void note(struct subject *subject, const char *fact, struct word value) {
    struct word *known = &subject->facts[subject->fact_count++];
    if (subject->seen ? strcmp(known->text, value.text) != 0 : subject->kind == SR_KIND_TASK)
        sr_text_printf(&line, ", %s.%s = %s", subject->name.text, fact, value.text);
    *known = value;
}

/* Only the step is shown, so that a line means the same however many other tasks there are. */
static void note_count(struct subject *subject, const char *fact, int64_t count) {
    struct word *known = &subject->facts[subject->fact_count++];
    int64_t step = count - strtoll(known->text, NULL, 10);
    if (subject->seen && step != 0)
        sr_text_printf(&line, ", %s.%s %+" PRId64, subject->name.text, fact, step);
    *known = number(count);
}

static void note_pointer(struct subject *subject, const char *fact, enum sr_field field) {
    if (sr_layout_has(frozen.layout, field))
        note(subject, fact, describe(field_of(subject, field)));
}

static void note_links(struct subject *subject, enum sr_field node) {
    if (!sr_layout_has(frozen.layout, node))
        return;
    uint64_t address = subject->address + at[node];
    note(subject, "next", describe_node(sr_decoder_field(&frozen, address, SR_NODE_NEXT)));
    note(subject, "prev", describe_node(sr_decoder_field(&frozen, address, SR_NODE_PREV)));
}

static struct word describe_awaited(uint64_t frame) {
    int64_t from_top = sr_layout_traits(frozen.layout)->awaited_from_top;
    uint64_t slots = frame + at[SR_FRAME_LOCALSPLUS];
    int64_t depth =
        sr_layout_has(frozen.layout, SR_FRAME_STACKTOP)
            ? (int32_t)sr_decoder_field(&frozen, frame, SR_FRAME_STACKTOP)
            : (int64_t)(sr_decoder_field(&frozen, frame, SR_FRAME_STACKPOINTER) - slots) / WORD;
    if (depth < from_top)
        return word_of(sr_slice_of("unsaved"));
    return describe(sr_decoder_word(&frozen, slots + (uint64_t)(depth - from_top) * WORD) & ~3ULL);
}

static int64_t state_of(const struct subject *coroutine) {
    return (int64_t)(field_of(coroutine, SR_GENERATOR_STATE) ^ 0x80) - 0x80;
}

static int64_t state_when_created(void) {
    enum sr_generator_states states = sr_layout_traits(frozen.layout)->generator_states;
    return states == SR_STATES_ONE_SUSPENDED ? -2 : states == SR_STATES_TWO_SUSPENDED ? -3 : 0;
}

static void look_at_coroutine(struct subject *subject) {
    bool counts_up = sr_layout_traits(frozen.layout)->generator_states == SR_STATES_FROM_ZERO;
    uint64_t frame = subject->address + at[SR_GENERATOR_FRAME];
    int64_t state = state_of(subject);
    bool linked = sr_decoder_field(&frozen, frame, SR_FRAME_PREVIOUS) != 0;
    struct word value = number(state);
    if (state == (counts_up ? 2 : -1))
        snprintf(value.text, sizeof value.text, "awaits %.50s", describe_awaited(frame).text);
    note(subject, "state", value);
    note(subject, "linked", number(linked));
    if (state >= (counts_up ? 5 : 4) && !linked)
        subject->life.last = sr_memory_instant(frozen.memory);
}

static void look_at_task(struct subject *subject) {
    subject->dying |= !sr_decoder_is_alive(&frozen, subject->address); /* a finalizer revives it */
    note(subject, "dying", number(subject->dying));
    note(subject, "state", number((int64_t)field_of(subject, SR_TASK_STATE)));
    note(subject, "has_coroutine", number(field_of(subject, SR_TASK_COROUTINE) != 0));
    note_pointer(subject, "name", SR_TASK_NAME);
    note_pointer(subject, "waiter", SR_TASK_WAITER);
    note_pointer(subject, "callback", SR_TASK_CALLBACK);
    note_pointer(subject, "awaited_by", SR_TASK_AWAITED_BY);
    note_links(subject, SR_TASK_NODE);
    if (field_of(subject, SR_TASK_COROUTINE) == 0 && field_of(subject, SR_TASK_NAME) == 0)
        subject->life.last = sr_memory_instant(frozen.memory);
}

/* Which slot a key takes depends on its address, so they are only counted. */
static void look_at_set(struct subject *subject) {
    uint64_t table = field_of(subject, SR_SET_TABLE), mask = field_of(subject, SR_SET_MASK);
    bool small = table == subject->address + at[SR_SET_SMALL_TABLE];
    int64_t keys = 0, tasks = 0;
    for (uint64_t slot = 0; slot < (small ? SMALL_SLOTS : mask + 1); slot++) {
        uint64_t key = sr_decoder_word(&frozen, table + slot * SET_ENTRY);
        if (key == 0 || sr_decoder_word(&frozen, table + slot * SET_ENTRY + WORD) == UINT64_MAX)
            continue;
        if (sr_decoder_descends_from(&frozen, key, "weakref.ReferenceType"))
            key = sr_decoder_word(&frozen, key + at[SR_WEAKREF_TARGET]);
        keys++;
        tasks += meet_task(key);
    }
    note_count(subject, "used", (int64_t)field_of(subject, SR_SET_USED));
    note(subject, "mask", number((int64_t)mask));
    note(subject, "is_small", number(small));
    note_count(subject, "keys", keys);
    note_count(subject, "tasks", tasks);
}

static void look_at(struct subject *subject) {
    subject->fact_count = 0;
    if (subject->kind == SR_KIND_GENERATOR) {
        look_at_coroutine(subject);
    } else if (subject->kind == SR_KIND_TASK) {
        look_at_task(subject);
    } else if (subject->kind == SR_KIND_SET) {
        look_at_set(subject);
    } else if (subject->kind == SR_KIND_THREAD) {
        note_pointer(subject, "running_task", SR_THREAD_RUNNING_TASK);
        note_links(subject, SR_THREAD_TASKS);
    } else {
        note_links(subject, SR_INTERPRETER_TASKS);
    }
    subject->seen = true;
}

static struct word name_of_code(uint32_t code) {
    if (code == SR_NO_INDEX)
        return number(0);
    struct sr_slice name = sr_truth_text(&timeline->truth, timeline->truth.codes.items[code].name);
    return word_of(sr_slice_split(&name, '_')); /* the model numbers remade code */
}

/* A coroutine counts once its frame has its owner and no caller: order_test.py has its creation. */
static bool is_half_made(const struct subject *subject) {
    uint64_t frame = subject->address + at[SR_GENERATOR_FRAME];
    return subject->kind == SR_KIND_GENERATOR && !subject->seen &&
           (sr_decoder_field(&frozen, frame, SR_FRAME_PREVIOUS) != 0 ||
            sr_decoder_field(&frozen, frame, SR_FRAME_OWNER) != SR_OWNER_GENERATOR ||
            state_of(subject) != state_when_created());
}

static void add_object(const struct sr_object *object) {
    struct word name = name_of_code(object->code);
    if (object->kind == SR_KIND_FRAME && strcmp(name.text, "h") == 0)
        printf("h %" PRIu32 " %" PRIu32 "\n", object->life.first, object->life.last);
    if (object->kind == SR_KIND_GENERATOR && strlen(name.text) == 1 && strchr("pqrs", *name.text))
        add_subject(object->kind, object->address, name.text, object->life);
    if (object->kind == SR_KIND_INTERPRETER)
        add_subject(object->kind, object->address, "interpreter", object->life);
    if (object->kind == SR_KIND_THREAD)
        add_subject(object->kind, object->address, object->number == 1 ? "thread" : "other_thread",
                    object->life);
}

static void add_set(const char *symbol, const char *name) {
    if (sr_timeline_symbol(timeline, symbol) != 0)
        add_subject(SR_KIND_SET, sr_timeline_symbol(timeline, symbol), name,
                    (struct sr_period){0, SR_FOREVER});
}

static void print_changes(sr_instant now) {
    sr_memory_advance(frozen.memory, now);
    sr_text_clear(&line);
    for (size_t i = 0; i < subject_count; i++)
        if (is_present(&subjects[i]) && !is_half_made(&subjects[i]))
            look_at(&subjects[i]);
    if (line.length > 0)
        printf("%" PRIu32 "%s\n", now, sr_text_string(&line) + 1);
}

int main(int argc, char **argv) {
    struct sr_error error = {.text = "usage: list_task_changes FILE"};
    if (argc != 2 || !load_timeline(argv[1], &recording, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return SR_EXIT_BAD_INPUT;
    }
    for (size_t i = 0; i < timeline->objects.count; i++)
        add_object(&timeline->objects.items[i]);
    add_set("asyncio.task_set", "scheduled");
    add_set("asyncio.eager_set", "eager");
    frozen.memory = sr_memory_new();
    sr_memory_restart(frozen.memory, timeline, timeline->start);
    for (sr_instant now = timeline->start; now <= sr_timeline_end(timeline); now++)
        print_changes(now);
    return SR_EXIT_CLEAN;
}
