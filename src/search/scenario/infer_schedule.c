#include "search/scenario/infer_schedule.h"

struct sr_inferred_schedule sr_infer_start(sr_instant instant) {
    return (struct sr_inferred_schedule){{.window = {instant, instant}}, instant};
}

static bool touches(const struct sr_event *event, uint64_t address, size_t length, bool write) {
    bool only_looks = event->kind == SR_EVENT_TEST;
    size_t size = only_looks ? sizeof(uint64_t) : event->size;
    return (write || !only_looks) &&
           (event->address - address < length || address - event->address < size);
}

static bool any_touches(const struct sr_timeline *timeline, sr_instant from, sr_instant to,
                        uint64_t address, size_t length, bool write) {
    for (sr_instant instant = from; instant < to; instant++)
        if (touches(&timeline->events.items[instant], address, length, write))
            return true;
    return false;
}

bool sr_infer_access(struct sr_inferred_schedule *inferred, const struct sr_timeline *timeline,
                     uint64_t address, size_t length, bool write, struct sr_period during) {
    struct sr_circumstances *circumstances = &inferred->circumstances;
    circumstances->window.last = during.last;
    if (any_touches(timeline, during.first, during.last, address, length, write))
        circumstances->advances = SR_COUNTLESS_ADVANCES;
    else if (!any_touches(timeline, inferred->served, during.first, address, length, write))
        return false;
    else if (circumstances->advances != SR_COUNTLESS_ADVANCES)
        circumstances->advances++;
    inferred->served = during.last;
    return true;
}
