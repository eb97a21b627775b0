/* The user's choices that every search shares: the unwinder, what it is held to, and what becomes
 * of its findings. */
#ifndef SR_RUN_SUBJECT_SETUP_H
#define SR_RUN_SUBJECT_SETUP_H

#include "engine/runner/runner.h"
#include "run/identity/accepted.h"

/* Everything is borrowed. */
struct sr_setup {
    const struct sr_adapter *adapter;
    const struct sr_layout *python; /* in place of each case's own build; or null */
    bool strict;
    bool judges_faults; /* a search judges answers after an injected fault, and not only safety */
    const char *out;    /* the directory for findings; null saves nothing */
    /* What a replay needs after the file's name, quoted for a shell and starting with a space,
     * such as " --bug x --strict". Null for nothing. */
    const char *replay_options;
    struct sr_accepted *accepted; /* or null */
    /* Or null. Shrinking then keeps this crash's lines too, and not only its identity. */
    const struct sr_crash *same_lines_as;
};

/* For a search. A stored schedule is judged whole: clear `spares_injected` for one. */
static inline struct sr_run_options sr_setup_run_options(const struct sr_setup *setup) {
    return (struct sr_run_options){.adapter = setup->adapter,
                                   .strict = setup->strict,
                                   .spares_injected = !setup->judges_faults};
}

#endif
