/* A case as a Python program that stands alone. docs/replay.md shows one. */
#ifndef SR_CPYTHON_PROGRAM_PROGRAM_H
#define SR_CPYTHON_PROGRAM_PROGRAM_H

#include "cpython/program/outline.h"
#include "engine/timeline/timeline.h"

/* All zeros is empty, and one can be used again. */
struct sr_program {
    struct sr_model *model;
    struct sr_timeline modelled;
    struct sr_actions actions;
    struct sr_outline outline;
};

/* Runs the case on the model, and outlines what that did. Fails as sr_outline_make does. A program
 * must not move afterwards. */
bool sr_program_plan(struct sr_program *program, const struct sr_case *test_case,
                     const char *source, struct sr_error *error);
void sr_program_release(struct sr_program *program);

/* Appends the program of the planned case. It prints its pid and the true stacks, and then:
 *
 * - if no schedule step comes before the last program step, it stays where the steps end;
 * - if every sample is of a still target, it repeats the steps, and lingers at each sample;
 * - otherwise it repeats them at full speed.
 *
 * `comment` is a few lines without their '#'. It moves no statement to another line. */
void sr_program_write(struct sr_program *program, const struct sr_case *test_case,
                      const char *comment, struct sr_text *text);
/* Appends the same steps on the same lines, for a warm interpreter to record once. The schedule
 * makes no difference. Both set the statements' lines. */
void sr_program_write_for_recorder(struct sr_program *program, struct sr_text *text);

#endif
