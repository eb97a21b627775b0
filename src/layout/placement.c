#include "layout/placement.h"

/* These belong to no kind, and are offsets in an object. */
static bool is_loose_member(enum sr_field field) {
    return field == SR_WEAKREF_TARGET || field == SR_FUNCTION_CLOSURE || field == SR_METHOD_SELF ||
           field == SR_TUPLE_LENGTH || field == SR_TUPLE_ITEMS;
}

static bool is_aligned(const struct sr_layout *layout, enum sr_field field) {
    if (sr_fields[field].kind == SR_KIND_NONE && !is_loose_member(field))
        return true; /* a constant */
    return layout->at[field] % (sr_fields[field].width == 0 ? SR_WORD : sr_fields[field].width) ==
           0;
}

static bool is_in_object_header(const struct sr_layout *layout, enum sr_field field) {
    enum sr_kind kind = sr_fields[field].kind;
    bool follows_header = is_loose_member(field) || sr_kind_has_object_header(kind) ||
                          kind == SR_KIND_TASK || kind == SR_KIND_SET || kind == SR_KIND_INT;
    return follows_header && layout->at[field] < layout->at[SR_OBJECT_SIZE];
}

static bool starts_in_another(const struct sr_layout *layout, enum sr_field field) {
    /* The first is a size, and the second shares its place with the data pointer. */
    if (field == SR_RUNTIME_DEBUG_TABLE_END || field == SR_STRING_COMPACT_DATA)
        return false;
    for (enum sr_field other = SR_NO_FIELD + 1; other < SR_FIELD_COUNT; other++)
        if (other != field && sr_fields[other].kind == sr_fields[field].kind &&
            sr_layout_has(layout, other) &&
            (uint32_t)(layout->at[field] - layout->at[other]) < sr_fields[other].width)
            return true;
    return false;
}

static bool has_own_debug_slot(const struct sr_layout *layout, enum sr_field field) {
    int32_t slot = layout->debug_slot[field], tag_slot = layout->debug_slot[SR_INT_TAG];
    /* This line ends a generated file, so a cut can take its slot and leave the rest. */
    if (field == SR_INT_DIGITS && slot != (tag_slot == SR_ABSENT ? SR_ABSENT : tag_slot + SR_WORD))
        return false;
    if (slot == SR_ABSENT)
        return true;
    for (enum sr_field other = SR_NO_FIELD + 1; other < SR_FIELD_COUNT; other++)
        if (other != field && layout->debug_slot[other] == slot)
            return false;
    return slot > SR_DEBUG_FREE_THREADED && slot % SR_WORD == 0;
}

const char *sr_placement_fault(const struct sr_layout *layout, enum sr_field field) {
    if (!sr_layout_has(layout, field))
        return NULL;
    if (!is_aligned(layout, field))
        return "is not aligned";
    if (is_in_object_header(layout, field))
        return "lies in the object's header";
    if (starts_in_another(layout, field))
        return "overlaps another field";
    return has_own_debug_slot(layout, field) ? NULL : "has a wrong debug slot, or lacks one";
}
