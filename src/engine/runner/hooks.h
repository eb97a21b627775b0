/* The calls of an adapter's hook that a timeline makes. They follow from its truth, so the model
 * and a recording make the same ones. */
#ifndef SR_ENGINE_RUNNER_HOOKS_H
#define SR_ENGINE_RUNNER_HOOKS_H

#include "engine/runner/host.h"

struct sr_hook_call {
    sr_instant instant;
    sr_instant until; /* a profiler that attaches before this is told of it */
    enum sr_hook_kind kind;
    uint32_t subject; /* a strand, or for code an object */
    uint32_t thread;  /* a strand, or SR_NO_INDEX */
    uint64_t parent;
};

/* All zeros is empty. */
struct sr_hooks {
    const struct sr_timeline *timeline;
    uint64_t revision;
    SR_ARRAY(struct sr_hook_call) calls; /* in order of time */
    SR_ARRAY(uint64_t) loops;            /* by strand: the one that the adapter was last told of */
    sr_instant attached;
    size_t next;
};

/* For an adapter that has just been reset, with the target at `now`. */
void sr_hooks_restart(struct sr_hooks *hooks, const struct sr_timeline *timeline, sr_instant now);
/* The instant of the next call, which may be past. SR_FOREVER if there is none. */
sr_instant sr_hooks_next(struct sr_hooks *hooks);
/* Makes that call, with its addresses read through the host. False if the hook said "not now". */
bool sr_hooks_call(struct sr_hooks *hooks, const struct sr_adapter *adapter, void *state,
                   struct sr_host *host);
void sr_hooks_release(struct sr_hooks *hooks);

#endif
