/* Where one build of CPython keeps each field. Layouts are plain data: copy them freely. */
#ifndef SR_LAYOUT_LAYOUT_H
#define SR_LAYOUT_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "layout/traits.h"

enum { SR_WORD = 8 }; /* the bytes of a pointer in the target */

/* The structures of CPython. Fuzzer inputs and recordings store these numbers: append only. */
enum sr_kind {
    SR_KIND_NONE,
    SR_KIND_RUNTIME,
    SR_KIND_INTERPRETER,
    SR_KIND_THREAD,
    SR_KIND_CFRAME,
    SR_KIND_CHUNK,
    SR_KIND_FRAME,
    SR_KIND_GENERATOR,
    SR_KIND_CODE,
    SR_KIND_STRING,
    SR_KIND_LINETABLE,
    SR_KIND_TLBC,
    SR_KIND_FRAME_OBJECT,
    SR_KIND_TYPE,
    SR_KIND_OBJECT,
    SR_KIND_TASK,
    SR_KIND_NODE,
    SR_KIND_SET,
    SR_KIND_INT,
    SR_KIND_AWAITED,
    SR_KIND_GREENLET,
    SR_KIND_COUNT
};

enum sr_field {
#define SR_FIELD(kind, id, name, width) SR_##id,
#include "layout/fields.def"
#undef SR_FIELD
    SR_FIELD_COUNT
};

struct sr_field_info {
    const char *name;
    enum sr_kind kind;
    uint8_t width;
};

extern const struct sr_field_info sr_fields[SR_FIELD_COUNT];
extern const char *const sr_kind_names[SR_KIND_COUNT];

/* As in sr_fields, but known to the compiler where the field is. */
static inline size_t sr_field_width(enum sr_field field) {
    static const uint8_t widths[SR_FIELD_COUNT] = {
#define SR_FIELD(kind, id, name, width) width,
#include "layout/fields.def"
#undef SR_FIELD
    };
    return widths[field];
}

/* The field that holds a structure's size, or SR_NO_FIELD. */
enum sr_field sr_kind_size_field(enum sr_kind kind);

/* Whether the fields of SR_KIND_OBJECT count as its own. */
bool sr_kind_has_object_header(enum sr_kind kind);

enum { SR_ABSENT = -1 };

/* _PyInterpreterFrame.owner. Entry frames are 3, and on 3.14 may be 4. */
enum { SR_OWNER_THREAD, SR_OWNER_GENERATOR, SR_OWNER_FRAME_OBJECT, SR_OWNER_ENTRY };

/* The head of _Py_DebugOffsets, which opens _PyRuntime from 3.13. */
#define SR_DEBUG_COOKIE "xdebugpy"
enum { SR_DEBUG_VERSION = 8, SR_DEBUG_FREE_THREADED = 16, SR_DEBUG_TABLE_MAX = 2048 };

struct sr_layout {
    uint32_t version; /* PY_VERSION_HEX */
    bool free_threaded;
    int32_t at[SR_FIELD_COUNT];         /* an offset, size or constant, or SR_ABSENT */
    int32_t debug_slot[SR_FIELD_COUNT]; /* where _Py_DebugOffsets repeats it, or SR_ABSENT */
};

static inline const struct sr_traits *sr_layout_traits(const struct sr_layout *layout) {
    return sr_traits_of(layout->version, layout->free_threaded);
}

/* 3.14 and 3.14t are two series. */
static inline bool sr_layout_same_series(const struct sr_layout *a, const struct sr_layout *b) {
    return a->version >> 16 == b->version >> 16 && a->free_threaded == b->free_threaded;
}

static inline bool sr_layout_has(const struct sr_layout *layout, enum sr_field field) {
    return layout->at[field] != SR_ABSENT;
}

/* The field of a structure that holds the byte at `offset`, or SR_NO_FIELD. */
enum sr_field sr_field_at(const struct sr_layout *layout, enum sr_kind kind, uint64_t offset);

struct sr_build_name {
    char text[16];
};

/* "3.14t": the series, as in `--python`. */
struct sr_build_name sr_layout_series(const struct sr_layout *layout);
/* "3.14.7t". */
struct sr_build_name sr_layout_release(const struct sr_layout *layout);

/* The first field that is missing although this version needs it, or that lies outside its
 * structure or past the stated size limits. SR_NO_FIELD means that the layout is safe to use. */
enum sr_field sr_layout_check(const struct sr_layout *layout);

/* Overwrites *layout with the values in a target's _Py_DebugOffsets, of which `table` holds
 * at[SR_RUNTIME_DEBUG_TABLE_END] bytes. False if the table is not of this series. The values come
 * from the target, so check the layout afterwards. */
bool sr_layout_correct(struct sr_layout *layout, const uint8_t *table);

/* The same from the table in section .AsyncioDebug, from 3.14. */
enum { SR_ASYNCIO_TABLE_WORDS = 13 };
void sr_layout_correct_asyncio(struct sr_layout *layout, const uint8_t *table);
/* The field that each word of that table gives. */
extern const enum sr_field sr_asyncio_table[SR_ASYNCIO_TABLE_WORDS];

#endif
