#include "layout/layout.h"

#include <stdio.h>
#include <string.h>

const struct sr_field_info sr_fields[SR_FIELD_COUNT] = {
#define SR_FIELD(kind, id, name, width) {name, SR_KIND_##kind, width},
#include "layout/fields.def"
#undef SR_FIELD
};

const char *const sr_kind_names[SR_KIND_COUNT] = {
    "any",       "runtime", "interpreter", "thread",    "cframe", "chunk",        "frame",
    "generator", "code",    "string",      "linetable", "tlbc",   "frame-object", "type",
    "object",    "task",    "node",        "set",       "int",    "awaited",      "greenlet",
};

enum sr_field sr_kind_size_field(enum sr_kind kind) {
    static const enum sr_field sizes[SR_KIND_COUNT] = {
        [SR_KIND_RUNTIME] = SR_RUNTIME_SIZE,
        [SR_KIND_INTERPRETER] = SR_INTERPRETER_SIZE,
        [SR_KIND_THREAD] = SR_THREAD_SIZE,
        [SR_KIND_CFRAME] = SR_CFRAME_SIZE,
        [SR_KIND_CHUNK] = SR_CHUNK_SIZE,
        [SR_KIND_FRAME] = SR_FRAME_SIZE,
        [SR_KIND_GENERATOR] = SR_GENERATOR_SIZE,
        [SR_KIND_CODE] = SR_CODE_SIZE,
        [SR_KIND_STRING] = SR_STRING_SIZE,
        [SR_KIND_LINETABLE] = SR_LINETABLE_SIZE,
        [SR_KIND_TLBC] = SR_TLBC_SIZE,
        [SR_KIND_FRAME_OBJECT] = SR_FRAME_OBJECT_SIZE,
        [SR_KIND_TYPE] = SR_TYPE_SIZE,
        [SR_KIND_OBJECT] = SR_OBJECT_SIZE,
        [SR_KIND_TASK] = SR_TASK_SIZE,
        [SR_KIND_NODE] = SR_NODE_SIZE,
        [SR_KIND_SET] = SR_SET_SIZE,
        [SR_KIND_INT] = SR_INT_SIZE,
        [SR_KIND_AWAITED] = SR_AWAITED_SIZE,
        [SR_KIND_GREENLET] = SR_GREENLET_SIZE,

    };
    return sizes[kind];
}

bool sr_kind_has_object_header(enum sr_kind kind) {
    return kind == SR_KIND_GENERATOR || kind == SR_KIND_CODE || kind == SR_KIND_STRING ||
           kind == SR_KIND_LINETABLE || kind == SR_KIND_FRAME_OBJECT || kind == SR_KIND_TYPE;
}

enum sr_field sr_field_at(const struct sr_layout *layout, enum sr_kind kind, uint64_t offset) {
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++) {
        const struct sr_field_info *info = &sr_fields[field];
        bool belongs =
            info->kind == kind || (info->kind == SR_KIND_OBJECT && sr_kind_has_object_header(kind));
        /* Compact strings, which are nearly all of them, keep characters in that place. */
        if (belongs && field != SR_STRING_DATA_POINTER && sr_layout_has(layout, field) &&
            offset - (uint64_t)layout->at[field] < info->width)
            return field;
    }
    return SR_NO_FIELD;
}

struct sr_build_name sr_layout_series(const struct sr_layout *layout) {
    struct sr_build_name name;
    snprintf(name.text, sizeof name.text, "%u.%u%s", layout->version >> 24,
             layout->version >> 16 & 0xff, layout->free_threaded ? "t" : "");
    return name;
}

struct sr_build_name sr_layout_release(const struct sr_layout *layout) {
    struct sr_build_name name;
    snprintf(name.text, sizeof name.text, "%u.%u.%u%s", layout->version >> 24,
             layout->version >> 16 & 0xff, layout->version >> 8 & 0xff,
             layout->free_threaded ? "t" : "");
    return name;
}

enum presence { FORBIDDEN, OPTIONAL, REQUIRED };

static enum presence exactly_if(bool condition) {
    return condition ? REQUIRED : FORBIDDEN;
}

static enum presence presence_of(const struct sr_layout *layout, enum sr_field field) {
    const struct sr_traits *traits = sr_layout_traits(layout);
    if (sr_fields[field].kind == SR_KIND_CFRAME)
        return exactly_if(traits->cframes);
    if (sr_fields[field].kind == SR_KIND_TLBC)
        return exactly_if(traits->thread_local_bytecode);
    switch (field) {
    case SR_FRAME_IS_ENTRY:
        return exactly_if(traits->entry_owners == 0);
    case SR_GENERATOR_CODE:
        return exactly_if(traits->generator_holds_code);
    case SR_THREAD_CFRAME:
    case SR_THREAD_ROOT_CFRAME:
        return exactly_if(traits->cframes);
    case SR_FRAME_STACKTOP:
        return exactly_if(!traits->stack_refs);
    case SR_FRAME_RETURN_OFFSET:
        return exactly_if(traits->inlines_generators);
    case SR_CODE_FRAMESIZE:
    case SR_CODE_VERSION:
        return exactly_if(traits->code_versions);
    case SR_THREAD_CURRENT_FRAME:
        return exactly_if(!traits->cframes);
    case SR_RUNTIME_DEBUG_TABLE_END:
        return exactly_if(traits->debug_offsets);
    case SR_FRAME_STACKPOINTER:
        return exactly_if(traits->stack_refs);
    case SR_INTERPRETER_CODE_GENERATION:
        return exactly_if(traits->code_generations);
    case SR_INTERPRETER_TASKS:
    case SR_THREAD_TASKS:
    case SR_THREAD_RUNNING_LOOP:
    case SR_THREAD_RUNNING_TASK:
    case SR_TASK_AWAITED_BY:
    case SR_TASK_AWAITED_BY_IS_SET:
    case SR_TASK_IS_TASK:
    case SR_TASK_NODE:
        return exactly_if(traits->task_lists);
    case SR_FRAME_TLBC_INDEX:
    case SR_CODE_TLBC:
        return exactly_if(traits->thread_local_bytecode);
    case SR_THREAD_BASE_FRAME:
    case SR_THREAD_BASE_FRAME_STORAGE:
        return exactly_if(traits->base_frames);
    case SR_THREAD_ANCHOR:
    case SR_THREAD_ANCHOR_SEQ:
        return exactly_if(traits->anchors);
    case SR_INTERPRETER_TLBC_GENERATION: /* stored layouts lack it */
        return traits->thread_local_bytecode ? OPTIONAL : FORBIDDEN;
    case SR_INTERPRETER_MAIN_THREAD:
    case SR_THREAD_CACHED_CHUNK:
        return OPTIONAL;
    default:
        return REQUIRED;
    }
}

/* Several times today's sizes. Readers keep copies of the small structures. */
static int32_t size_limit(enum sr_kind kind) {
    return kind == SR_KIND_RUNTIME || kind == SR_KIND_INTERPRETER ? 4 << 20 : 4096;
}

static int32_t value_limit(const struct sr_layout *layout, enum sr_field field) {
    enum sr_kind kind = sr_fields[field].kind;
    switch (field) {
    case SR_STRING_KIND_BIT:
        return 26; /* the kind and three flags follow, in a 32-bit word */
    case SR_RUNTIME_DEBUG_TABLE_END:
        return SR_DEBUG_TABLE_MAX;
    case SR_THREAD_ALLOCATION:
    case SR_THREAD_BASE_FRAME_STORAGE:
    case SR_THREAD_TASKS:
    case SR_THREAD_RUNNING_LOOP:
    case SR_THREAD_RUNNING_TASK:
        return 64 << 10; /* of _PyThreadStateImpl, which wraps the thread state */
    default:
        if (kind == SR_KIND_NONE)
            return UINT8_MAX;
        if (field == sr_kind_size_field(kind))
            return size_limit(kind);
        return layout->at[sr_kind_size_field(kind)] - sr_fields[field].width;
    }
}

static bool is_sound(const struct sr_layout *layout, enum sr_field field) {
    int32_t slot = layout->debug_slot[field];
    if (slot != SR_ABSENT && (slot < 0 || slot > layout->at[SR_RUNTIME_DEBUG_TABLE_END] - 8))
        return false;
    if (!sr_layout_has(layout, field))
        return presence_of(layout, field) != REQUIRED && slot == SR_ABSENT;
    return presence_of(layout, field) != FORBIDDEN && layout->at[field] >= 0 &&
           layout->at[field] <= value_limit(layout, field);
}

enum sr_field sr_layout_check(const struct sr_layout *layout) {
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++)
        if (!is_sound(layout, field))
            return field;
    return SR_NO_FIELD;
}

static uint64_t table_word(const uint8_t *table, int32_t slot) {
    uint64_t word;
    memcpy(&word, table + slot, sizeof word);
    return word;
}

static int32_t table_value(const uint8_t *table, int32_t slot) {
    uint64_t value = table_word(table, slot);
    return value > INT32_MAX ? INT32_MAX : (int32_t)value;
}

bool sr_layout_correct(struct sr_layout *layout, const uint8_t *table) {
    uint64_t version = table_word(table, SR_DEBUG_VERSION);
    if (memcmp(table, SR_DEBUG_COOKIE, 8) != 0 || version >> 16 != layout->version >> 16 ||
        table_word(table, SR_DEBUG_FREE_THREADED) != layout->free_threaded)
        return false;
    layout->version = (uint32_t)version;
    for (enum sr_field field = 0; field < SR_FIELD_COUNT; field++) {
        if (layout->debug_slot[field] != SR_ABSENT)
            layout->at[field] = table_value(table, layout->debug_slot[field]);
    }
    /* A patch release appended it, so an earlier one's thread state ends before it. */
    if (layout->at[SR_THREAD_CACHED_CHUNK] == layout->at[SR_THREAD_SIZE])
        layout->at[SR_THREAD_CACHED_CHUNK] = SR_ABSENT;
    return true;
}

const enum sr_field sr_asyncio_table[SR_ASYNCIO_TABLE_WORDS] = {
    SR_TASK_SIZE,
    SR_TASK_NAME,
    SR_TASK_AWAITED_BY,
    SR_TASK_IS_TASK,
    SR_TASK_AWAITED_BY_IS_SET,
    SR_TASK_COROUTINE,
    SR_TASK_NODE,
    SR_INTERPRETER_SIZE,
    SR_INTERPRETER_TASKS,
    SR_THREAD_ALLOCATION,
    SR_THREAD_RUNNING_LOOP,
    SR_THREAD_RUNNING_TASK,
    SR_THREAD_TASKS,
};

void sr_layout_correct_asyncio(struct sr_layout *layout, const uint8_t *table) {
    for (int32_t word = 0; word < SR_ASYNCIO_TABLE_WORDS; word++)
        layout->at[sr_asyncio_table[word]] = table_value(table, word * (int32_t)sizeof(uint64_t));
}
