/* A fuzzer program's settings. Its command line is the engine's, so they come from variables. */
#ifndef SR_SEARCH_MUTATE_SETTINGS_H
#define SR_SEARCH_MUTATE_SETTINGS_H

#include "base/error.h"
#include "run/identity/accepted.h"
#include "search/mutate/control.h"

struct sr_fuzz_settings {
    const struct sr_adapter *adapter;
    const struct sr_layout *python; /* in place of each input's own build; or null */
    bool strict;
    struct sr_accepted *accepted; /* wrong answers that are only counted; or null */
    bool edges_only;              /* give no state features, so that a merge keeps few inputs */
    struct sr_fuzz_tally *tally;  /* never null */
};

/* Also turns the named bugs on. `program` is argv[0].
 * What *settings points to lives as long as the process. */
bool sr_fuzz_settings_read(struct sr_fuzz_settings *settings, const struct sr_adapter *adapter,
                           const char *program, struct sr_error *error);

#endif
