/* Turns an unwinder's sr_note_use calls into the words of its reads that it looked at. Words that
 * no store changes are left out, since no schedule can give them another value. Private to
 * sr_explore. */
#ifndef SR_SEARCH_EXPLORE_USES_H
#define SR_SEARCH_EXPLORE_USES_H

#include "engine/runner/runner.h"

enum { SR_USES_FILTER_WORDS = 1 << 20, SR_USES_SLOTS = 1024 };

/* Has every word that the timeline changes after its start, and a few others. */
struct sr_changing_words {
    uint64_t bits[SR_USES_FILTER_WORDS / 64];
};

/* Release it with free(). */
struct sr_changing_words *sr_changing_words_new(const struct sr_timeline *timeline);

struct sr_copy {
    uintptr_t buffer;
    uint64_t address;
    size_t length;
    uint32_t read; /* the caller's number for it, or SR_NO_INDEX if its words are not wanted */
};

/* All zeros is ready for sr_uses_restart, once the first three members are set. */
struct sr_uses {
    const struct sr_changing_words *changing;
    /* `byte` is where the word starts in the read, which for its first word is 0. */
    void (*on_word)(void *context, uint32_t read, uint32_t byte);
    void *context;
    SR_ARRAY(struct sr_copy) copies; /* oldest first */
    /* By a hash of a buffer's address: no copy from this index on has touched that part. */
    uint32_t untouched_from[SR_USES_SLOTS];
};

/* Call it before each run. */
void sr_uses_restart(struct sr_uses *uses);
/* A write counts as used whole. */
void sr_uses_add_access(struct sr_uses *uses, const struct sr_access *access, const void *buffer,
                        uint32_t read);
/* The bytes belong to the last read that copied to them. */
void sr_uses_add(struct sr_uses *uses, const void *bytes, size_t length);

#endif
