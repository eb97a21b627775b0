/* Tells Python objects apart by their types' names, and reads ints and sets. */
#ifndef SR_UNWINDERS_CORE_OBJECTS_H
#define SR_UNWINDERS_CORE_OBJECTS_H

#include "unwinders/core/reader.h"

/* A subclass counts as its base. */
enum sr_class {
    SR_CLASS_UNREADABLE,
    SR_CLASS_OTHER,
    SR_CLASS_GENERATOR, /* or a coroutine, or an async generator */
    SR_CLASS_WRAPPER,   /* an awaitable whose first member is what it drives */
    SR_CLASS_TASK,
    SR_CLASS_TASK_GROUP,
    SR_CLASS_WEAKREF,
    SR_CLASS_FUNCTION,
    SR_CLASS_METHOD,
    SR_CLASS_INT,
    SR_CLASS_SET,
    SR_CLASS_NONE,
};

enum { SR_KNOWN_TYPES = 32 };

typedef SR_VECTOR(uint64_t) sr_addresses;

struct sr_objects {
    struct sr_reader *reader;
    /* Heap types die, so set this to 0 for each attempt. */
    size_t known_count;
    struct {
        uint64_t type;
        enum sr_class class;
    } known[SR_KNOWN_TYPES];
};

enum sr_class sr_class_of(struct sr_objects *objects, uint64_t object);

/* False if the int is negative or needs more than 64 bits. */
bool sr_int_read(struct sr_reader *reader, uint64_t address, uint64_t *value);

enum sr_set_reading {
    SR_SET_UNREADABLE, /* or its members are not the ones that it counts, as in a resize */
    SR_SET_IN_PART,    /* its table is past the limit, so only the start of that was read */
    SR_SET_WHOLE,
};

/* Appends the members of a set. */
enum sr_set_reading sr_set_read(struct sr_reader *reader, uint64_t address, sr_addresses *members);

#endif
