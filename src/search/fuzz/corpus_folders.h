/* The folders in which a campaign's fuzzers keep their inputs. */
#ifndef SR_SEARCH_FUZZ_CORPUS_FOLDERS_H
#define SR_SEARCH_FUZZ_CORPUS_FOLDERS_H

#include "base/text.h"

/* Set `kept`, and zero the rest. */
struct sr_corpus_folders {
    const char *kept;       /* the user's, with a folder for each target; or null */
    struct sr_text scratch; /* a temporary one like it */
    bool lost_inputs;       /* the user's could not be written, for this cause: */
    struct sr_error trouble;
};

bool sr_corpus_folders_open(struct sr_corpus_folders *folders, struct sr_error *error);
/* Sets *written to the target's folder for new inputs. If that cannot be the user's, it is a
 * temporary one, and *read names the user's. Otherwise *read is empty. */
bool sr_corpus_folders_choose(struct sr_corpus_folders *folders, const char *target,
                              struct sr_text *written, struct sr_text *read,
                              struct sr_error *error);
/* Call it when fuzzers have used the target's folder. libFuzzer says nothing when it cannot write,
 * and on a full disk it leaves an empty file for each new input. So if nothing can be written there
 * now, this removes the empty files that bear the hash of some other content, and no others. */
void sr_corpus_folders_check(struct sr_corpus_folders *folders, const char *target);
/* Removes the temporary folder. */
void sr_corpus_folders_close(struct sr_corpus_folders *folders);

#endif
