/* The warm interpreters that record programs.
 *
 * Each starts when it is first needed, which takes seconds. A process of its own owns it, so the
 * caller may have other children, and processes that the caller forks later share them all. */
#ifndef SR_CPYTHON_PROGRAM_INTERPRETERS_H
#define SR_CPYTHON_PROGRAM_INTERPRETERS_H

#include "cpython/live/pythons.h"
#include "cpython/record/recording.h"

/* The program's file, in the stacks of its recordings. */
#define SR_PROGRAM_FILE "program.py"

struct sr_real_pythons;

/* Those in STACKRACE_PYTHONS and on PATH. */
struct sr_real_pythons *sr_real_pythons_new(void);
/* Ends the interpreters, unless this is a forked child. Accepts null. */
void sr_real_pythons_free(struct sr_real_pythons *pythons);
/* The one that runs cases of that build: the same release, or else the newest of its series. Null,
 * with SR_EXIT_LACKING, if there is none. */
const struct sr_python *sr_real_pythons_choose(const struct sr_real_pythons *pythons,
                                               const struct sr_layout *build,
                                               struct sr_error *error);

enum sr_real_result {
    SR_REAL_RAN,
    SR_REAL_REFUSED, /* the Pythons at hand cannot do this */
    SR_REAL_FAILED,
};

/* A recording that another process made. All zeros is none. */
struct sr_shared_recording {
    int file; /* plus 1 */
    void *mapping;
    size_t size;
};

/* Replaces *shared. `needs` are the outline's. */
enum sr_real_result sr_real_pythons_record(const struct sr_real_pythons *pythons,
                                           const struct sr_python *python, unsigned needs,
                                           struct sr_slice program,
                                           struct sr_shared_recording *shared,
                                           struct sr_error *error);
/* Makes *recording a private copy, which may be changed in place but not grown or released. It
 * lasts until the next call. */
void sr_shared_recording_view(struct sr_shared_recording *shared, struct sr_recording *recording);
void sr_shared_recording_release(struct sr_shared_recording *shared);

#endif
