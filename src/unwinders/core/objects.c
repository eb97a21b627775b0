#include "unwinders/core/objects.h"

#include "bugs/bugs.h"

enum {
    LONGEST_TYPE_NAME = 32,
    MOST_BASES = 8,
    SET_ENTRY_SIZE = 16, /* a key and its hash */
    /* A set grows fourfold, and does not shrink when members leave. */
    MOST_SET_SLOTS = SR_MAX_TASKS * 8,
    DIGIT_BITS = 30,
    DIGIT_SIZE = 4,
    MOST_DIGITS = 3,
    INT_SIGN_BITS = 3, /* of lv_tag. 2 means negative. */
};

static enum sr_class class_named(const char *name, size_t room) {
    static const struct {
        const char *name;
        enum sr_class class;
    } classes[] = {
        {"coroutine", SR_CLASS_GENERATOR},
        {"generator", SR_CLASS_GENERATOR},
        {"async_generator", SR_CLASS_GENERATOR},
        {"async_generator_asend", SR_CLASS_WRAPPER},
        {"async_generator_athrow", SR_CLASS_WRAPPER},
        {"coroutine_wrapper", SR_CLASS_WRAPPER},
        {"anext_awaitable", SR_CLASS_WRAPPER},
        {"_asyncio.Task", SR_CLASS_TASK},
        {"TaskGroup", SR_CLASS_TASK_GROUP},
        {"weakref.ReferenceType", SR_CLASS_WEAKREF},
        {"function", SR_CLASS_FUNCTION},
        {"method", SR_CLASS_METHOD},
        {"int", SR_CLASS_INT},
        {"set", SR_CLASS_SET},
        {"NoneType", SR_CLASS_NONE},
    };
    for (size_t i = 0; i < sizeof classes / sizeof classes[0]; i++) {
        size_t size = strlen(classes[i].name) + 1;
        if (size <= room && memcmp(name, classes[i].name, size) == 0)
            return classes[i].class;
    }
    return SR_CLASS_OTHER;
}

/* A type outlives its instances and keeps its name, so nothing here needs a claim. */
static enum sr_class classify_type(struct sr_reader *reader, uint64_t type) {
    static const enum sr_field fields[] = {SR_TYPE_NAME, SR_TYPE_BASE, SR_NO_FIELD};
    struct sr_buffer *name = &reader->scratch[SR_KIND_OBJECT];
    enum sr_class class = SR_CLASS_OTHER;
    for (unsigned bases = 0; type != 0 && bases < MOST_BASES && class == SR_CLASS_OTHER; bases++) {
        struct sr_view view;
        if (!sr_view_fields(reader, fields, type, &view))
            return SR_CLASS_UNREADABLE;
        /* A name may lie at the end of a mapping, so a short copy will do if it ends. */
        size_t length =
            sr_copy_to_use(reader, sr_peek(reader, &view, SR_TYPE_NAME), LONGEST_TYPE_NAME, name);
        if (length < LONGEST_TYPE_NAME &&
            (length == 0 || memchr(name->bytes, '\0', length) == NULL))
            return SR_CLASS_UNREADABLE;
        class = class_named((const char *)name->bytes, length);
        type = sr_peek(reader, &view, SR_TYPE_BASE);
    }
    return class;
}

enum sr_class sr_class_of(struct sr_objects *objects, uint64_t object) {
    uint64_t type;
    if (!sr_fetch(objects->reader, object, SR_OBJECT_TYPE, &type))
        return SR_CLASS_UNREADABLE;
    for (size_t i = 0; i < objects->known_count; i++)
        if (objects->known[i].type == type)
            return objects->known[i].class;
    enum sr_class class = classify_type(objects->reader, type);
    if (class != SR_CLASS_UNREADABLE && objects->known_count < SR_KNOWN_TYPES) {
        objects->known[objects->known_count].type = type;
        objects->known[objects->known_count++].class = class;
    }
    return class;
}

bool sr_int_read(struct sr_reader *reader, uint64_t address, uint64_t *value) {
    uint64_t tag;
    if (!sr_fetch(reader, address, SR_INT_TAG, &tag))
        return false;
    bool tagged = sr_layout_traits(&reader->layout)->tagged_ints;
    uint64_t count = tagged ? tag >> INT_SIGN_BITS : tag;
    if (count > MOST_DIGITS || (tagged && (tag & 2) != 0))
        return false;
    size_t copied = SR_BUG(INT_DIGITS_NOT_COPIED) ? 1 : count;
    const uint8_t *digits = sr_take_block(
        reader, SR_KIND_INT, address + reader->layout.at[SR_INT_DIGITS], copied * DIGIT_SIZE);
    *value = 0;
    for (size_t i = count; i > 0 && digits != NULL; i--) {
        if (*value >> (64 - DIGIT_BITS) != 0)
            return false;
        *value = *value << DIGIT_BITS | sr_load(digits + (i - 1) * DIGIT_SIZE, DIGIT_SIZE);
    }
    return digits != NULL;
}

enum sr_set_reading sr_set_read(struct sr_reader *reader, uint64_t address, sr_addresses *members) {
    static const enum sr_field fields[] = {SR_SET_USED, SR_SET_MASK, SR_SET_TABLE, SR_NO_FIELD};
    struct sr_view set;
    if (!sr_view_fields(reader, fields, address, &set))
        return SR_SET_UNREADABLE;
    uint64_t missing = sr_take(reader, &set, SR_SET_USED);
    uint64_t mask = sr_take(reader, &set, SR_SET_MASK);
    bool in_part = mask >= MOST_SET_SLOTS && mask <= UINT32_MAX && (mask & (mask + 1)) == 0;
    if (in_part)
        mask = MOST_SET_SLOTS - 1;
    uint64_t size = (mask + 1) * SET_ENTRY_SIZE;
    if (SR_BUG(SET_MASK_OVERFLOW) ? size > (uint64_t)MOST_SET_SLOTS * SET_ENTRY_SIZE
                                  : mask >= MOST_SET_SLOTS)
        return SR_SET_UNREADABLE;
    const uint8_t *table =
        sr_take_block(reader, SR_KIND_SET, sr_take(reader, &set, SR_SET_TABLE), size);
    if (table == NULL)
        return SR_SET_UNREADABLE;
    for (uint64_t slot = 0; slot <= mask; slot++) {
        uint64_t key = sr_load(table + slot * SET_ENTRY_SIZE, sizeof key);
        uint64_t hash = sr_load(table + slot * SET_ENTRY_SIZE + sizeof key, sizeof hash);
        if (key == 0 || hash == UINT64_MAX) /* never used, or emptied */
            continue;
        uint64_t *member = SR_VECTOR_PUSH(&reader->heap, *members);
        if (member == NULL)
            return SR_SET_UNREADABLE;
        *member = key;
        missing--;
    }
    return in_part ? SR_SET_IN_PART : missing == 0 ? SR_SET_WHOLE : SR_SET_UNREADABLE;
}
