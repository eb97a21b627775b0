#include "cpython/record/annotate.h"

#include <string.h>

#include "cpython/record/accounts.h"
#include "cpython/record/greenlet_truth.h"
#include "cpython/record/task_truth.h"

enum { PROGRESS_EVENTS = 1 << 16 };

static void note_fixtures(struct sr_object_index *object_index) {
    const struct sr_timeline *timeline = object_index->timeline;
    const int32_t *at = timeline->layout.at;
    sr_object_index_note(object_index, SR_KIND_RUNTIME, timeline->runtime,
                         (size_t)at[SR_RUNTIME_SIZE], 0);
    for (size_t i = 0; i < timeline->symbols.count; i++) {
        const struct sr_timeline_symbol *symbol = &timeline->symbols.items[i];
        if (strstr(symbol->name, "_Type") != NULL)
            sr_object_index_note(object_index, SR_KIND_TYPE, symbol->address,
                                 (size_t)at[SR_TYPE_SIZE], 0);
    }
}

/* A thread has a strand for each of its thread states, and acts as the one that it last moved. */
struct cast {
    SR_ARRAY(uint32_t) acting;  /* by thread */
    SR_ARRAY(uint32_t) strands; /* by event, from the start */
};

static void cast_event(struct cast *cast, const struct sr_thread_list *thread_list,
                       const struct sr_trace *trace, uint32_t thread) {
    const struct sr_truth *truth = &trace->timeline.truth;
    uint32_t *acting = &cast->acting.items[thread];
    for (size_t i = 0; i < thread_list->present.count; i++) {
        const struct sr_member *member = &thread_list->members.items[thread_list->present.items[i]];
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
    struct sr_object_index object_index = {.decoder = {sr_memory_new(), &timeline->layout},
                                           .timeline = timeline};
    struct sr_thread_list thread_list = {.object_index = &object_index};
    struct sr_task_truth *tasks = sr_task_truth_new(&thread_list);
    struct sr_greenlet_truth greenlets = {.object_index = &object_index};
    struct cast cast = {0};
    size_t accounts = 0;
    bool agrees = true;
    do /* there is always a main thread */
        *SR_PUSH(cast.acting) = SR_NO_INDEX;
    while (cast.acting.count < trace->tids.count);
    sr_memory_restart(object_index.decoder.memory, timeline, timeline->start);
    sr_accounts_add_symbols(trace);
    note_fixtures(&object_index);
    sr_thread_list_follow(&thread_list, NULL);
    sr_task_truth_follow(tasks, NULL);
    sr_greenlet_truth_follow(&greenlets, NULL);
    for (sr_instant now = timeline->start;; now++) {
        for (; agrees && accounts < trace->accounts.count &&
               trace->accounts.items[accounts].instant == now;
             accounts++)
            agrees = sr_account_check(&trace->accounts.items[accounts], trace, &thread_list, error);
        if (!agrees || now == sr_timeline_end(timeline))
            break;
        if (now % PROGRESS_EVENTS == 0 && trace->progress != NULL)
            trace->progress(trace, now);
        const struct sr_event *event = &timeline->events.items[now];
        sr_memory_advance(object_index.decoder.memory, now + 1);
        sr_object_index_follow(&object_index, event);
        sr_thread_list_follow(&thread_list, event);
        sr_task_truth_follow(tasks, event);
        sr_greenlet_truth_follow(&greenlets, event);
        cast_event(&cast, &thread_list, trace, event->strand);
    }
    sr_greenlet_truth_release(&greenlets);
    sr_task_truth_free(tasks);
    sr_thread_list_release(&thread_list);
    recast_events(timeline, &cast);
    sr_object_index_finish(&object_index);
    sr_memory_free(object_index.decoder.memory);
    SR_RELEASE(cast.acting);
    SR_RELEASE(cast.strands);
    return agrees;
}
