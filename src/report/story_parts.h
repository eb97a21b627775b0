/* What a story is made from, and what it holds. */
#ifndef SR_REPORT_STORY_PARTS_H
#define SR_REPORT_STORY_PARTS_H

#include "engine/case/case.h"
#include "engine/runner/runner.h"
#include "run/identity/crash.h"

/* The story's run again, with one change. */
struct sr_experiment {
    uint32_t sample;              /* the only one that is judged, and the last */
    const struct sr_patch *patch; /* or null */
    const sr_instant *still;      /* the schedule is one sample at this instant; or null */
};

struct sr_story_source {
    const char *title; /* such as the case's path */
    const struct sr_timeline *timeline;
    const struct sr_case *test_case; /* null, or with no program, for a recording */
    const struct sr_adapter *adapter;
    const struct sr_outcome *outcome; /* of a run with `trace` and without `keep_going` */
    /* How the process ended, if it did: SR_CRASH, SR_HANG or SR_BLOAT. Otherwise SR_EXACT. */
    enum sr_verdict death;
    const char *death_reason;  /* a phrase; may be null */
    const char *death_summary; /* the sanitizer's, in any number of lines; may be null */
    uint32_t finding;          /* without a death: the one to tell, of the outcome's */
    /* The outcome lasts until the next call. Null if no more work is to be spent. */
    const struct sr_outcome *(*experiment)(void *context, const struct sr_experiment *experiment,
                                           bool *died);
    void *context;
};

enum sr_lane {
    SR_LANE_HEADING, /* the start of a sample, or a fold that spans both lanes */
    SR_LANE_TARGET,
    SR_LANE_UNWINDER,
};

struct sr_story_line {
    enum sr_lane lane;
    bool guilty;
    bool folded;           /* stands for a dull run */
    struct sr_text label;  /* "read 4" */
    struct sr_text text;   /* "chunk 1 header, size 16384" */
    struct sr_text detail; /* lines that a page can unfold; often empty */
};

struct sr_stack_row {
    struct sr_text truth, reported; /* either may be empty */
    bool differs, folded;
};

struct sr_story {
    bool finding;
    bool drifted; /* it is clean, but its schedule was not followed */
    enum sr_verdict verdict;
    struct sr_text title;
    struct sr_text reason;  /* what is wrong, in a phrase */
    struct sr_text setting; /* the build, the unwinder, and whether the case is reachable */
    SR_ARRAY(struct sr_story_line) lines;
    struct sr_text cause; /* a sentence or two on the guilty pair */
    bool proven;          /* by experiment; otherwise `cause` is only what was seen */
    enum sr_field field;  /* that a proven cause names, or SR_NO_FIELD */
    uint32_t wrong_frame; /* in the answer's frames, or SR_NO_INDEX */
    /* The read to stop at in a debugger, as in sr_access. Both are 0 if there is none. */
    uint32_t guilty_sample, guilty_nth;
    struct sr_text strand;              /* whose stacks the rows show */
    SR_ARRAY(struct sr_stack_row) rows; /* leaf first */
    struct sr_text history;             /* its true stacks, a line each, if it had several */
    struct sr_text error_output; /* lines: the sanitizer's summary, or a profiler's own error */
    /* Whoever ran the unwinder adds these: */
    struct sr_crash_frame site; /* in the unwinder's source; its line is 0 if that is unknown */
    struct sr_text site_lines;  /* what happened there, and its callers */
    struct sr_text notes;       /* for a page: lines on counts and commands */
    struct sr_text case_text, program;
};

#endif
