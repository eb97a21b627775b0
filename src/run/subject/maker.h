/* How a subject gets a case's timeline from real CPython. A fuzz target links no recorder, so the
 * command line hands one in. Forked children may use it too. */
#ifndef SR_RUN_SUBJECT_MAKER_H
#define SR_RUN_SUBJECT_MAKER_H

#include "engine/case/case.h"
#include "engine/timeline/timeline.h"

/* A program as real CPython ran it. All zeros is none. */
struct sr_made_program {
    const struct sr_timeline *timeline; /* with its `recording`, and the start of each step */
    const char *departure;              /* how the run differs from the case, or null */
    bool reuses_recording;              /* of the last program, which differs only in its pokes */
    void *run;                          /* the maker's own */
};

enum sr_making {
    SR_MADE,
    SR_MAKING_REFUSED, /* this case cannot run on the Pythons at hand */
    SR_MAKING_FAILED,
};

struct sr_maker {
    /* The layout of the Python at hand that is most like `wanted`, in its series; or null. */
    const struct sr_layout *(*find_build)(const struct sr_layout *wanted, struct sr_error *error);
    /* Replaces *made. `program` has such a layout and no schedule steps, and the model runs all of
     * it. The same program gives the same stores. `source` names it in errors. */
    enum sr_making (*make)(const struct sr_case *program, const char *source,
                           struct sr_made_program *made, struct sr_error *error);
    /* How many stores of that step CPython has made where the model has made `stores`. */
    uint64_t (*count_stores)(const struct sr_made_program *made, size_t step, uint64_t stores);
    void (*release)(struct sr_made_program *made);
    /* Appends the case as a Python program. `comment` is a few lines without their '#'. */
    bool (*write_script)(const struct sr_case *test_case, const char *source, const char *comment,
                         struct sr_text *text, struct sr_error *error);
};

#endif
