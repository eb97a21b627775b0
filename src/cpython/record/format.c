/* The file is a skippable zstd frame that holds "stackrace recording N\n", then one zstd frame with
 * a checksum. In that, every number is a LEB128 varint, a string is its length and its bytes, and
 * a table is its numbers of rows and of columns, then its rows. A reader ignores columns that it
 * does not know and takes missing ones as 0, so columns and trailing tables may be appended
 * without a new version. One function describes both directions. */
#include "cpython/record/format.h"

#include <string.h>
#include <zstd.h>

#include "base/file.h"
#include "base/uninstrumented.h"
#include "cpython/record/old_truth.h"
#include "cpython/record/validate.h"
#include "layout/catalog.h"

#define SIGNATURE "stackrace recording "
#define TITLE SIGNATURE "1\n"

enum {
    TITLE_OFFSET = 8,      /* a skippable frame's magic number and length */
    MAX_COLUMNS = 64,      /* several times today's */
    COMPRESSION_LEVEL = 3, /* higher ones take seconds to save a tenth */
};

struct coder {
    struct sr_text *output; /* null when reading */
    struct sr_slice input;
    bool damaged; /* from then on everything reads as 0 */
};

static uint64_t take_number(struct coder *coder) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && coder->input.length > 0 && !coder->damaged; shift += 7) {
        uint8_t byte = (uint8_t)*coder->input.bytes++;
        coder->input.length--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    coder->damaged = true;
    return 0;
}

/* Writes `value` and returns it, or reads a number of at most `limit`. */
static uint64_t code_number(struct coder *coder, uint64_t value, uint64_t limit) {
    if (coder->output == NULL) {
        value = take_number(coder);
    } else {
        uint8_t bytes[10];
        size_t length = 0;
        uint64_t rest = value;
        for (; rest >= 0x80; rest >>= 7)
            bytes[length++] = (uint8_t)(rest | 0x80);
        bytes[length++] = (uint8_t)rest;
        sr_text_append(coder->output, bytes, length);
    }
    coder->damaged |= value > limit;
    return coder->damaged && coder->output == NULL ? 0 : value;
}

/* A count of things that each take `least_bytes` or more, so that a small file cannot ask for much
 * memory. */
static size_t code_count(struct coder *coder, size_t count, size_t limit, size_t least_bytes) {
    if (coder->output == NULL)
        limit = SR_MIN(limit, coder->input.length / least_bytes);
    return code_number(coder, count, limit);
}

static struct sr_slice code_slice(struct coder *coder, struct sr_slice slice) {
    size_t length = code_number(coder, slice.length, SR_RECORDING_FILE_LIMIT);
    if (coder->output != NULL) {
        sr_text_append(coder->output, slice.bytes, length);
        return slice;
    }
    coder->damaged |= length > coder->input.length;
    slice = (struct sr_slice){coder->input.bytes, coder->damaged ? 0 : length};
    coder->input.bytes += slice.length;
    coder->input.length -= slice.length;
    return slice;
}

static void code_text(struct coder *coder, struct sr_text *text) {
    struct sr_slice slice = code_slice(coder, sr_text_slice(text));
    if (coder->output == NULL)
        sr_text_append(text, slice.bytes, slice.length);
}

static void code_string(struct coder *coder, char **string) {
    struct sr_slice slice = code_slice(coder, sr_slice_of(*string == NULL ? "" : *string));
    if (coder->output == NULL)
        *string = sr_slice_copy(slice);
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
    coder->damaged |= table.stored == 0;
    table.stored = SR_MAX(table.stored, (size_t)1);
    return table;
}

static void code_row(struct coder *coder, const struct table *table, void *row) {
    for (size_t i = 0; i < table->stored; i++) {
        if (i >= table->known) {
            take_number(coder);
            continue;
        }
        const struct column *column = &table->columns[i];
        uint64_t value = 0;
        memcpy(&value, (char *)row + column->offset, column->size);
        value = code_number(coder, value, column->limit);
        if (coder->output == NULL)
            memcpy((char *)row + column->offset, &value, column->size);
    }
}

static void code_rows(struct coder *coder, const struct table *table, void *rows, size_t count,
                      size_t row_size) {
    for (size_t i = 0; i < count; i++)
        code_row(coder, table, (char *)rows + i * row_size);
}

/* Writing stores nothing through these, so a constant recording stays constant. */
#define CODE_SIZE(coder, array, limit, least_bytes)                                                \
    do {                                                                                           \
        size_t rows = code_count(coder, (array).count, limit, least_bytes);                        \
        if ((coder)->output == NULL) {                                                             \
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
        code_row(coder, &table, row);                                                              \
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
    CODE_SIZE(coder, recording->arguments, SR_RECORDING_STRAND_LIMIT, 1);
    for (size_t i = 0; i < recording->arguments.count; i++)
        code_string(coder, &recording->arguments.items[i]);
    CODE_TABLE(coder, recording->tids, SR_RECORDING_STRAND_LIMIT, tid);
    CODE_TABLE(coder, recording->mappings, SR_RECORDING_STRAND_LIMIT, mapping);
    for (size_t i = 0; i < recording->mappings.count; i++)
        code_string(coder, &recording->mappings.items[i].path);
}

static enum sr_field field_named(struct sr_slice name) {
    for (enum sr_field field = 0; field < SR_FIELD_COUNT; field++)
        if (sr_slice_equal(name, sr_slice_of(sr_fields[field].name)))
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
    for (size_t i = 0; coder->output == NULL && i < SR_FIELD_COUNT; i++) {
        layout->at[i] = nearest == NULL ? SR_ABSENT : nearest->at[i];
        layout->debug_slot[i] = nearest == NULL ? SR_ABSENT : nearest->debug_slot[i];
    }
    size_t count = code_number(coder, SR_FIELD_COUNT, UINT16_MAX);
    for (size_t i = 0; i < count; i++) {
        const char *name = coder->output == NULL ? "" : sr_fields[i].name;
        enum sr_field field = field_named(code_slice(coder, sr_slice_of(name)));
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
    code_text(coder, &truth->text);
    CODE_TABLE(coder, truth->codes, SR_RECORDING_EVENT_LIMIT, code);
    CODE_TABLE(coder, truth->frames, SR_RECORDING_EVENT_LIMIT, frame);
    CODE_TABLE(coder, truth->list_operations, SR_RECORDING_EVENT_LIMIT, period);
    CODE_TABLE(coder, truth->strands, SR_RECORDING_STRAND_LIMIT, strand);
    for (size_t i = 0; i < truth->strands.count; i++) {
        CODE_TABLE(coder, truth->strands.items[i].stacks, SR_RECORDING_EVENT_LIMIT, stack);
        CODE_TABLE(coder, truth->strands.items[i].operations, SR_RECORDING_EVENT_LIMIT, period);
    }
    if (coder->output != NULL || coder->input.length > 0) /* an older file ends here */
        CODE_TABLE(coder, truth->other_parents, SR_RECORDING_EVENT_LIMIT, other_parent);
}

static void code_symbols(struct coder *coder, struct sr_timeline *timeline) {
    size_t count = code_count(coder, timeline->symbols.count, SR_RECORDING_STRAND_LIMIT, 2);
    for (size_t i = 0; i < count; i++) {
        struct sr_timeline_symbol symbol = {0};
        if (coder->output != NULL)
            symbol = timeline->symbols.items[i];
        struct sr_slice name = code_slice(coder, sr_slice_of(symbol.name));
        symbol.address = code_number(coder, symbol.address, UINT64_MAX);
        if (coder->output == NULL) {
            memcpy(symbol.name, name.bytes, SR_MIN(name.length, sizeof symbol.name - 1));
            *SR_PUSH(timeline->symbols) = symbol;
        }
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
    struct field_map map = {0};
    struct sr_layout layout = timeline->layout;
    code_layout(coder, &layout, &map);
    if (coder->output == NULL)
        sr_timeline_clear(timeline, &layout);
    CODE_ONE(coder, timeline, scene);
    code_symbols(coder, timeline);
    code_text(coder, &timeline->bytes);
    CODE_TABLE(coder, timeline->events, SR_RECORDING_EVENT_LIMIT, event);
    CODE_TABLE(coder, timeline->objects, SR_RECORDING_EVENT_LIMIT, object);
    code_truth(coder, &timeline->truth);
    if (coder->output == NULL)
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

static bool compress(struct sr_slice body, struct sr_text *bytes, struct sr_error *error) {
    const uint32_t skippable[] = {ZSTD_MAGIC_SKIPPABLE_START, sizeof TITLE - 1};
    size_t room = ZSTD_compressBound(body.length);
    void *packed = sr_alloc(room);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    size_t length = 0;
    if (context != NULL) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        length = ZSTD_compress2(context, packed, room, body.bytes, body.length);
    }
    bool done = context != NULL && !ZSTD_isError(length);
    sr_text_clear(bytes);
    sr_text_append(bytes, skippable, sizeof skippable);
    sr_text_append(bytes, TITLE, sizeof TITLE - 1);
    sr_text_append(bytes, packed, done ? length : 0);
    ZSTD_freeCCtx(context);
    free(packed);
    return done || sr_lack(error, "out of memory while compressing the recording");
}

bool sr_recording_encode(const struct sr_recording *recording, struct sr_text *bytes,
                         struct sr_error *error) {
    struct sr_text body = {0};
    struct coder coder = {.output = &body};
    code_process(&coder, (struct sr_recording *)recording);
    code_timeline(&coder, (struct sr_timeline *)&recording->timeline);
    bool done = coder.damaged || body.length > SR_RECORDING_FILE_LIMIT
                    ? sr_fail(error, "the recording is past the limits of its file format")
                    : compress(sr_text_slice(&body), bytes, error);
    sr_text_release(&body);
    return done;
}

/* Returns what is wrong with the file, or null. */
static const char *decode_frame(struct sr_slice frame, struct sr_recording *recording) {
    unsigned long long length = ZSTD_getFrameContentSize(frame.bytes, frame.length);
    if (length == ZSTD_CONTENTSIZE_ERROR || length == ZSTD_CONTENTSIZE_UNKNOWN ||
        ZSTD_findFrameCompressedSize(frame.bytes, frame.length) != frame.length)
        return "it is cut short, or has bytes after its end";
    if (length > SR_RECORDING_FILE_LIMIT)
        return "it is larger than the limit of 1 GiB";
    char *body = sr_alloc(length);
    const char *fault = "its checksum does not match";
    sr_uninstrumented_begin();
    size_t unpacked = ZSTD_decompress(body, length, frame.bytes, frame.length);
    sr_uninstrumented_end();
    sr_mark_initialized(body, length);
    if (unpacked == length) {
        struct coder coder = {.input = {body, length}};
        code_process(&coder, recording);
        code_timeline(&coder, &recording->timeline);
        fault = coder.damaged ? "a table is cut short or holds a number past its limit"
                              : sr_recording_fault(recording);
    }
    free(body);
    return fault;
}

bool sr_recording_decode(struct sr_slice bytes, const char *source, struct sr_recording *recording,
                         struct sr_error *error) {
    sr_recording_release(recording);
    if (!sr_recording_recognise(bytes))
        return sr_fail(error, "%s: not a recording", source);
    if (!starts_with(bytes, TITLE))
        return sr_fail(error, "%s: this stackrace reads only version 1 of the recording format",
                       source);
    size_t header = TITLE_OFFSET + sizeof TITLE - 1;
    const char *fault =
        decode_frame((struct sr_slice){bytes.bytes + header, bytes.length - header}, recording);
    const struct sr_layout *layout = &recording->timeline.layout;
    bool is_new_series =
        !sr_version_is_too_old(layout->version) && !sr_layout_require_traits(layout, source, error);
    if (fault == NULL && !is_new_series) {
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
