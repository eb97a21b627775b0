/* --save-accepted: adds entries for a run's findings to an accepted file. */
#ifndef SR_CLI_SAVE_ACCEPTED_H
#define SR_CLI_SAVE_ACCEPTED_H

#include "cli/command.h"
#include "search/findings/findings.h"

/* Put this row in the option table of a command that calls sr_save_accepted. */
extern const char *sr_new_accepted_path;
#define SR_SAVE_ACCEPTED_OPTION                                                                    \
    {                                                                                              \
        "save-accepted", "FILE", NULL,                                                             \
            "Add the narrowest entries that cover the findings to FILE.",                          \
            .text = &sr_new_accepted_path                                                          \
    }

/* Before the search: refuses a file that is there and is not an accepted file. */
bool sr_save_accepted_check(struct sr_error *error);

/* What the file holds stays. It also gets the entries of `used` that it lacks. Returns the
 * command's exit code, which is `code` unless that was clean and the file could not be written. */
enum sr_exit sr_save_accepted(const struct sr_findings *findings, const struct sr_accepted *used,
                              enum sr_exit code);

#endif
