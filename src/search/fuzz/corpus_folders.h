/* The folders in which a campaign's fuzzers keep their inputs. */
#ifndef SR_SEARCH_FUZZ_CORPUS_FOLDERS_H
#define SR_SEARCH_FUZZ_CORPUS_FOLDERS_H

#include "base/text.h"

/* Set `kept`, and zero the rest. */
struct sr_corpus_folders {
    const char *kept;       /* the user's, with a folder for each target; or null */
    struct sr_text scratch; /* a temporary one like it */
    struct sr_text written; /* where the fuzzers put new inputs */
    bool is_mixed;          /* that is a temporary folder for all targets */
    bool lost_inputs;       /* the user's could not be written, for this cause: */
    struct sr_error trouble;
};

bool sr_corpus_folders_open(struct sr_corpus_folders *folders, struct sr_error *error);
/* Sets `written`: to the user's folder for that target if it can, and otherwise to a temporary one.
 * A null target stands for all. */
bool sr_corpus_folders_choose(struct sr_corpus_folders *folders, const char *target,
                              struct sr_error *error);
/* If the new inputs are mixed, copies each that the user's folder for its target lacks. */
void sr_corpus_folders_keep(struct sr_corpus_folders *folders);
/* Call it when the fuzzers have ended. libFuzzer says nothing when it cannot write, and on a full
 * disk it leaves an empty file for each new input. So if nothing can be written in the user's
 * folder now, this removes the empty files that bear the hash of some other content, and no others.
 */
void sr_corpus_folders_check(struct sr_corpus_folders *folders);
/* Removes the temporary folder. */
void sr_corpus_folders_close(struct sr_corpus_folders *folders);

/* Replaces *path with PARENT/TARGET, in a form that libFuzzer takes for a folder. */
void sr_corpus_folder_name(struct sr_text *path, const char *parent, const char *target);

#endif
