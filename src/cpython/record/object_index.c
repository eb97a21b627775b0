#include "cpython/record/object_index.h"

#include "cpython/record/labels.h"

enum { KIND_BITS = 6 };

static uint64_t key_of(enum sr_kind kind, uint64_t address) {
    return address << KIND_BITS | kind;
}

static uint64_t word_of(uint64_t address) {
    return address - address % SR_WORD;
}

static struct sr_object *object_at(const struct sr_object_index *object_index, uint64_t index) {
    return &object_index->timeline->objects.items[index];
}

static bool is_counted(enum sr_kind kind) {
    return kind == SR_KIND_CODE || kind == SR_KIND_STRING || kind == SR_KIND_LINETABLE ||
           kind == SR_KIND_GENERATOR || kind == SR_KIND_FRAME_OBJECT || kind == SR_KIND_OBJECT;
}

uint32_t sr_object_index_find(const struct sr_object_index *object_index, enum sr_kind kind,
                              uint64_t address) {
    uint64_t found = sr_address_map_get(&object_index->newest, key_of(kind, address));
    return found != 0 && object_at(object_index, found - 1)->life.last == SR_FOREVER
               ? (uint32_t)found - 1
               : SR_NO_INDEX;
}

static void end_life(struct sr_object_index *object_index, uint32_t index) {
    if (index != SR_NO_INDEX && object_at(object_index, index)->life.last == SR_FOREVER)
        object_at(object_index, index)->life.last = SR_MAX(
            sr_object_index_now(object_index) - 1, object_at(object_index, index)->life.first);
}

void sr_object_index_mark_dead(struct sr_object_index *object_index, uint32_t index) {
    if (index == SR_NO_INDEX || object_at(object_index, index)->life.last != SR_FOREVER)
        return;
    const struct sr_object *object = object_at(object_index, index);
    end_life(object_index, index);
    if (object->kind == SR_KIND_CODE) {
        uint64_t copies = sr_decoder_field(&object_index->decoder, object->address, SR_CODE_TLBC);
        object_index->timeline->truth.codes.items[object->code].life = object->life;
        end_life(object_index, sr_object_index_find(object_index, SR_KIND_TLBC, copies));
    } else if (object->kind == SR_KIND_GENERATOR) {
        uint64_t frame = object->address + object_index->decoder.layout->at[SR_GENERATOR_FRAME];
        end_life(object_index, sr_object_index_find(object_index, SR_KIND_FRAME, frame));
    }
}

/* A generator may never be linked. It is made when its frame is given that owner. */
static void note_new_generator(struct sr_object_index *object_index, const struct sr_event *event) {
    const struct sr_decoder *decoder = &object_index->decoder;
    struct sr_decoded_frame frame;
    if (event->size == 1 && event->value == SR_OWNER_GENERATOR &&
        sr_decode_frame(decoder, event->address - decoder->layout->at[SR_FRAME_OWNER], &frame) &&
        (sr_decoder_is_a(decoder, frame.generator, "generator") ||
         sr_decoder_is_a(decoder, frame.generator, "coroutine") ||
         sr_decoder_is_a(decoder, frame.generator, "async_generator")))
        sr_object_index_note_frame(object_index, &frame,
                                   sr_object_index_note_code(object_index, frame.code), 0);
}

void sr_object_index_follow(struct sr_object_index *object_index, const struct sr_event *event) {
    uint64_t end = event->address + event->size;
    if (event->kind == SR_EVENT_UNMAP)
        for (uint64_t page = event->address; page < end; page += SR_PAGE)
            sr_object_index_mark_dead(object_index,
                                      sr_object_index_find(object_index, SR_KIND_CHUNK, page));
    if (event->kind != SR_EVENT_STORE || event->guarded)
        return;
    note_new_generator(object_index, event);
    sr_store_times_note(&object_index->last_stores, event, sr_object_index_now(object_index));
    for (uint64_t word = word_of(event->address); word < end; word += SR_WORD) {
        uint64_t counted = sr_address_map_get(&object_index->counts, word);
        if (counted != 0 && !sr_decoder_is_alive(&object_index->decoder,
                                                 object_at(object_index, counted - 1)->address))
            sr_object_index_mark_dead(object_index, (uint32_t)counted - 1);
    }
}

/* The fields that are set when such an object is built, and seldom after. */
static const enum sr_field *birth_marks(enum sr_kind kind) {
    static const enum sr_field counted[] = {SR_OBJECT_TYPE, SR_NO_FIELD};
    static const enum sr_field marks[SR_KIND_COUNT][5] = {
        [SR_KIND_INTERPRETER] = {SR_INTERPRETER_RUNTIME, SR_INTERPRETER_NEXT},
        [SR_KIND_THREAD] = {SR_THREAD_INTERPRETER, SR_THREAD_ID},
        [SR_KIND_CFRAME] = {SR_CFRAME_PREVIOUS},
        [SR_KIND_CHUNK] = {SR_CHUNK_PREVIOUS, SR_CHUNK_LENGTH},
        [SR_KIND_FRAME] = {SR_FRAME_EXECUTABLE, SR_FRAME_PREVIOUS, SR_FRAME_INSTRUCTION,
                           SR_FRAME_OWNER},
        [SR_KIND_TLBC] = {SR_TLBC_COUNT},
    };
    return is_counted(kind) ? counted : marks[kind];
}

static sr_instant date_birth(const struct sr_object_index *object_index, enum sr_kind kind,
                             uint64_t address, sr_instant earliest) {
    sr_instant start = object_index->timeline->start, now = sr_object_index_now(object_index);
    uint64_t before = sr_address_map_get(&object_index->newest, key_of(kind, address));
    if (before != 0)
        earliest = SR_MAX(earliest, object_at(object_index, before - 1)->life.last + 1);
    earliest = SR_MIN(SR_MAX(earliest, start), now);
    sr_instant birth = SR_FOREVER;
    for (const enum sr_field *mark = birth_marks(kind); *mark != SR_NO_FIELD; mark++) {
        uint64_t field = address + object_index->decoder.layout->at[*mark];
        uint64_t after = sr_store_times_get(&object_index->last_stores, field);
        if (after <= earliest)
            after = sr_store_times_get(&object_index->last_stores, word_of(field));
        if (after > earliest)
            birth = SR_MIN(birth, (sr_instant)after - 1);
    }
    if (birth != SR_FOREVER)
        return birth;
    /* These are found as soon as they are linked, and anything else was always there. */
    bool fresh = kind == SR_KIND_FRAME || kind == SR_KIND_CFRAME || kind == SR_KIND_THREAD ||
                 kind == SR_KIND_INTERPRETER;
    return fresh ? SR_MAX(now - 1, earliest) : earliest;
}

uint32_t sr_object_index_note(struct sr_object_index *object_index, enum sr_kind kind,
                              uint64_t address, size_t size, sr_instant earliest) {
    uint32_t index = sr_object_index_find(object_index, kind, address);
    if (index != SR_NO_INDEX)
        return index;
    sr_instant birth = date_birth(object_index, kind, address, earliest);
    index = sr_timeline_add_object(object_index->timeline, kind, address, size, SR_NO_INDEX);
    object_at(object_index, index)->life.first = birth;
    sr_address_map_put(&object_index->newest, key_of(kind, address), index + 1);
    if (is_counted(kind)) {
        uint64_t count = word_of(address + object_index->decoder.layout->at[SR_OBJECT_REFCOUNT]);
        sr_address_map_put(&object_index->counts, count, index + 1);
        if (object_index->decoder.layout->free_threaded)
            sr_address_map_put(&object_index->counts, count + SR_WORD, index + 1);
    }
    return index;
}

/* What several codes share belongs to the first. */
static uint32_t note_part(struct sr_object_index *object_index, enum sr_kind kind, uint64_t address,
                          size_t size, uint32_t code, sr_instant earliest) {
    uint32_t index = sr_object_index_note(object_index, kind, address, size, earliest);
    if (object_at(object_index, index)->code == SR_NO_INDEX)
        object_at(object_index, index)->code = code;
    return index;
}

static struct sr_true_text note_text(struct sr_object_index *object_index, uint64_t address,
                                     enum sr_field field, uint32_t code) {
    struct sr_text *text = &object_index->timeline->truth.text;
    uint64_t string = sr_decoder_field(&object_index->decoder, address, field);
    size_t offset = text->length;
    note_part(object_index, SR_KIND_STRING, string,
              sr_decoder_text(&object_index->decoder, string, text), code, 0);
    return (struct sr_true_text){(uint32_t)offset, (uint32_t)(text->length - offset)};
}

static bool is_function_in(const struct sr_truth *truth, const struct sr_true_code *code,
                           const char *qualname, const char *file_end) {
    struct sr_slice file = sr_truth_text(truth, code->file);
    struct sr_slice end = sr_slice_of(file_end);
    return sr_slice_equal(sr_truth_text(truth, code->qualname), sr_slice_of(qualname)) &&
           file.length >= end.length &&
           sr_slice_equal((struct sr_slice){file.bytes + file.length - end.length, end.length},
                          end);
}

/* An event loop's frame is marked only where tasks are recorded. */
static bool runs_event_loop(const struct sr_timeline *timeline, const struct sr_true_code *code) {
    const struct sr_truth *truth = &timeline->truth;
    return (is_function_in(truth, code, "BaseEventLoop.run_forever", "asyncio/base_events.py") ||
            is_function_in(truth, code, "Runner.run", "asyncio/runners.py")) &&
           sr_timeline_has_tasks(timeline);
}

uint32_t sr_object_index_note_code(struct sr_object_index *object_index, uint64_t address) {
    const struct sr_decoder *decoder = &object_index->decoder;
    const int32_t *at = decoder->layout->at;
    struct sr_truth *truth = &object_index->timeline->truth;
    uint32_t code = (uint32_t)truth->codes.count;
    size_t size = at[SR_CODE_BYTECODE] + sr_decoder_field(decoder, address, SR_CODE_UNITS) * 2;
    uint32_t index = note_part(object_index, SR_KIND_CODE, address, size, code, 0);
    if (object_at(object_index, index)->code != code)
        return object_at(object_index, index)->code;
    struct sr_true_code noted = {.life = object_at(object_index, index)->life};
    noted.qualname = note_text(object_index, address, SR_CODE_QUALNAME, code);
    noted.name = note_text(object_index, address, SR_CODE_NAME, code);
    noted.file = note_text(object_index, address, SR_CODE_FILENAME, code);
    noted.loop = runs_event_loop(object_index->timeline, &noted);
    *SR_PUSH(truth->codes) = noted;
    uint64_t table = sr_decoder_field(decoder, address, SR_CODE_LINETABLE);
    note_part(object_index, SR_KIND_LINETABLE, table,
              at[SR_LINETABLE_DATA] + sr_decoder_field(decoder, table, SR_LINETABLE_LENGTH) + 1,
              code, 0);
    uint64_t copies = sr_decoder_field(decoder, address, SR_CODE_TLBC);
    if (copies != 0)
        note_part(object_index, SR_KIND_TLBC, copies,
                  at[SR_TLBC_ENTRIES] + sr_decoder_field(decoder, copies, SR_TLBC_COUNT) * SR_WORD,
                  code, 0);
    return code;
}

int32_t sr_object_index_line(struct sr_object_index *object_index,
                             const struct sr_decoded_frame *frame, uint32_t code) {
    const uint64_t known = UINT64_C(1) << 32;
    uint64_t key = (code + UINT64_C(1)) << 32 | (uint32_t)frame->index;
    uint64_t line = sr_address_map_get(&object_index->lines, key);
    if (line == 0) {
        while (object_index->last_entries.count <= code)
            *SR_PUSH(object_index->last_entries) = (struct sr_line_entry){0};
        line = known | (uint32_t)sr_decoder_line(&object_index->decoder, frame->code, frame->index,
                                                 &object_index->last_entries.items[code]);
        sr_address_map_put(&object_index->lines, key, line);
    }
    return (int32_t)line;
}

uint32_t sr_object_index_note_frame(struct sr_object_index *object_index,
                                    const struct sr_decoded_frame *frame, uint32_t code,
                                    sr_instant earliest) {
    const int32_t *at = object_index->decoder.layout->at;
    if (frame->generator == 0) {
        uint32_t index =
            note_part(object_index, SR_KIND_FRAME, frame->address, frame->size, code, earliest);
        object_at(object_index, index)->size =
            frame->size; /* one move of the top can push two frames */
        return index;
    }
    uint32_t generator = note_part(object_index, SR_KIND_GENERATOR, frame->generator,
                                   at[SR_GENERATOR_FRAME] + frame->size, code, 0);
    uint32_t index = note_part(object_index, SR_KIND_FRAME, frame->address, frame->size, code, 0);
    sr_object_index_embed(object_index, index, generator);
    return index;
}

void sr_object_index_embed(struct sr_object_index *object_index, uint32_t inner, uint32_t outer) {
    if (inner != SR_NO_INDEX && outer != SR_NO_INDEX)
        object_at(object_index, inner)->life.first = object_at(object_index, outer)->life.first;
}

void sr_object_index_note_frame_object(struct sr_object_index *object_index,
                                       const struct sr_decoded_frame *frame, uint32_t code) {
    const struct sr_decoder *decoder = &object_index->decoder;
    uint64_t address = sr_decoder_field(decoder, frame->address, SR_FRAME_FRAME_OBJ);
    if (frame->code != 0 && address != 0 && sr_decoder_is_a(decoder, address, "frame"))
        note_part(object_index, SR_KIND_FRAME_OBJECT, address,
                  decoder->layout->at[SR_FRAME_OBJECT_STORAGE] + frame->size, code, 0);
}

/* `number` holds the order of discovery, in which an object comes before those inside it. */
static int compare_births(const void *left, const void *right) {
    const struct sr_object *a = left, *b = right;
    if (a->life.first != b->life.first)
        return a->life.first < b->life.first ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static void sort_objects(struct sr_timeline *timeline) {
    struct sr_object *objects = timeline->objects.items;
    uint32_t counts[SR_KIND_COUNT] = {0};
    for (uint32_t i = 0; i < timeline->objects.count; i++)
        objects[i].number = i;
    qsort(objects, timeline->objects.count, sizeof *objects, compare_births);
    for (size_t i = 0; i < timeline->objects.count; i++)
        objects[i].number = ++counts[objects[i].kind];
}

void sr_object_index_finish(struct sr_object_index *object_index) {
    sort_objects(object_index->timeline);
    sr_label_events(object_index->timeline);
    sr_object_index_release(object_index);
}

void sr_object_index_release(struct sr_object_index *object_index) {
    sr_store_times_release(&object_index->last_stores);
    sr_address_map_release(&object_index->lines);
    SR_RELEASE(object_index->last_entries);
    sr_address_map_release(&object_index->newest);
    sr_address_map_release(&object_index->counts);
}
