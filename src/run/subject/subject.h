/* What every search works on: a timeline with its schedule, an unwinder, and what that is held to.
 * The timeline is made from the case's program, by the model or by real CPython, or else is fixed,
 * as a recording is. */
#ifndef SR_RUN_SUBJECT_SUBJECT_H
#define SR_RUN_SUBJECT_SUBJECT_H

#include "cpython/model/model.h"
#include "engine/case/bytes.h"
#include "engine/case/text.h"
#include "run/subject/real_program.h"
#include "run/subject/setup.h"

enum sr_origin { SR_FROM_TEXT, SR_FROM_FUZZER_INPUT, SR_FROM_RECORDING };

/* Of a fuzzer's input. The shortest cases for known bugs have about ten. */
enum { SR_FUZZ_STEPS = 128 };

/* Set `setup`, and zero the rest. It points into itself, so do not copy or move one. */
struct sr_subject {
    const struct sr_setup *setup;
    struct sr_model_options model_options; /* may be set too, but for what the adapter decides */
    uint32_t real_store_limit; /* may be set: a program with more in the model is not recorded */
    enum sr_origin origin;
    const char *target;       /* for a fuzzer input, the fuzz target that it was decoded for */
    struct sr_case test_case; /* on a fixed timeline: schedule steps only, and no layout */
    size_t given_steps;       /* with those that could not run */
    struct sr_timeline timeline;
    struct sr_schedule schedule;
    struct sr_text path;        /* of the file that it was loaded from, or empty */
    struct sr_case_origin file; /* the recording or the layout file, by its absolute path */
    struct sr_layout own_layout;
    struct sr_model *model; /* null until it has run a program */
    /* The recording less its timeline, which points to it; or null. A fuzzer links no code that
     * knows one, so whoever loads it says how it is freed. */
    struct sr_recording *process;
    void (*free_process)(struct sr_recording *process);
    struct sr_timeline modelled; /* for a real case: the model's timeline of its program */
    struct sr_real_program real;
    enum sr_making making;   /* unless it is SR_MADE, the case has no timeline and must not run */
    struct sr_error trouble; /* why */
    bool fixed, borrows_timeline;
    bool unsupported; /* loading failed only because of the adapter, or of --python */
};

/* Replaces the case with a copy of `test_case`, and rebuilds the timeline and the schedule. Steps
 * that cannot run are dropped. On a fixed timeline, all but the schedule steps are. A case that is
 * `real`, and any case for a profiler, runs on the Python at hand, and `making` says how that went.
 */
void sr_subject_set_case(struct sr_subject *subject, const struct sr_case *test_case);
/* The same, but on real CPython, with its schedule moved to the instants that correspond. */
void sr_subject_set_real_case(struct sr_subject *subject, const struct sr_case *test_case);
/* False, with the cause, if real CPython did not run the case just set. */
bool sr_subject_check_made(const struct sr_subject *subject, struct sr_error *error);
/* False, naming its line in the subject's path, if a step of the case just set was dropped. */
bool sr_subject_ran_whole(const struct sr_subject *subject, const struct sr_case *given,
                          struct sr_error *error);
/* Keeps the program and the timeline, and replaces the schedule. Its instants must not fall. */
void sr_subject_set_schedule(struct sr_subject *subject, const struct sr_schedule *schedule);

/* For errors. */
static inline const char *sr_subject_name(const struct sr_subject *subject) {
    return subject->path.length > 0 ? subject->path.bytes : "the case";
}
/* The model's timeline of its program, even if the case is real. */
static inline const struct sr_timeline *sr_subject_modelled(const struct sr_subject *subject) {
    return subject->test_case.real ? &subject->modelled : &subject->timeline;
}
/* Whether a profiler runs on a real program: each run then takes a hundred times the core's. */
static inline bool sr_subject_is_slow(const struct sr_subject *subject) {
    return subject->setup->is_profiler && !subject->fixed;
}
/* For a search. A stored schedule is judged whole: clear `spares_injected` for one. */
struct sr_run_options sr_subject_run_options(const struct sr_subject *subject);

/* What a fuzzer's input means for this subject. Fuzzers and replays must agree on it. It is on the
 * build that the setup asks for, or else its own, or else the next that the adapter has. */
void sr_subject_decode(const struct sr_subject *subject, struct sr_slice input,
                       const struct sr_fuzz_target *target, struct sr_case *test_case);
/* Sets the case to that. False, with nothing run, if it has more than SR_FUZZ_STEPS. */
bool sr_subject_set_input(struct sr_subject *subject, struct sr_slice input,
                          const struct sr_fuzz_target *target);

/* Gives an empty subject this timeline as a fixed one, with no schedule. It must outlive it. */
void sr_subject_fix_timeline(struct sr_subject *subject, const struct sr_timeline *timeline);
/* Makes *copy, which is all zeros, a subject that can be changed on its own. The original must
 * outlive it. */
void sr_subject_borrow(struct sr_subject *copy, const struct sr_subject *original);

/* Appends the text of a `.case` file. `comment` is whole lines without their '#', or null. If the
 * file is to lie in `folder`, which exists, it names other files from there. */
void sr_subject_write(const struct sr_subject *subject, const char *comment, const char *folder,
                      struct sr_text *text);

/* Leaves it empty, with its setup. */
void sr_subject_release(struct sr_subject *subject);

#endif
