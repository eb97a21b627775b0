/* Serves an unwinder's reads and writes as a schedule says, and as the kernel would. The runner
 * serves them from a timeline's playback, and a threaded scenario from real memory.
 *
 * Like process_vm_readv, a read first takes hold of its pages, as far as they are mapped. If the
 * target moves during the copy, the rest of the read sees its stores, but not its mappings: a page
 * that is unmapped or replaced meanwhile stays as it last was. */
#ifndef SR_ENGINE_RUNNER_SERVER_H
#define SR_ENGINE_RUNNER_SERVER_H

#include "engine/oracle/oracle.h"
#include "engine/timeline/object_lookup.h"
#include "engine/timeline/schedule.h"

/* One read or write by the unwinder. */
struct sr_access {
    uint64_t address;
    uint32_t length;
    uint32_t copied; /* less than `length` after a failure, a cut or an unmapped page */
    uint32_t sample; /* from 1 */
    uint32_t nth;    /* in its sample, from 1 */
    enum sr_kind kind;
    uint32_t nth_of_kind; /* with `kind`, the anchored way to name it in a cue */
    /* The object there as the target stood before any advance for this access, or SR_NO_INDEX. */
    uint32_t object;
    struct sr_period served; /* the instants of its first and last byte */
    uint32_t torn_at;        /* the bytes copied before an advance inside it, or 0 */
    uint64_t written;        /* the first bytes of a write, so that a story can repeat it */
    bool write;
    bool faulted; /* the schedule failed it or cut it short, or a cut has left out its page */
    bool ended;   /* it failed because the process had ended */
};

/* The target's memory, which only moves forward. */
struct sr_target_memory {
    void *context;
    /* Stops at the first unmapped page, and returns the bytes copied. */
    size_t (*copy)(void *context, uint64_t address, void *buffer, size_t length, bool write);
    /* Returns the instant at which it then stands. */
    sr_instant (*move)(void *context, sr_instant instant);
};

/* The target moves to `instant` after `offset` bytes of an access. */
struct sr_move {
    size_t offset;
    sr_instant instant;
};

/* Set the first member, and zero the rest. */
struct sr_server {
    struct sr_target_memory memory;
    const struct sr_timeline *timeline;
    sr_instant now;
    /* The sampler may hold a lock from before its first access, so a move there is inside the
     * sample. */
    bool waits_for_hooks;
    bool ended;    /* the process has gone */
    bool injected; /* an access was denied bytes that the kernel would have given it */

    /* Of the sample: */
    struct sr_circumstances *circumstances;
    const struct sr_cue *cues; /* without its SR_CUE_SAMPLE */
    size_t cue_count, fired;
    bool needs_kinds;
    uint32_t counts[SR_KIND_COUNT]; /* accesses so far; SR_KIND_NONE counts them all */
    uint32_t due[SR_KIND_COUNT];    /* no cue names an access between `counts` and this one */

    /* Of the access: */
    size_t allowed;                 /* the most that may be copied */
    SR_ARRAY(struct sr_move) moves; /* by offset */

    struct sr_object_lookup lookup;
    uint64_t mappings_revision;
    SR_ARRAY(sr_instant) mappings; /* the timeline's events that map or unmap */
    SR_ARRAY(bool) replaced;       /* by page of the access: it is no longer the target's */
};

/* Call it before each run, with the memory at `now`. */
void sr_server_restart(struct sr_server *server, const struct sr_timeline *timeline,
                       sr_instant now);
void sr_server_release(struct sr_server *server);

/* Starts the sample whose SR_CUE_SAMPLE is at `position`, and moves the target to it. The count of
 * cues stands for the closing sample. With a null `schedule` the target stays where it is, and the
 * sample has no cues. *circumstances is kept up to date until the next sample. */
void sr_server_start_sample(struct sr_server *server, const struct sr_schedule *schedule,
                            size_t position, struct sr_circumstances *circumstances);

/* An access takes both calls. The first fills in all that is known before the copy, which may
 * crash. Its kind and object are found only with `identify`, or if a cue needs them. */
void sr_server_plan(struct sr_server *server, struct sr_access *access, size_t length,
                    bool identify);
/* Returns the bytes copied. */
size_t sr_server_copy(struct sr_server *server, struct sr_access *access, void *buffer);

#endif
