/* Follows the chain of frames of one thread state, and tells a real stack from a passing mess.
 *
 * Bytes alone cannot tell: a frame's stale `previous` may lead to a perfectly good chain. History
 * can. One store may pop frames, push frames that have not started, or move the instruction
 * pointer. Any other change leaves no stack, until such a change from the last real one follows,
 * a greenlet switch has brought a whole stack with its own data stack, or the new leaf runs. */
#ifndef SR_CPYTHON_RECORD_CHAIN_H
#define SR_CPYTHON_RECORD_CHAIN_H

#include "cpython/record/cframes.h"
#include "cpython/record/datastack.h"

/* A watch map gives, for a word of memory, who must look again when it is written. */
#define SR_WATCH(watcher, depth) ((uint64_t)((watcher) + 1) << 32 | (depth))
#define SR_WATCHER_OF(watch) ((uint32_t)((watch) >> 32) - 1)

struct sr_chain_link {
    struct sr_decoded_frame frame;
    uint32_t object;
    uint32_t below, top; /* the true stacks without it and with it */
    uint32_t activation;
    uint64_t stack_end; /* where the data stack's top rests while it is the leaf, or 0 if unknown */
};

enum sr_chain_state {
    SR_CHAIN_AT_REST,
    SR_CHAIN_BUSY,     /* `leaf` is true, but a frame or a chunk is half made or half gone */
    SR_CHAIN_STARTING, /* the leaf has not started, and `leaf` is true unless it is relinked */
    SR_CHAIN_BROKEN,   /* the memory holds no stack */
};

/* Set the first two members, and zero the rest. */
struct sr_followed_chain {
    uint64_t thread;  /* the thread state */
    uint32_t watcher; /* its number in the watch map */

    enum sr_chain_state state;
    uint32_t leaf;
    uint32_t
        entry_passed; /* the stack with only its entry, if the leaf has just been entered from C */
    bool moved;       /* the latest look found a change */
    bool relinked;    /* it found that the last SR_CHAIN_STARTING had a stale caller */

    SR_ARRAY(struct sr_chain_link) links; /* root first */
    size_t real;                          /* those of the last real stack */
    size_t intact;                        /* those that no store has touched since */
    bool known;                           /* there has been a real stack */
    uint64_t real_cframe;                 /* which had this cframe */
    sr_instant linked;                    /* when the number of links last changed */
    struct sr_cframes cframes;
    struct sr_datastack datastack;
    SR_ARRAY(struct sr_decoded_frame) fresh;
};

/* A store has hit one of the words that the chain put in the watch map. */
void sr_chain_touch(struct sr_followed_chain *chain, uint64_t watch);
/* Whether it depends on words that it cannot watch, and must look again after every store. */
static inline bool sr_chain_is_unsettled(const struct sr_followed_chain *chain) {
    return chain->state >= SR_CHAIN_STARTING;
}
/* Decodes what has changed. `event` has just been applied, and is null at the first look. */
void sr_chain_look(struct sr_followed_chain *chain, struct sr_object_index *object_index,
                   struct sr_address_map *watches, const struct sr_event *event);
/* With an object index, marks the thread's frames dead. */
void sr_chain_release(struct sr_followed_chain *chain, struct sr_object_index *object_index);

#endif
