/* The errors that a profiler gave in place of samples. Two that differ only in their numbers are
 * the same error. */
#ifndef SR_ENGINE_RUNNER_ERROR_TALLY_H
#define SR_ENGINE_RUNNER_ERROR_TALLY_H

#include <stdatomic.h>

#include "base/text.h"

enum { SR_TALLIED_ERRORS = 256, SR_ERROR_LENGTH = 240 };

/* All zeros is empty. Processes may share one. */
struct sr_error_tally {
    struct sr_tallied_error {
        _Atomic uint64_t hash, count;
        char outline[SR_ERROR_LENGTH];
    } errors[SR_TALLIED_ERRORS]; /* those with a count come first */
};

void sr_error_tally_add(struct sr_error_tally *tally, const char *message);

/* Appends the text with N for each number, and one space between each two words. */
void sr_error_outline(struct sr_text *outline, struct sr_slice text);
/* Whether the message has the text in it. A text that is longer, such as a log, may instead have
 * the message's start in it. `outline` is the text's. */
bool sr_error_matches(const char *message, const char *outline);

#endif
