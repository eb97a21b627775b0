/* The harness's side of <stackrace/adapter.h>. A runner serves the accesses from a timeline. A
 * threaded scenario serves them from real memory. */
#ifndef SR_ENGINE_RUNNER_HOST_H
#define SR_ENGINE_RUNNER_HOST_H

#include <stackrace/adapter.h>

#include "engine/oracle/answer.h"
#include "engine/timeline/timeline.h"

struct sr_host {
    const struct sr_timeline *timeline;
    struct sr_answer *answer; /* where reports go */
    void *context;
    size_t (*read)(void *context, uint64_t address, void *buffer, size_t length);
    size_t (*write)(void *context, uint64_t address, const void *bytes, size_t length);
    /* Optional. These two have a context of their own. */
    void (*on_use)(void *context, const void *bytes, size_t length);
    void *use_context;
    void (*on_frame)(void *context);
    sr_instant attached; /* of the last reset: the adapter sees the symbols that were there then */
    sr_instant began;    /* of the start of the sample that is under way */
    bool ended;          /* the last access failed because the process has gone */
};

/* Sets the host that sr_read_current uses on this thread. */
void sr_host_make_current(struct sr_host *host);

/* The user's adapter as today's ABI has it, in a copy that lasts. Null if it is not usable. */
const struct sr_adapter *sr_adapter_load(const struct sr_adapter *linked, struct sr_error *error);
/* The dialect that it is judged by, with all that its declarations imply. */
struct sr_dialect sr_adapter_dialect(const struct sr_adapter *adapter);

/* Whether the adapter's `builds` include this layout's series. */
bool sr_adapter_supports(const struct sr_adapter *adapter, const struct sr_layout *layout);

/* The built-in build `wanted`, or the next that the adapter has. `wanted` again if it has none. */
const struct sr_layout *sr_supported_build(const struct sr_adapter *adapter,
                                           const struct sr_layout *wanted);
/* Whether it says so, shares symbols with its target, or has a hook. */
bool sr_adapter_is_in_process(const struct sr_adapter *adapter);

/* Reports that the whole sample failed, with the unwinder's own words for the story. */
void sr_report_failure(struct sr_host *host, struct sr_slice message);

/* The core, behind the same interface as any other unwinder. */
extern const struct sr_adapter sr_core_adapter;
/* The same with read_spans, as on a live process, where it reads ahead. */
extern const struct sr_adapter sr_batched_core_adapter;

#endif
