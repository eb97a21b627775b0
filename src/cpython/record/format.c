/* The file is a skippable zstd frame that holds "stackrace recording N\n", and then a coder's
 * stream. A table is its numbers of columns and of rows, and then its rows. A reader ignores
 * columns that it does not know and takes missing ones as 0, so columns and trailing tables may be
 * appended without a new version. One function describes both directions.
 *
 * Version 2 gives each number in a table as its difference from the one above, and has a coding of
 * its own for the events. In version 1 they are a table like the others. */
#include "cpython/record/format.h"

#include <string.h>
#include <zstd.h>

#include "base/file.h"
#include "cpython/record/event_coder.h"
#include "cpython/record/old_truth.h"
#include "cpython/record/validate.h"
#include "layout/catalog.h"

#define SIGNATURE "stackrace recording "
#define TITLE SIGNATURE "2\n"
#define FIRST_TITLE SIGNATURE "1\n"

enum {
    TITLE_OFFSET = 8, /* a skippable frame's magic number and length */
    MAX_COLUMNS = 64, /* several times today's */
};

struct coder {
    struct sr_coder stream;
    bool is_version_1;
};

static bool is_reading(const struct coder *coder) {
    return coder->stream.output == NULL;
}

static uint64_t code_number(struct coder *coder, uint64_t value, uint64_t limit) {
    return sr_code_bounded(&coder->stream, value, limit);
}

/* Reading sets *string to a new one. Null is written as empty. */
static void code_string(struct coder *coder, char **string) {
    struct sr_text text = {0};
    if (!is_reading(coder) && *string != NULL)
        text = (struct sr_text){*string, .length = strlen(*string)};
    sr_code_text(&coder->stream, &text, SR_RECORDING_BYTES_LIMIT);
    if (is_reading(coder))
        *string = text.bytes != NULL ? text.bytes : sr_strdup("");
}

struct column {
    size_t offset, size;
    uint64_t limit;
};

#define BOUNDED(type, member, limit)                                                               \
    { offsetof(type, member), sizeof(((type *)0)->member), limit }
#define COLUMN(type, member)                                                                       \
    BOUNDED(type, member, UINT64_MAX >> (64 - 8 * sizeof(((type *)0)->member)))

struct table {
    const struct column *columns;
    size_t known, stored;
};

static struct table code_heading(struct coder *coder, const struct column *columns, size_t count) {
    struct table table = {columns, count, code_number(coder, count, MAX_COLUMNS)};
    sr_coder_require(&coder->stream, table.stored > 0);
    table.stored = SR_MAX(table.stored, (size_t)1);
    return table;
}

static void code_rows(struct coder *coder, const struct table *table, void *rows, size_t count,
                      size_t row_size) {
    uint64_t above[MAX_COLUMNS] = {0};
    for (size_t row = 0; row < count && coder->stream.fault == NULL; row++) {
        for (size_t i = 0; i < table->stored; i++) {
            if (i >= table->known) {
                sr_code_number(&coder->stream, 0);
                continue;
            }
            const struct column *column = &table->columns[i];
            char *place = (char *)rows + row * row_size + column->offset;
            uint64_t value = 0;
            memcpy(&value, place, column->size);
            above[i] = value = coder->is_version_1
                                   ? sr_code_number(&coder->stream, value)
                                   : sr_code_difference(&coder->stream, value, above[i]);
            if (value > column->limit)
                sr_coder_require(&coder->stream, false);
            else if (is_reading(coder))
                memcpy(place, &value, column->size);
        }
    }
}

/* Writing stores nothing through these, so a constant recording stays constant. */
#define CODE_SIZE(coder, array, limit, least_bytes)                                                \
    do {                                                                                           \
        size_t rows = sr_code_count(&(coder)->stream, (array).count, limit, least_bytes);          \
        if (is_reading(coder)) {                                                                   \
            SR_RESERVE(array, rows);                                                               \
            (array).count = rows;                                                                  \
        }                                                                                          \
    } while (0)

#define CODE_TABLE(coder, array, limit, columns)                                                   \
    do {                                                                                           \
        struct table table = code_heading(coder, columns, SR_COUNT_OF(columns));                   \
        CODE_SIZE(coder, array, limit, table.stored);                                              \
        code_rows(coder, &table, (array).items, (array).count, sizeof *(array).items);             \
    } while (0)

#define CODE_ONE(coder, row, columns)                                                              \
    do {                                                                                           \
        struct table table = code_heading(coder, columns, SR_COUNT_OF(columns));                   \
        code_rows(coder, &table, row, 1, 0);                                                       \
    } while (0)

static void code_process(struct coder *coder, struct sr_recording *recording) {
    static const struct column process[] = {COLUMN(struct sr_recording, pid),
                                            COLUMN(struct sr_recording, instructions)};
    static const struct column tid[] = {{0, sizeof(uint32_t), INT32_MAX}};
    static const struct column mapping[] = {
        COLUMN(struct sr_recorded_mapping, start),
        COLUMN(struct sr_recorded_mapping, end),
        COLUMN(struct sr_recorded_mapping, offset),
        BOUNDED(struct sr_recorded_mapping, protection, 7),
        BOUNDED(struct sr_recorded_mapping, shared, 1),
        COLUMN(struct sr_recorded_mapping, file_size),
        COLUMN(struct sr_recorded_mapping, file_hash),
    };
    CODE_ONE(coder, recording, process);
    code_string(coder, &recording->executable);
    code_string(coder, &recording->directory);
    CODE_SIZE(coder, recording->arguments, SR_RECORDING_LIST_LIMIT, 1);
    for (size_t i = 0; i < recording->arguments.count; i++)
        code_string(coder, &recording->arguments.items[i]);
    CODE_TABLE(coder, recording->tids, SR_RECORDING_LIST_LIMIT, tid);
    CODE_TABLE(coder, recording->mappings, SR_RECORDING_LIST_LIMIT, mapping);
    for (size_t i = 0; i < recording->mappings.count; i++)
        code_string(coder, &recording->mappings.items[i].path);
}

static enum sr_field field_named(const char *name) {
    for (enum sr_field field = 0; field < SR_FIELD_COUNT; field++)
        if (strcmp(name, sr_fields[field].name) == 0)
            return field;
    return SR_NO_FIELD;
}

/* The writer's field numbers, as ours. */
struct field_map {
    SR_ARRAY(uint16_t) fields;
};

static int32_t code_offset(struct coder *coder, int32_t offset) {
    return (int32_t)code_number(coder, (uint32_t)(offset - SR_ABSENT), INT32_MAX) + SR_ABSENT;
}

/* Fields go by name. One that is newer than the file comes from the nearest built-in layout. */
static void code_layout(struct coder *coder, struct sr_layout *layout, struct field_map *map) {
    layout->version = (uint32_t)code_number(coder, layout->version, UINT32_MAX);
    layout->free_threaded = code_number(coder, layout->free_threaded, 1) != 0;
    const struct sr_layout *nearest = sr_layout_nearest(layout->version, layout->free_threaded);
    for (size_t i = 0; is_reading(coder) && i < SR_FIELD_COUNT; i++) {
        layout->at[i] = nearest == NULL ? SR_ABSENT : nearest->at[i];
        layout->debug_slot[i] = nearest == NULL ? SR_ABSENT : nearest->debug_slot[i];
    }
    size_t count = code_number(coder, SR_FIELD_COUNT, UINT16_MAX);
    for (size_t i = 0; i < count; i++) {
        enum sr_field field = (enum sr_field)i;
        char *name = is_reading(coder) ? NULL : (char *)sr_fields[i].name;
        code_string(coder, &name);
        if (is_reading(coder)) {
            field = field_named(name);
            free(name);
        }
        int32_t at = code_offset(coder, layout->at[field]);
        int32_t debug_slot = code_offset(coder, layout->debug_slot[field]);
        if (field != SR_NO_FIELD) {
            layout->at[field] = at;
            layout->debug_slot[field] = debug_slot;
        }
        *SR_PUSH(map->fields) = (uint16_t)field;
    }
}

static void code_truth(struct coder *coder, struct sr_truth *truth) {
    static const struct column period[] = {COLUMN(struct sr_period, first),
                                           COLUMN(struct sr_period, last)};
    static const struct column code[] = {
        COLUMN(struct sr_true_code, qualname.offset), COLUMN(struct sr_true_code, qualname.length),
        COLUMN(struct sr_true_code, name.offset),     COLUMN(struct sr_true_code, name.length),
        COLUMN(struct sr_true_code, file.offset),     COLUMN(struct sr_true_code, file.length),
        COLUMN(struct sr_true_code, life.first),      COLUMN(struct sr_true_code, life.last),
        BOUNDED(struct sr_true_code, loop, 1),
    };
    static const struct column frame[] = {
        COLUMN(struct sr_true_frame, caller), COLUMN(struct sr_true_frame, code),
        COLUMN(struct sr_true_frame, line), COLUMN(struct sr_true_frame, activation)};
    static const struct column strand[] = {BOUNDED(struct sr_strand, kind, SR_STRAND_GREENLET),
                                           COLUMN(struct sr_strand, id),
                                           COLUMN(struct sr_strand, alias),
                                           COLUMN(struct sr_strand, interpreter),
                                           COLUMN(struct sr_strand, name.offset),
                                           COLUMN(struct sr_strand, name.length)};
    static const struct column stack[] = {
        COLUMN(struct sr_true_stack, period.first), COLUMN(struct sr_true_stack, period.last),
        COLUMN(struct sr_true_stack, leaf), COLUMN(struct sr_true_stack, parent)};
    static const struct column other_parent[] = {
        COLUMN(struct sr_other_parent, task), COLUMN(struct sr_other_parent, parent),
        COLUMN(struct sr_other_parent, period.first), COLUMN(struct sr_other_parent, period.last)};
    sr_code_text(&coder->stream, &truth->text, SR_RECORDING_BYTES_LIMIT);
    CODE_TABLE(coder, truth->codes, SR_RECORDING_EVENT_LIMIT, code);
    CODE_TABLE(coder, truth->frames, SR_RECORDING_EVENT_LIMIT, frame);
    CODE_TABLE(coder, truth->list_operations, SR_RECORDING_EVENT_LIMIT, period);
    CODE_TABLE(coder, truth->strands, SR_RECORDING_STRAND_LIMIT, strand);
    for (size_t i = 0; i < truth->strands.count; i++) {
        CODE_TABLE(coder, truth->strands.items[i].stacks, SR_RECORDING_EVENT_LIMIT, stack);
        CODE_TABLE(coder, truth->strands.items[i].operations, SR_RECORDING_EVENT_LIMIT, period);
    }
    if (!is_reading(coder) || sr_coder_left(&coder->stream) > 0) /* an older file ends here */
        CODE_TABLE(coder, truth->other_parents, SR_RECORDING_EVENT_LIMIT, other_parent);
}

static void code_symbols(struct coder *coder, struct sr_timeline *timeline) {
    static const struct column life[] = {COLUMN(struct sr_timeline_symbol, life.first),
                                         COLUMN(struct sr_timeline_symbol, life.last)};
    size_t count =
        sr_code_count(&coder->stream, timeline->symbols.count, SR_RECORDING_LIST_LIMIT, 2);
    for (size_t i = 0; i < count; i++) {
        char *name = is_reading(coder) ? NULL : timeline->symbols.items[i].name;
        uint64_t address = is_reading(coder) ? 0 : timeline->symbols.items[i].address;
        code_string(coder, &name);
        address = code_number(coder, address, UINT64_MAX);
        if (is_reading(coder)) {
            sr_timeline_add_symbol(timeline, name, address);
            free(name);
        }
        if (!coder->is_version_1)
            CODE_ONE(coder, &timeline->symbols.items[i], life);
    }
}

/* What a newer writer named and we do not know loses its name. */
static void adopt_names(struct sr_timeline *timeline, const struct field_map *map) {
    for (size_t i = 0; i < timeline->events.count; i++) {
        uint16_t *field = &timeline->events.items[i].field;
        *field = *field < map->fields.count ? map->fields.items[*field] : SR_NO_FIELD;
    }
    for (size_t i = 0; i < timeline->objects.count; i++) {
        struct sr_object *object = &timeline->objects.items[i];
        if (object->kind == SR_KIND_NONE || object->kind >= SR_KIND_COUNT)
            object->kind = SR_KIND_OBJECT;
        object->number = ++timeline->object_counts[object->kind];
    }
}

static void code_timeline(struct coder *coder, struct sr_timeline *timeline) {
    static const struct column scene[] = {COLUMN(struct sr_timeline, runtime),
                                          COLUMN(struct sr_timeline, start)};
    static const struct column event[] = {
        BOUNDED(struct sr_event, kind, SR_EVENT_TEST),
        COLUMN(struct sr_event, address),
        COLUMN(struct sr_event, size),
        COLUMN(struct sr_event, value),
        COLUMN(struct sr_event, strand),
        COLUMN(struct sr_event, field),
        BOUNDED(struct sr_event, guarded, 1),
    };
    static const struct column object[] = {
        BOUNDED(struct sr_object, kind, UINT8_MAX),
        COLUMN(struct sr_object, address),
        COLUMN(struct sr_object, size),
        COLUMN(struct sr_object, code),
        COLUMN(struct sr_object, life.first),
        COLUMN(struct sr_object, life.last),
    };
    static const struct column gap[] = {COLUMN(struct sr_period, first),
                                        COLUMN(struct sr_period, last)};
    static const struct column omission[] = {COLUMN(struct sr_range, address),
                                             COLUMN(struct sr_range, size)};
    struct field_map map = {0};
    struct sr_layout layout = timeline->layout;
    code_layout(coder, &layout, &map);
    if (is_reading(coder))
        sr_timeline_clear(timeline, &layout);
    CODE_ONE(coder, timeline, scene);
    code_symbols(coder, timeline);
    sr_code_text(&coder->stream, &timeline->bytes, SR_RECORDING_BYTES_LIMIT);
    if (coder->is_version_1) {
        CODE_TABLE(coder, timeline->events, SR_RECORDING_EVENT_LIMIT, event);
    } else {
        CODE_SIZE(coder, timeline->events, SR_RECORDING_EVENT_LIMIT, SR_SHORTEST_CODED_EVENT);
        sr_code_events(&coder->stream, timeline->events.items, timeline->events.count);
    }
    CODE_TABLE(coder, timeline->objects, SR_RECORDING_EVENT_LIMIT, object);
    code_truth(coder, &timeline->truth);
    if (!is_reading(coder) || sr_coder_left(&coder->stream) > 0) {
        CODE_TABLE(coder, timeline->gaps, SR_RECORDING_GAP_LIMIT, gap);
        CODE_TABLE(coder, timeline->omissions, SR_RECORDING_PAGE_LIMIT, omission);
    }
    if (is_reading(coder) && coder->stream.fault == NULL)
        adopt_names(timeline, &map);
    SR_RELEASE(map.fields);
}

static bool starts_with(struct sr_slice bytes, const char *title) {
    uint32_t magic = ZSTD_MAGIC_SKIPPABLE_START;
    return bytes.length >= TITLE_OFFSET + strlen(title) &&
           memcmp(bytes.bytes, &magic, sizeof magic) == 0 &&
           memcmp(bytes.bytes + TITLE_OFFSET, title, strlen(title)) == 0;
}

bool sr_recording_recognise(struct sr_slice start) {
    return starts_with(start, SIGNATURE);
}

bool sr_recording_encode(const struct sr_recording *recording, struct sr_text *bytes,
                         struct sr_error *error) {
    const uint32_t skippable[] = {ZSTD_MAGIC_SKIPPABLE_START, sizeof TITLE - 1};
    sr_text_clear(bytes);
    sr_text_append(bytes, skippable, sizeof skippable);
    sr_text_append(bytes, TITLE, sizeof TITLE - 1);
    struct coder coder = {.stream = sr_coder_writer(bytes)};
    code_process(&coder, (struct sr_recording *)recording);
    code_timeline(&coder, (struct sr_timeline *)&recording->timeline);
    return (sr_coder_finish(&coder.stream) == NULL && bytes->length <= SR_RECORDING_FILE_LIMIT) ||
           sr_fail(error, "the recording is past the limits of its file format");
}

bool sr_recording_decode(struct sr_slice bytes, const char *source, struct sr_recording *recording,
                         struct sr_error *error) {
    sr_recording_release(recording);
    if (!sr_recording_recognise(bytes))
        return sr_fail(error, "%s: not a recording", source);
    if (!starts_with(bytes, TITLE) && !starts_with(bytes, FIRST_TITLE))
        return sr_fail(error,
                       "%s: this stackrace reads only versions 1 and 2 of the recording format",
                       source);
    size_t header = TITLE_OFFSET + sizeof TITLE - 1;
    struct coder coder = {
        sr_coder_reader((struct sr_slice){bytes.bytes + header, bytes.length - header}),
        starts_with(bytes, FIRST_TITLE)};
    code_process(&coder, recording);
    code_timeline(&coder, &recording->timeline);
    const char *fault = sr_coder_finish(&coder.stream);
    if (fault == NULL)
        fault = sr_recording_fault(recording);
    const struct sr_layout *layout = &recording->timeline.layout;
    bool is_new_series =
        !sr_version_is_too_old(layout->version) && !sr_layout_require_traits(layout, source, error);
    if (fault == NULL && !is_new_series) {
        if (coder.is_version_1)
            sr_correct_old_truth(recording);
        return true;
    }
    sr_recording_release(recording);
    return !is_new_series && sr_fail(error, "%s: damaged recording: %s", source, fault);
}

bool sr_recording_load(const char *path, struct sr_recording *recording, struct sr_error *error) {
    struct sr_text bytes = {0};
    sr_recording_release(recording);
    bool loaded = sr_file_read(path, SR_RECORDING_FILE_LIMIT, &bytes, error) &&
                  sr_recording_decode(sr_text_slice(&bytes), path, recording, error);
    sr_text_release(&bytes);
    return loaded;
}

bool sr_recording_save(const char *path, const struct sr_recording *recording,
                       struct sr_error *error) {
    struct sr_text bytes = {0};
    bool saved = sr_recording_encode(recording, &bytes, error) &&
                 sr_file_write_private(path, sr_text_slice(&bytes), error);
    sr_text_release(&bytes);
    return saved;
}
