/* When each sample starts, and what happens to its reads. */
#ifndef SR_ENGINE_TIMELINE_SCHEDULE_H
#define SR_ENGINE_TIMELINE_SCHEDULE_H

#include "engine/timeline/truth.h"
#include "layout/layout.h"

/* A live sample takes some 20 us, in which CPython makes about this many stores. */
enum { SR_SAMPLE_SPAN = 10000 };

enum sr_cue_action {
    SR_CUE_SAMPLE,  /* starts a sample at `instant`; the cues up to the next sample are its own */
    SR_CUE_ADVANCE, /* moves the target to `instant`, after `bytes` bytes of the access */
    SR_CUE_FAIL,    /* the access copies nothing */
    SR_CUE_CUT,     /* the access copies at most `bytes` */
    SR_CUE_KILL,    /* the process ends before the access. That counts as an advance. */
};

/* A write counts as an access, like a read. */
struct sr_cue {
    enum sr_cue_action action;
    sr_instant instant; /* the target never moves back, so an earlier one leaves it where it is */
    /* The sample's nth access, from 1, to an object of this kind. SR_KIND_NONE counts them all.
     * Naming a kind keeps a cue in place when the unwinder's other reads change. */
    enum sr_kind kind;
    uint32_t nth;
    uint32_t bytes;   /* an advance is moved back to a word boundary: aligned words do not tear */
    uint32_t repeats; /* of a sample: this many others, with no cues, come first at its instant */
};

/* Cues before the first sample are ignored. Unless the process is killed, a run ends with one more
 * sample, of the still target at the timeline's end, which exposes a poisoned cache. */
struct sr_schedule {
    SR_ARRAY(struct sr_cue) cues;
};

/* The position of the first SR_CUE_SAMPLE from `from` on, or the count of cues. */
static inline size_t sr_schedule_next_sample(const struct sr_schedule *schedule, size_t from) {
    while (from < schedule->cues.count && schedule->cues.items[from].action != SR_CUE_SAMPLE)
        from++;
    return SR_MIN(from, schedule->cues.count);
}

#endif
