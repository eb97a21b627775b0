#include "report/target_view.h"

#include <inttypes.h>

#include "report/fields.h"

/* In bytes. Two such texts and a line number fit one column of a terminal. */
enum { LONGEST_TEXT = 36 };

/* From 3.14 the low bits of f_executable are a tag. */
enum { TAG_BITS = 3 };

static uint32_t find_highest_number(const struct sr_case *test_case, size_t steps, enum sr_op op) {
    uint32_t highest = 1;
    for (size_t i = 0; i < steps; i++)
        if (test_case->steps.items[i].op == op)
            highest = SR_MAX(highest, (uint32_t)test_case->steps.items[i].operands[0]);
    return highest;
}

/* A real thread that enters a subinterpreter has a second strand there. Or SR_NO_INDEX. */
static uint32_t find_same_thread(const struct sr_truth *truth, uint32_t strand) {
    for (uint32_t i = 0; truth->strands.items[strand].kind == SR_STRAND_THREAD && i < strand; i++)
        if (truth->strands.items[i].id == truth->strands.items[strand].id)
            return i;
    return SR_NO_INDEX;
}

/* A case numbers its threads and greenlets as it likes: find the step that starts each. The others
 * come after those. A case's real program has one more thread, which its text calls 0. */
static void number_strands(struct sr_target_view *view) {
    const struct sr_timeline *timeline = view->timeline;
    const struct sr_case *test_case = view->source->test_case;
    size_t steps =
        test_case == NULL ? 0 : SR_MIN(test_case->steps.count, timeline->step_starts.count);
    size_t next = 0;
    bool real = test_case != NULL && test_case->real;
    struct numbering {
        enum sr_op op;
        uint32_t count, highest;
    } threads = {SR_OP_THREAD, !real, find_highest_number(test_case, steps, SR_OP_THREAD)},
      greenlets = {SR_OP_GREENLET, 1, find_highest_number(test_case, steps, SR_OP_GREENLET)};
    for (uint32_t i = 0; i < timeline->truth.strands.count; i++) {
        const struct sr_strand *strand = &timeline->truth.strands.items[i];
        sr_instant born = strand->stacks.count > 0 ? strand->stacks.items[0].period.first : 0;
        while (next < steps && timeline->step_starts.items[next] < born)
            next++;
        const struct sr_step *step = next > 0 ? &test_case->steps.items[next - 1] : NULL;
        struct numbering *kind = strand->kind == SR_STRAND_GREENLET ? &greenlets : &threads;
        uint32_t same = real ? find_same_thread(&timeline->truth, i) : SR_NO_INDEX;
        uint32_t number = strand->kind == SR_STRAND_TASK         ? 0
                          : same != SR_NO_INDEX                  ? view->strand_numbers.items[same]
                          : kind->count <= 1                     ? kind->count++
                          : step != NULL && step->op == kind->op ? (uint32_t)step->operands[0]
                                                                 : ++kind->highest;
        *SR_PUSH(view->strand_numbers) = number;
    }
}

void sr_target_view_open(struct sr_target_view *view, const struct sr_story_source *source) {
    *view = (struct sr_target_view){
        .source = source, .timeline = source->timeline, .memory = sr_memory_new()};
    number_strands(view);
    sr_target_view_rewind(view);
}

void sr_target_view_close(struct sr_target_view *view) {
    sr_memory_free(view->memory);
    sr_object_lookup_release(&view->lookup);
    SR_RELEASE(view->strand_numbers);
}

void sr_target_view_rewind(struct sr_target_view *view) {
    sr_memory_restart(view->memory, view->timeline, view->timeline->start);
}

void sr_target_view_pass(struct sr_target_view *view, const struct sr_moment *moment) {
    const struct sr_access *access = moment->access;
    sr_memory_advance(view->memory, moment->period.last);
    if (access != NULL && access->write)
        sr_memory_write(view->memory, access->address, &access->written,
                        SR_MIN(access->copied, sizeof access->written));
}

bool sr_target_view_peek(struct sr_target_view *view, uint64_t address, size_t width,
                         uint64_t *value) {
    *value = 0;
    width = SR_MIN(width, sizeof *value);
    return sr_memory_read(view->memory, address, value, width) == width;
}

const struct sr_object *sr_target_view_object_at(struct sr_target_view *view, uint64_t address) {
    const struct sr_timeline *timeline = view->timeline;
    sr_instant now = sr_memory_instant(view->memory);
    const struct sr_object *found = sr_object_lookup_find(&view->lookup, timeline, address, now);
    if (found == NULL || found->kind != SR_KIND_CHUNK)
        return found;
    for (const struct sr_object *object = &SR_LAST(timeline->objects); object > found; object--)
        if (object->kind == SR_KIND_FRAME && object->life.first <= now &&
            address - object->address < object->size)
            return object;
    return found;
}

static size_t character_start(struct sr_slice text, size_t offset) {
    for (int i = 0; i < 3 && ((uint8_t)text.bytes[offset] & 0xc0) == 0x80; i++)
        offset--;
    return offset;
}

void sr_say_text(struct sr_text *text, struct sr_slice untrusted) {
    if (untrusted.length <= LONGEST_TEXT) {
        sr_text_append_printable(text, untrusted);
        return;
    }
    size_t head = character_start(untrusted, LONGEST_TEXT / 3);
    size_t tail = character_start(untrusted, untrusted.length - LONGEST_TEXT / 2);
    sr_text_append_printable(text, (struct sr_slice){untrusted.bytes, head});
    sr_text_printf(text, "...");
    sr_text_append_printable(text,
                             (struct sr_slice){untrusted.bytes + tail, untrusted.length - tail});
}

static bool look_the_same(struct sr_slice a, struct sr_slice b) {
    struct sr_text first = {0}, second = {0};
    sr_say_text(&first, a);
    sr_say_text(&second, b);
    bool same = sr_slice_equal(sr_text_slice(&first), sr_text_slice(&second));
    sr_text_release(&first);
    sr_text_release(&second);
    return same;
}

void sr_say_text_beside(struct sr_text *text, struct sr_slice untrusted, struct sr_slice other) {
    enum { CONTEXT = LONGEST_TEXT / 3 };
    size_t shared = 0, length = untrusted.length;
    while (shared < SR_MIN(length, other.length) && untrusted.bytes[shared] == other.bytes[shared])
        shared++;
    /* The usual shortening keeps the start, so it will do for two that part early. */
    bool usual_shows_it = shared < CONTEXT / 2 || SR_MAX(length, other.length) <= LONGEST_TEXT;
    if (shared == SR_MAX(length, other.length) ||
        (usual_shows_it && !look_the_same(untrusted, other))) {
        sr_say_text(text, untrusted);
        return;
    }
    /* The start and the place where they part, which is all of a short one. */
    size_t from = length <= LONGEST_TEXT || shared <= 2 * (size_t)CONTEXT
                      ? 0
                      : character_start(untrusted, shared - CONTEXT);
    size_t to = SR_MAX(shared + CONTEXT, LONGEST_TEXT);
    to = to >= length ? length : character_start(untrusted, to);
    if (from > 0) {
        sr_text_append_printable(
            text, (struct sr_slice){untrusted.bytes, character_start(untrusted, CONTEXT)});
        sr_text_printf(text, "...");
    }
    sr_text_append_printable(text, (struct sr_slice){untrusted.bytes + from, to - from});
    sr_text_printf(text, "%s [%zu bytes]", to < length ? "..." : "", length);
}

void sr_say_code(const struct sr_target_view *view, struct sr_text *text, uint32_t code) {
    const struct sr_truth *truth = &view->timeline->truth;
    if (code == SR_NO_INDEX)
        sr_text_printf(text, "<native>");
    else
        sr_say_text(text, sr_truth_text(truth, truth->codes.items[code].qualname));
}

void sr_say_strand(const struct sr_target_view *view, struct sr_text *text, uint32_t strand) {
    const struct sr_truth *truth = &view->timeline->truth;
    if (strand >= truth->strands.count) {
        sr_text_printf(text, "the interpreter");
    } else if (truth->strands.items[strand].kind == SR_STRAND_TASK) {
        sr_text_printf(text, "task ");
        sr_say_text(text, sr_truth_text(truth, truth->strands.items[strand].name));
    } else {
        sr_text_printf(text, "%s %" PRIu32, sr_strand_noun(truth->strands.items[strand].kind),
                       view->strand_numbers.items[strand]);
    }
}

const char *sr_strand_noun(enum sr_strand_kind kind) {
    return kind == SR_STRAND_TASK ? "task" : kind == SR_STRAND_GREENLET ? "greenlet" : "thread";
}

uint32_t sr_target_view_find_strand(const struct sr_target_view *view, uint64_t id,
                                    sr_instant instant) {
    const struct sr_truth *truth = &view->timeline->truth;
    uint32_t found = SR_NO_INDEX;
    for (uint32_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        bool started = strand->stacks.count > 0 && strand->stacks.items[0].period.first <= instant;
        if (strand->id == id && (found == SR_NO_INDEX || started))
            found = i;
    }
    return found;
}

void sr_say_count(struct sr_text *text, uint64_t count, const char *noun) {
    sr_text_printf(text, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *sr_kind_noun(enum sr_kind kind) {
    static const char *const nouns[SR_KIND_COUNT] = {
        [SR_KIND_NONE] = "other",          [SR_KIND_NODE] = "list node",
        [SR_KIND_AWAITED] = "value stack", [SR_KIND_THREAD] = "thread state",
        [SR_KIND_CODE] = "code object",    [SR_KIND_LINETABLE] = "line table",
        [SR_KIND_TLBC] = "bytecode table", [SR_KIND_FRAME_OBJECT] = "frame object"};
    return nouns[kind] != NULL ? nouns[kind] : sr_kind_names[kind];
}

static bool field_holds(struct sr_target_view *view, const struct sr_object *object,
                        enum sr_field field, uint64_t *value) {
    return sr_target_view_peek(view, object->address + (uint64_t)view->timeline->layout.at[field],
                               sr_fields[field].width, value);
}

/* A new state has no id at first, or on 3.11 its creator's, so look ahead until its thread has
 * started. */
static uint64_t lasting_id_of(struct sr_target_view *view, const struct sr_object *state) {
    enum { STORES_AHEAD = 4096 };
    const struct sr_timeline *timeline = view->timeline;
    uint64_t address = state->address + (uint64_t)timeline->layout.at[SR_THREAD_NATIVE_ID];
    sr_instant now = sr_memory_instant(view->memory);
    sr_instant end = SR_MIN(sr_timeline_end(timeline), state->life.last);
    uint64_t id = 0;
    field_holds(view, state, SR_THREAD_NATIVE_ID, &id);
    for (sr_instant i = now; i < end && i - now < STORES_AHEAD; i++) {
        const struct sr_event *event = &timeline->events.items[i];
        if (event->address == address && event->field == SR_THREAD_NATIVE_ID && event->value != 0)
            id = event->value;
    }
    return id;
}

static void say_thread_state(struct sr_target_view *view, struct sr_text *text,
                             const struct sr_object *object) {
    uint32_t strand = sr_target_view_find_strand(view, lasting_id_of(view, object),
                                                 sr_memory_instant(view->memory));
    sr_text_printf(text, strand == SR_NO_INDEX ? "state of an unknown thread" : "state of ");
    if (strand != SR_NO_INDEX)
        sr_say_strand(view, text, strand);
}

/* A string's role shows only in the code object that points to it. */
static const char *role_of_string(struct sr_target_view *view, const struct sr_object *string) {
    const struct sr_timeline *timeline = view->timeline;
    for (size_t i = 0; i < timeline->objects.count; i++) {
        const struct sr_object *code = &timeline->objects.items[i];
        uint64_t address = 0;
        if (code->kind != SR_KIND_CODE || code->code != string->code)
            continue;
        if (field_holds(view, code, SR_CODE_FILENAME, &address) && address == string->address)
            return "file name";
        if (field_holds(view, code, SR_CODE_QUALNAME, &address) && address == string->address)
            return "name";
        if (field_holds(view, code, SR_CODE_NAME, &address) && address == string->address)
            return "short name";
    }
    return "string";
}

static const char *symbol_at(const struct sr_timeline *timeline, uint64_t address) {
    for (size_t i = 0; i < timeline->symbols.count; i++)
        if (timeline->symbols.items[i].address == address)
            return timeline->symbols.items[i].name;
    return NULL;
}

static void say_nameless(struct sr_target_view *view, struct sr_text *text,
                         const struct sr_object *object) {
    const char *symbol = symbol_at(view->timeline, object->address);
    uint64_t value = 0;
    if (object->kind == SR_KIND_RUNTIME)
        sr_text_printf(text, "_PyRuntime");
    else if (object->kind == SR_KIND_THREAD)
        say_thread_state(view, text, object);
    else if (object->kind == SR_KIND_INTERPRETER &&
             field_holds(view, object, SR_INTERPRETER_ID, &value) &&
             (value != 0 || object->number == 1))
        sr_text_printf(text, "interpreter %" PRId64, (int64_t)value);
    else if (object->kind == SR_KIND_INTERPRETER)
        sr_text_printf(text, "unnumbered interpreter");
    else if (object->kind == SR_KIND_FRAME)
        sr_text_printf(text,
                       field_holds(view, object, SR_FRAME_OWNER, &value) && value >= SR_OWNER_ENTRY
                           ? "entry frame"
                           : "shim frame");
    else if (symbol != NULL)
        sr_say_text(text, sr_slice_of(symbol));
    else
        sr_text_printf(text, "%s %" PRIu32, sr_kind_noun(object->kind), object->number);
}

void sr_say_object(struct sr_target_view *view, struct sr_text *text,
                   const struct sr_object *object) {
    if (object->life.last < sr_memory_instant(view->memory))
        sr_text_printf(text, "%s ",
                       object->kind == SR_KIND_FRAME || object->kind == SR_KIND_CFRAME ? "dead"
                                                                                       : "freed");
    uint32_t task =
        object->kind == SR_KIND_TASK
            ? sr_target_view_find_strand(view, object->address,
                                         SR_MIN(object->life.last, sr_memory_instant(view->memory)))
            : SR_NO_INDEX;
    if (task != SR_NO_INDEX) {
        sr_say_strand(view, text, task);
        return;
    }
    if (object->code == SR_NO_INDEX) {
        say_nameless(view, text, object);
        return;
    }
    if (object->kind == SR_KIND_CODE)
        sr_text_printf(text, "code ");
    else if (object->kind == SR_KIND_GENERATOR)
        sr_text_printf(text, "generator ");
    else
        sr_text_printf(text, "%s of ",
                       object->kind == SR_KIND_STRING ? role_of_string(view, object)
                                                      : sr_kind_noun(object->kind));
    sr_say_code(view, text, object->code);
}

static void say_pointer(struct sr_target_view *view, struct sr_text *text, uint64_t address) {
    const struct sr_object *object = sr_target_view_object_at(view, address);
    const char *symbol = symbol_at(view->timeline, address);
    uint64_t byte = 0;
    if (address == 0) {
        sr_text_printf(text, "NULL");
    } else if (object != NULL) {
        if (address != object->address)
            sr_text_printf(text, "byte %" PRIu64 " of ", address - object->address);
        sr_say_object(view, text, object);
    } else if (symbol != NULL) {
        sr_say_text(text, sr_slice_of(symbol));
    } else {
        sr_text_printf(text, "%#" PRIx64 " (%s)", address,
                       sr_target_view_peek(view, address, 1, &byte) ? "no object" : "unmapped");
    }
}

void sr_say_value(struct sr_target_view *view, struct sr_text *text, enum sr_field field,
                  uint64_t value) {
    const struct sr_layout *layout = &view->timeline->layout;
    if (field == SR_FRAME_EXECUTABLE && sr_layout_traits(layout)->stack_refs)
        value &= ~(uint64_t)TAG_BITS;
    if (!sr_field_notes(layout, field).number)
        say_pointer(view, text, value);
    else if (sr_fields[field].width == sizeof(int8_t))
        sr_text_printf(text, "%d", (int8_t)value);
    else if (sr_fields[field].width == sizeof(int32_t))
        sr_text_printf(text, "%" PRId32, (int32_t)value);
    else
        sr_text_printf(text, "%" PRId64, (int64_t)value);
}
