/* The Python for each kind of action. template.txt defines the names that it uses. */
#ifndef SR_CPYTHON_PROGRAM_STATEMENTS_H
#define SR_CPYTHON_PROGRAM_STATEMENTS_H

#include "cpython/program/outline.h"

/* The state in which an outline is made. */
struct sr_outliner {
    struct sr_outline *outline;
    const struct sr_case *test_case;
    const struct sr_action *action; /* the present one; another follows all but SR_DO_STOP */
    uint32_t body;                  /* which does it */
    bool is_cold;                   /* the program runs only once, so no call is specialised */
    bool unwinding;                 /* an exception is on its way down */
    unsigned lives[SR_CODES];
    uint32_t generator_bodies[SR_CODES]; /* SR_NO_INDEX until the generator has started */
    struct sr_address_map bodies;        /* by activation or base, plus 1 */
    struct sr_text text;                 /* the present statement */
    struct sr_text drops;                /* a `del` that waits for the next one */
    const char *catches;
};

/* Sets `catches`, and `text`, which stays empty if the action needs no statement. Returns
 * why no program can do it, or null. */
const char *sr_write_statement(struct sr_outliner *outliner);

#endif
