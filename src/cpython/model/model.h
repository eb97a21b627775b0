/* A model of CPython: runs a case's program and writes that build's real structures into a
 * timeline, store by store, in the order that the interpreter writes them. The truth comes from
 * its own bookkeeping, never from the bytes. The same case always gives the same timeline. */
#ifndef SR_CPYTHON_MODEL_MODEL_H
#define SR_CPYTHON_MODEL_MODEL_H

#include <stackrace/adapter.h>

#include "engine/case/case.h"
#include "engine/timeline/timeline.h"

/* The target's addresses lie in SR_MODEL_SPAN bytes from a base. The default base is one that no
 * sanitizer maps, so following a target's pointer faults. */
#define SR_MODEL_BASE UINT64_C(0x4eed00000000)
#define SR_MODEL_SPAN (UINT64_C(256) << 20)

/* Few enough that no sample has more frames than the core or an answer holds. */
enum { SR_MODEL_MAX_TRUE_FRAMES = 380000 };
enum { SR_MODEL_MAX_EVENTS = 2000000, SR_MODEL_FIRST_TID = 1001 };

/* All zeros gives the defaults. */
struct sr_model_options {
    uint64_t base;                   /* page-aligned */
    const struct sr_symbol *symbols; /* as in sr_adapter */
    uint32_t max_events;             /* steps past it are skipped; a fuzzer sets it low */
};

struct sr_model;

struct sr_model *sr_model_new(const struct sr_model_options *options);
void sr_model_free(struct sr_model *model);

/* Replaces *timeline. A step that cannot run, such as a return with no frame, is skipped. */
void sr_model_run(struct sr_model *model, const struct sr_case *test_case,
                  struct sr_timeline *timeline);

/* Why the last run skipped that step, or null if it did not. Removing the skipped steps leaves
 * the events as they were. */
const char *sr_model_skip_reason(const struct sr_model *model, size_t step);

#endif
