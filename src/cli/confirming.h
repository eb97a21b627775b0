/* What the commands that confirm a finding on real CPython have in common. */
#ifndef SR_CLI_CONFIRMING_H
#define SR_CLI_CONFIRMING_H

#include "cli/command.h"
#include "search/confirm/confirm.h"

/* Put this row in the option table of a command that calls sr_confirm_findings. */
extern bool sr_skips_confirming;
#define SR_NO_CONFIRM_OPTION                                                                       \
    {                                                                                              \
        "no-confirm", NULL, NULL, "Do not try the findings on real CPython.",                      \
            .flag = &sr_skips_confirming                                                           \
    }

/* Tries each saved, reachable finding of the model on real CPython, and saves its program. */
void sr_confirm_findings(struct sr_findings *findings, const struct sr_setup *setup);

/* Sets the finding's `confirmed` and `remark`. */
void sr_note_confirmation(struct sr_found *found, const struct sr_confirmation *confirmation);

#endif
