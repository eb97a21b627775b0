/* Checks one stored case: replays it, and searches around it. */
#ifndef SR_SEARCH_REGRESS_REGRESS_H
#define SR_SEARCH_REGRESS_REGRESS_H

#include "run/load/corpus.h"
#include "search/findings/findings.h"

enum sr_finding_status { SR_NEW, SR_UNCHANGED, SR_FIXED, SR_ACCEPTED, SR_FINDING_STATUS_COUNT };

extern const char *const sr_finding_status_names[SR_FINDING_STATUS_COUNT];

struct sr_check_finding {
    struct sr_identity identity;
    enum sr_finding_status status;
    bool stored;  /* the case's own schedule gives it */
    size_t found; /* if it is new or unchanged: its index in the regression's `findings` */
    enum sr_finding_class needs; /* the least, of its hits with this status */
};

struct sr_check_counts {
    uint64_t samples, reads;   /* of the stored schedule */
    uint64_t judged, declined; /* stacks, in all the runs */
};

enum sr_check_end {
    SR_CHECK_RAN,
    SR_CHECK_SKIPPED, /* the unwinder or --python rules it out */
    SR_CHECK_FAILED,  /* the file is bad, the harness broke, or a check made ahead gave up */
};

struct sr_check {
    const struct sr_corpus_file *file;
    enum sr_check_end end;
    struct sr_error error; /* unless it ran */
    struct sr_build_name python;
    bool interrupted; /* so it may lack findings, and its counts mean little */
    double seconds;
    struct sr_check_counts counts;
    uint32_t missed_cues;  /* cues whose read never came */
    bool passes_recording; /* a cue lies past its end */
    uint64_t cue_digest;   /* of the reads that the cues met */
    bool cues_moved;       /* since the baseline */
    SR_ARRAY(struct sr_check_finding) findings;
};

/* All zeros is empty. */
struct sr_regression {
    SR_ARRAY(struct sr_check) checks;
    struct sr_findings findings; /* one for each case and identity */
    struct sr_findings saved;    /* those that were shrunk; set its `repeats` and `locate` first */
    bool ahead; /* give a check up at its first finding that is not accepted, and save nothing */
};

/* Appends a check of the file, which must outlive it. `effort` is the work, as in work.h, to spend
 * around a written case. A fuzzer's input gets a twentieth of it, as there are many of those. */
struct sr_check *sr_regress_check(struct sr_regression *regression,
                                  const struct sr_corpus_file *file, const struct sr_setup *setup,
                                  uint64_t effort);

size_t sr_check_count(const struct sr_check *check, enum sr_finding_status status);
void sr_check_counts_add(struct sr_check_counts *sum, const struct sr_check_counts *counts);

void sr_regression_release(struct sr_regression *regression);

#endif
