/* The true stacks of a timeline, at every instant.
 *
 * An operation such as a call takes several stores and takes effect somewhere among them. While
 * it is under way its strand is *busy*, and each stack that it passes through is true. */
#ifndef SR_ENGINE_TIMELINE_TRUTH_H
#define SR_ENGINE_TIMELINE_TRUTH_H

#include <stdint.h>

#include "base/array.h"
#include "base/text.h"

/* Instant N is the state after N events. */
typedef uint32_t sr_instant;

#define SR_FOREVER UINT32_MAX
#define SR_NO_INDEX UINT32_MAX

/* Both ends are included. */
struct sr_period {
    sr_instant first, last;
};

static inline bool sr_period_holds(struct sr_period period, sr_instant instant) {
    return period.first <= instant && instant <= period.last;
}

static inline bool sr_periods_overlap(struct sr_period a, struct sr_period b) {
    return a.first <= b.last && b.first <= a.last;
}

/* UTF-8 in sr_truth.text. */
struct sr_true_text {
    uint32_t offset, length;
};

struct sr_true_code {
    struct sr_true_text qualname, name, file;
    struct sr_period life;
    bool loop; /* an event loop's own function */
};

/* Frames are immutable and stacks share their callers. A new line makes a new frame. */
struct sr_true_frame {
    uint32_t caller;     /* an earlier frame, or SR_NO_INDEX at the root */
    uint32_t code;       /* SR_NO_INDEX for a native marker */
    int32_t line;        /* 0 for none */
    uint32_t activation; /* the same from a call to its return, whatever the line */
};

struct sr_true_stack {
    struct sr_period period;
    uint32_t leaf;   /* SR_NO_INDEX for an empty stack */
    uint64_t parent; /* the id of a task's or a greenlet's parent, or 0 */
};

/* Several tasks may wait for one. Its stacks name one of them, and any other is as true. */
struct sr_other_parent {
    uint64_t task, parent;
    struct sr_period period;
};

enum sr_strand_kind { SR_STRAND_THREAD, SR_STRAND_TASK, SR_STRAND_GREENLET };

/* Something that has a stack. */
struct sr_strand {
    enum sr_strand_kind kind;
    uint64_t id;    /* native_thread_id, or the address of a task or a greenlet */
    uint64_t alias; /* thread_id */
    int64_t interpreter;
    struct sr_true_text name; /* of a task */
    uint32_t base;            /* in a stitched truth: 1 + the thread that a task stands on */
    bool optional;            /* in a stitched truth: an unwinder need not report it */
    uint64_t parent;          /* for the stacks that are set from now on */
    /* It exists wherever it has a stack. Both ends of the periods only ever rise. */
    SR_ARRAY(struct sr_true_stack) stacks;
    /* From the instant before an operation's first store to the instant after its last. */
    SR_ARRAY(struct sr_period) operations;
};

struct sr_truth {
    struct sr_text text;
    SR_ARRAY(struct sr_true_code) codes;
    SR_ARRAY(struct sr_true_frame) frames;
    SR_ARRAY(struct sr_strand) strands;
    /* Operations on the lists of interpreters, threads and tasks, which can hide any of them. */
    SR_ARRAY(struct sr_period) list_operations;
    SR_ARRAY(struct sr_other_parent) other_parents;
};

/* Empties the truth and keeps its room, but for that of long strands. */
void sr_truth_clear(struct sr_truth *truth);
void sr_truth_release(struct sr_truth *truth);

struct sr_true_text sr_truth_add_text(struct sr_truth *truth, struct sr_slice text);
struct sr_slice sr_truth_text(const struct sr_truth *truth, struct sr_true_text text);

/* Returns the new frame's index. */
uint32_t sr_truth_add_frame(struct sr_truth *truth, struct sr_true_frame frame);
/* Puts a native marker on `caller`. Returns `caller` itself if that is a marker or is empty. */
uint32_t sr_truth_add_native(struct sr_truth *truth, uint32_t caller);
/* Returns the index of a new strand, which does not exist until it is given a stack. */
uint32_t sr_truth_add_strand(struct sr_truth *truth, enum sr_strand_kind kind, uint64_t id);

/* An operation is begin, any number of sets, and end. With no store between its begin and its
 * end, the last stack that it set simply starts at that instant. */
void sr_strand_begin(struct sr_strand *strand, sr_instant now);
void sr_strand_set_stack(struct sr_strand *strand, uint32_t leaf);
void sr_strand_end(struct sr_strand *strand, sr_instant now);
/* Ends an operation after which the strand no longer exists. */
void sr_strand_end_and_vanish(struct sr_strand *strand, sr_instant now);

/* The stacks that are true somewhere in `window` are the *count from the returned one on. */
const struct sr_true_stack *sr_strand_stacks_in(const struct sr_strand *strand,
                                                struct sr_period window, size_t *count);
/* The innermost frame of an event loop's own function, from `leaf` down, or SR_NO_INDEX. */
uint32_t sr_truth_find_loop(const struct sr_truth *truth, uint32_t leaf);
/* Whether `window` holds a store of one of these operations, or lies inside one. */
bool sr_operations_touch(const struct sr_period *operations, size_t count, struct sr_period window);

#endif
