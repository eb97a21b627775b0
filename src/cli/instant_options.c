#include "cli/instant_options.h"

#include <inttypes.h>
#include <strings.h>

struct sr_instant_options sr_instant_options = {.to = UINT64_MAX};

bool sr_instant_options_given(void) {
    return sr_instant_options.from != NULL || sr_instant_options.function != NULL ||
           sr_instant_options.to != UINT64_MAX;
}

static bool parse_first_start(const struct sr_subject *subject, uint64_t *stores,
                              struct sr_error *error) {
    const char *from = sr_instant_options.from;
    if (from == NULL || (from[0] != '-' && sr_slice_number(sr_slice_of(from), stores)))
        return true;
    if (strcasecmp(from, "sample") != 0)
        return sr_fail(
            error, "--from takes a number of stores or 'sample', not '%s': --in takes a function",
            from);
    for (size_t i = 0; i < subject->schedule.cues.count; i++)
        if (subject->schedule.cues.items[i].action == SR_CUE_SAMPLE)
            *stores = subject->schedule.cues.items[i].instant - subject->timeline.start;
    return true;
}

bool sr_instant_options_choose(const struct sr_subject *subject, struct sr_instant_choice *choice,
                               struct sr_error *error) {
    static struct sr_period starts;
    const struct sr_timeline *timeline = &subject->timeline;
    uint64_t from = 0,
             to = SR_MIN(sr_instant_options.to, sr_timeline_end(timeline) - timeline->start);
    if (!parse_first_start(subject, &from, error))
        return false;
    if (from > to)
        return sr_fail(error, "--from %" PRIu64 " is past %s, which is %" PRIu64, from,
                       from > sr_instant_options.to ? "--to" : "the timeline's last store", to);
    starts = (struct sr_period){(sr_instant)(timeline->start + from),
                                (sr_instant)(timeline->start + to)};
    *choice = (struct sr_instant_choice){&starts, sr_instant_options.function, true};
    return true;
}
