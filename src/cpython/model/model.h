/* A model of CPython: runs a case's program and writes that build's real structures into a
 * timeline, store by store, in the order that the interpreter writes them. The truth comes from
 * its own bookkeeping, never from the bytes. The same case always gives the same timeline. */
#ifndef SR_CPYTHON_MODEL_MODEL_H
#define SR_CPYTHON_MODEL_MODEL_H

#include "cpython/model/options.h"
#include "engine/case/case.h"
#include "engine/timeline/timeline.h"

struct sr_model;

struct sr_model *sr_model_new(const struct sr_model_options *options);
void sr_model_free(struct sr_model *model);

/* Replaces *timeline. A step that cannot run, such as a return with no frame, is skipped. */
void sr_model_run(struct sr_model *model, const struct sr_case *test_case,
                  struct sr_timeline *timeline);

/* Why the last run skipped that step, or null if it did not. Removing the skipped steps leaves
 * the events as they were. */
const char *sr_model_skip_reason(const struct sr_model *model, size_t step);
/* Whether `max_events` stopped a step of the last run, which a higher one might let run. */
bool sr_model_met_limit(const struct sr_model *model);

#endif
