#include "cpython/record/annotate.h"

#include <string.h>

#include "cpython/record/accounts.h"
#include "cpython/record/greenlet_truth.h"
#include "cpython/record/task_truth.h"

static void note_fixtures(struct sr_census *census) {
    const struct sr_timeline *timeline = census->timeline;
    const int32_t *at = timeline->layout.at;
    sr_census_note(census, SR_KIND_RUNTIME, timeline->runtime, (size_t)at[SR_RUNTIME_SIZE], 0);
    for (size_t i = 0; i < timeline->symbols.count; i++) {
        const struct sr_timeline_symbol *symbol = &timeline->symbols.items[i];
        if (strstr(symbol->name, "_Type") != NULL)
            sr_census_note(census, SR_KIND_TYPE, symbol->address, (size_t)at[SR_TYPE_SIZE], 0);
    }
}

/* A thread has a strand for each of its thread states, and acts as the one that it last moved. */
struct cast {
    SR_ARRAY(uint32_t) acting;  /* by thread */
    SR_ARRAY(uint32_t) strands; /* by event, from the start */
};

static void cast_event(struct cast *cast, const struct sr_roster *roster,
                       const struct sr_trace *trace, uint32_t thread) {
    const struct sr_truth *truth = &trace->timeline.truth;
    uint32_t *acting = &cast->acting.items[thread];
    for (size_t i = 0; i < roster->present.count; i++) {
        const struct sr_member *member = &roster->members.items[roster->present.items[i]];
        if (member->strand != SR_NO_INDEX &&
            truth->strands.items[member->strand].id == trace->tids.items[thread] &&
            (*acting == SR_NO_INDEX ||
             (member->busy && member->chain.links.count > 0 && member->chain.moved)))
            *acting = member->strand;
    }
    *SR_PUSH(cast->strands) = *acting;
}

/* What a thread did before it had a strand goes to its first. */
static void recast_events(struct sr_timeline *timeline, struct cast *cast) {
    for (size_t i = cast->strands.count; i-- > 0;) {
        struct sr_event *event = &timeline->events.items[timeline->start + i];
        uint32_t *acting = &cast->acting.items[event->strand];
        if (cast->strands.items[i] != SR_NO_INDEX)
            *acting = cast->strands.items[i];
        event->strand = *acting;
    }
}

bool sr_annotate(struct sr_trace *trace, struct sr_error *error) {
    struct sr_timeline *timeline = &trace->timeline;
    struct sr_census census = {.frozen = {sr_memory_new(), &timeline->layout},
                               .timeline = timeline};
    struct sr_roster roster = {.census = &census};
    struct sr_task_truth *tasks = sr_task_truth_new(&roster);
    struct sr_greenlet_truth greenlets = {.census = &census};
    struct cast cast = {0};
    size_t accounts = 0;
    bool agrees = true;
    do /* there is always a main thread */
        *SR_PUSH(cast.acting) = SR_NO_INDEX;
    while (cast.acting.count < trace->tids.count);
    sr_memory_restart(census.frozen.memory, timeline, timeline->start);
    sr_accounts_add_symbols(trace);
    note_fixtures(&census);
    sr_roster_follow(&roster, NULL);
    sr_task_truth_follow(tasks, NULL);
    sr_greenlet_truth_follow(&greenlets, NULL);
    for (sr_instant now = timeline->start;; now++) {
        for (; agrees && accounts < trace->accounts.count &&
               trace->accounts.items[accounts].instant == now;
             accounts++)
            agrees = sr_account_check(&trace->accounts.items[accounts], trace, &roster, error);
        if (!agrees || now == sr_timeline_end(timeline))
            break;
        const struct sr_event *event = &timeline->events.items[now];
        sr_memory_advance(census.frozen.memory, now + 1);
        sr_census_follow(&census, event);
        sr_roster_follow(&roster, event);
        sr_task_truth_follow(tasks, event);
        sr_greenlet_truth_follow(&greenlets, event);
        cast_event(&cast, &roster, trace, event->strand);
    }
    sr_greenlet_truth_release(&greenlets);
    sr_task_truth_free(tasks);
    sr_roster_release(&roster);
    recast_events(timeline, &cast);
    sr_census_finish(&census);
    sr_memory_free(census.frozen.memory);
    SR_RELEASE(cast.acting);
    SR_RELEASE(cast.strands);
    return agrees;
}
