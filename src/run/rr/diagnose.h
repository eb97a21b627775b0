/* Reads rr's complaints. Private to src/run/rr. */
#ifndef SR_RUN_RR_DIAGNOSE_H
#define SR_RUN_RR_DIAGNOSE_H

#include "base/process.h"

/* Whether rr itself gave up, whatever the exit code says. */
bool sr_rr_gave_up(const struct sr_process *run);

/* Fails with "rr cannot ACTION: cause; cure", from what it printed. */
bool sr_rr_diagnose(const char *action, const struct sr_process *run, struct sr_error *error);

#endif
