/* The model's limits, and what a caller may choose. */
#ifndef SR_CPYTHON_MODEL_OPTIONS_H
#define SR_CPYTHON_MODEL_OPTIONS_H

#include <stackrace/adapter.h>

#include "cpython/model/action.h"

/* The target's addresses lie in SR_MODEL_SPAN bytes from a base. The default base is one that no
 * sanitizer maps, so following a target's pointer faults. A `process` step may choose another, and
 * an `arena` step maps pools outside the span. */
#define SR_MODEL_BASE UINT64_C(0x4eed00000000)
#define SR_MODEL_SPAN (UINT64_C(256) << 20)

/* Few enough that no sample has more frames than the core or an answer holds. */
enum { SR_MODEL_MAX_TRUE_FRAMES = 380000 };
enum { SR_MODEL_MAX_EVENTS = 2000000, SR_MODEL_FIRST_TID = 1001 };

/* All zeros gives the defaults. */
struct sr_model_options {
    uint64_t base;                   /* page-aligned; if it is set, no step leaves the span */
    const struct sr_symbol *symbols; /* as in sr_adapter */
    uint32_t max_events;             /* steps past it are skipped; a fuzzer sets it low */
    bool all_loop_frames;            /* every event loop is as with `frames=all` */
    struct sr_actions *actions;      /* optional; each run replaces them */
};

#endif
