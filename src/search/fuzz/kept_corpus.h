/* libFuzzer says nothing when it cannot write to its corpus, and on a full disk it leaves an empty
 * file for each new input. */
#ifndef SR_SEARCH_FUZZ_KEPT_CORPUS_H
#define SR_SEARCH_FUZZ_KEPT_CORPUS_H

#include "base/error.h"

/* Fails if nothing can be written in the folder. It then removes the empty files there that bear
 * the hash of some other content as their name, and no others. */
bool sr_kept_corpus_check(const char *folder, struct sr_error *error);

#endif
