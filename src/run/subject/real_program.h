/* The part of a subject that runs its program on real CPython. */
#ifndef SR_RUN_SUBJECT_REAL_PROGRAM_H
#define SR_RUN_SUBJECT_REAL_PROGRAM_H

#include "run/subject/maker.h"

/* Set `maker`, and zero the rest. */
struct sr_real_program {
    const struct sr_maker *maker;
    struct sr_made_program made;
    bool is_borrowed;            /* `made` is */
    uint64_t key;                /* of the program that was made, or 0 */
    uint64_t recordings;         /* how many it has asked for */
    SR_ARRAY(sr_instant) starts; /* of each of the case's steps, with the schedule's */
};

/* Makes *timeline borrow the case's real one, and makes the case `real`: if it was not, its
 * `stores` are restated. The model must run all of it. The last recording serves if it can. */
enum sr_making sr_real_program_run(struct sr_real_program *real, struct sr_case *test_case,
                                   const char *source, struct sr_timeline *timeline,
                                   struct sr_error *error);
/* An empty *copy gets the same recording, with the same instants, until its program changes. */
void sr_real_program_borrow(struct sr_real_program *copy, const struct sr_real_program *original);
void sr_real_program_release(struct sr_real_program *real);

#endif
