/* Tells a harness which bytes of its copies the core looks at, so that a search can skip the
 * schedules that differ only in the others. Whatever takes bytes from a copy calls sr_watch_use. */
#ifndef SR_UNWINDERS_CORE_WATCH_H
#define SR_UNWINDERS_CORE_WATCH_H

#include <stackrace/unwind.h>

/* All zeros tells nobody. */
struct sr_watch {
    void (*on_use)(void *context, const void *bytes, size_t length);
    void *context;
};

static inline void sr_watch_use(const struct sr_watch *watch, const void *bytes, size_t length) {
    if (watch->on_use != NULL)
        watch->on_use(watch->context, bytes, length);
}

/* Only for a target without read_spans: reading ahead copies the copies. */
void sr_unwinder_watch(struct sr_unwinder *unwinder, struct sr_watch watch);

#endif
