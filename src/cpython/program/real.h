/* Runs cases on real CPython: writes each as a program, and records that in a warm interpreter.
 * Under Valgrind, the same case on the same interpreter gives the same stores in the same order.
 * Only values such as pids differ. */
#ifndef SR_CPYTHON_PROGRAM_REAL_H
#define SR_CPYTHON_PROGRAM_REAL_H

#include "cpython/program/run.h"

/* Replaces *run. The case's schedule steps make no difference to the events. Errors name `source`.
 * A case that differs from the last only in its pokes needs no new recording. */
enum sr_real_result sr_real_run(const struct sr_real_pythons *pythons,
                                const struct sr_case *test_case, const char *source,
                                struct sr_real_run *run, struct sr_error *error);
void sr_real_run_release(struct sr_real_run *run);

/* The real instant that corresponds to one of the model's: just after the counterpart of the last
 * store before it that has one. */
sr_instant sr_real_instant(const struct sr_real_run *run, sr_instant modelled);

#endif
