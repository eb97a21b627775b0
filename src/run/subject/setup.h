/* The user's choices that every search shares: the unwinder, what it is held to, and what becomes
 * of its findings. */
#ifndef SR_RUN_SUBJECT_SETUP_H
#define SR_RUN_SUBJECT_SETUP_H

#include "engine/runner/runner.h"
#include "run/identity/accepted.h"
#include "run/subject/maker.h"

/* Everything is borrowed. */
struct sr_setup {
    const struct sr_adapter *adapter;
    const struct sr_layout *python; /* in place of each case's own build; or null */
    const char *sysroot;            /* where the files of a core are now; or null */
    bool strict;
    bool judges_faults; /* a search judges answers after an injected fault, and not only safety */
    const char *out;    /* the directory for findings; null saves nothing */
    /* What a replay needs after the file's name, quoted for a shell and starting with a space,
     * such as " --bug x --strict". Null for nothing. */
    const char *replay_options;
    struct sr_accepted *accepted;  /* or null */
    const char *wanted_error;      /* as in sr_run_options */
    struct sr_error_tally *errors; /* for a search's own runs, and not a shrink's; or null */
    int old_build; /* the socket of old_build.h, or 0: only what that passes is a finding */
    /* Or null. Shrinking then keeps this crash's lines too, and not only its identity. */
    const struct sr_crash *same_lines_as;
    const struct sr_maker *maker; /* or null: every case then runs on the model */
    bool is_profiler;             /* it cannot read the model, so every case is real */
};

/* Whether the unwinder reads this build, and for a profiler whether such a Python is at hand. */
bool sr_setup_supports(const struct sr_setup *setup, const struct sr_layout *layout);
/* `wanted`, which is built in, if it is supported; or else one that is, if there is any. */
const struct sr_layout *sr_setup_build(const struct sr_setup *setup,
                                       const struct sr_layout *wanted);

#endif
