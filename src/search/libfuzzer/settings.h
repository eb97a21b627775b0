/* A fuzzer program's settings. Its command line is the engine's, so they come from variables. */
#ifndef SR_SEARCH_LIBFUZZER_SETTINGS_H
#define SR_SEARCH_LIBFUZZER_SETTINGS_H

#include "search/mutate/execution.h"

/* Fills them, and turns the named bugs on. `program` is argv[0].
 * What *settings points to lives as long as the process. */
bool sr_fuzz_settings_read(struct sr_fuzz_settings *settings, const struct sr_adapter *adapter,
                           const struct sr_fuzz_target *target, const char *program,
                           struct sr_error *error);

#endif
