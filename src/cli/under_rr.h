/* --rr, for the commands that have it. */
#ifndef SR_CLI_UNDER_RR_H
#define SR_CLI_UNDER_RR_H

#include "cli/command.h"
#include "run/rr/rr.h"

struct sr_rr_choice {
    bool wanted;
    unsigned attempts; /* set it for a command whose failure is a matter of chance */
    struct sr_rr rr;
};

extern struct sr_rr_choice sr_rr_choice;

/* Rows for a command's option table. */
// clang-format off
#define SR_RR_OPTIONS                                                                              \
    {"rr", NULL, NULL, "Catch the failure in an rr trace under --out, and check its replay.",      \
     .flag = &sr_rr_choice.wanted},                                                                \
    {"rr-command", "PATH", NULL, "The rr to use. Default: $STACKRACE_RR, or rr.",                  \
     .text = &sr_rr_choice.rr.command},                                                            \
    {"rr-flags", "FLAGS", NULL, "For rr record and replay. Default: $STACKRACE_RR_FLAGS.",         \
     .text = &sr_rr_choice.rr.flags}
// clang-format on

/* Whether to call the function below. False again in the process that rr records. */
bool sr_wants_rr(void);

/* Records this very command line as sr_rr_capture does, and returns the exit code. Prints what the
 * last recording printed, and then how to open the trace. With --json, the command's object gains
 * "rr": {"recordings", "trace", "debug"}, where the last two are null if nothing failed. */
enum sr_exit sr_rerun_under_rr(const struct sr_invocation *invocation, const char *name);

#endif
