/* What a search works on: a case or a recording, with its timeline and its schedule. */
#ifndef SR_RUN_SUBJECT_SUBJECT_H
#define SR_RUN_SUBJECT_SUBJECT_H

#include "engine/case/case.h"
#include "engine/timeline/schedule.h"
#include "engine/timeline/timeline.h"
#include "run/subject/setup.h"

enum sr_origin { SR_FROM_TEXT, SR_FROM_FUZZER_INPUT, SR_FROM_RECORDING };

/* All zeros is empty. It points into itself, so do not copy or move one. */
struct sr_subject {
    enum sr_origin origin;
    const char *target;       /* for a fuzzer input, the fuzz target that it was decoded for */
    struct sr_case test_case; /* over a recording: schedule steps only, and no layout */
    struct sr_timeline timeline;
    struct sr_schedule schedule;
    struct sr_text path;          /* of the file that it was loaded from, or empty */
    struct sr_text recording;     /* the absolute path of the recording, or empty */
    struct sr_text layout_file;   /* the absolute path of a layout file that the case names */
    struct sr_recording *process; /* the recording less its timeline, which points to it; or null */
    struct sr_layout own_layout;
    struct sr_model *model;
    bool borrows_timeline;
    bool unsupported; /* loading failed only because of the adapter's builds, or of --python */
};

/* Starts a subject from a case in memory, which is copied. Steps that cannot run are dropped. */
void sr_subject_from_case(struct sr_subject *subject, const struct sr_case *test_case,
                          const struct sr_adapter *adapter);

/* Makes *copy a subject that can be changed on its own. The original must outlive it. */
void sr_subject_borrow(struct sr_subject *copy, const struct sr_subject *original,
                       const struct sr_adapter *adapter);

/* Replaces the case with a copy of `variant`, and rebuilds the timeline and the schedule. Steps
 * that cannot run are dropped. A recording stays as it is. */
void sr_subject_set_case(struct sr_subject *subject, const struct sr_case *variant);
/* Keeps the program and the timeline, and replaces the schedule. Its instants must not fall. */
void sr_subject_set_schedule(struct sr_subject *subject, const struct sr_schedule *schedule);

/* Appends the text of a `.case` file. `comment` is whole lines without their '#', or null. */
void sr_subject_write(const struct sr_subject *subject, const char *comment, struct sr_text *text);

void sr_subject_release(struct sr_subject *subject);

#endif
