/* The truth as a profiler with SR_STITCHES_TASKS tells it: each task's stack goes on through its
 * parents' and then its thread's. It is made for one window at a time, because every change of a
 * thread changes the stack of each of its tasks. */
#ifndef SR_ENGINE_ORACLE_STITCH_H
#define SR_ENGINE_ORACLE_STITCH_H

#include "engine/oracle/living_strands.h"
#include "engine/timeline/timeline.h"

struct sr_stitched_task {
    uint32_t first, count; /* in `stacks` */
    bool begun, done, changing;
};

/* All zeros is empty. */
struct sr_stitcher {
    struct sr_truth truth; /* owns its frames and its array of strands, and borrows the rest */
    const struct sr_timeline *timeline;
    uint64_t revision;
    struct sr_period window;
    bool has_ring;
    struct sr_living_strands living;
    SR_ARRAY(uint32_t) loop_threads;
    SR_ARRAY(struct sr_stitched_task) tasks; /* by strand */
    SR_ARRAY(struct sr_true_stack) stacks;
    SR_ARRAY(uint32_t) path, ancestors;
    struct sr_period operation; /* of every task that has a changing part */
};

/* Strands and frames keep their indexes, but a task has only its stacks in the window. The same
 * arguments give the same truth, which lasts until the next call. Null if it would be too large,
 * as where thousands of tasks stand on a thread that changes thousands of times. Null too if tasks
 * wait for one another in a ring, which has no one right stitching. */
const struct sr_truth *sr_stitch(struct sr_stitcher *stitcher, const struct sr_timeline *timeline,
                                 struct sr_period window);
void sr_stitcher_release(struct sr_stitcher *stitcher);

#endif
