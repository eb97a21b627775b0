/* Tells apart findings that have one verdict and reason. A released profiler has several faults at
 * once, and a search keeps one case for each finding, so the commonest would hide the others. */
#ifndef SR_ENGINE_ORACLE_DETAIL_H
#define SR_ENGINE_ORACLE_DETAIL_H

#include "engine/oracle/answer.h"
#include "engine/oracle/judgement.h"

/* Letters, single spaces and a little punctuation, so that it can stand in an accepted file. */
struct sr_detail {
    char text[80];
};

/* For a phantom frame, what sort it is. For a lost or declined stack, the profiler's own complaint.
 * Otherwise empty. It holds nothing that shrinking should change. */
struct sr_detail sr_detail_of(const struct sr_judgement *judgement, const struct sr_answer *answer);

#endif
