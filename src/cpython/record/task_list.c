#include "cpython/record/task_list.h"

#include <string.h>

enum { MOST_TASKS = 1 << 16, PENDING = 0 };

static void call_list(struct sr_task_list *list, uint64_t head) {
    const struct sr_decoder *decoder = list->watched.decoder;
    uint64_t node = sr_watched_field(&list->watched, head, SR_NODE_NEXT);
    for (int count = 0; node != head && node != 0 && count < MOST_TASKS; count++) {
        uint64_t task = node - decoder->layout->at[SR_TASK_NODE];
        if (sr_decoder_field(decoder, task, SR_TASK_IS_TASK) != 1)
            break;
        *SR_PUSH(list->tasks) = task;
        node = sr_watched_field(&list->watched, node, SR_NODE_NEXT);
    }
}

static void call_lists(struct sr_task_list *list, const struct sr_thread_list *thread_list) {
    const int32_t *at = list->watched.decoder->layout->at;
    for (size_t i = 0; i < thread_list->present.count; i++)
        call_list(list, thread_list->members.items[thread_list->present.items[i]].chain.thread +
                            at[SR_THREAD_TASKS]);
    for (size_t i = 0; i < thread_list->interpreters.count; i++)
        call_list(list, thread_list->interpreters.items[i] + at[SR_INTERPRETER_TASKS]);
}

/* Scheduled tasks are held by weak references, and stay there when they have finished. */
static void call_set(struct sr_task_list *list, uint64_t set) {
    const struct sr_decoder *decoder = list->watched.decoder;
    sr_decoded_objects members = {0};
    if (set != 0 && !sr_watched_set(&list->watched, set, &members))
        list->editing = true;
    for (size_t i = 0; i < members.count; i++) {
        uint64_t task = members.items[i];
        if (sr_decoder_descends_from(decoder, task, "weakref.ReferenceType"))
            task = sr_watched_word(&list->watched, task + decoder->layout->at[SR_WEAKREF_TARGET]);
        if (sr_decoder_descends_from(decoder, task, "_asyncio.Task") &&
            sr_watched_field(&list->watched, task, SR_TASK_STATE) == PENDING)
            *SR_PUSH(list->tasks) = task;
    }
    SR_RELEASE(members);
}

static bool is_asyncio_symbol(const struct sr_timeline_symbol *symbol) {
    return strncmp(symbol->name, "asyncio.", strlen("asyncio.")) == 0;
}

/* asyncio may be imported in the window, and its sets are freed as the interpreter finishes. */
static void follow_roots(struct sr_task_list *list, struct sr_timeline *timeline, sr_instant now,
                         const struct sr_event *event) {
    enum { HEADER = 3 * SR_WORD }; /* it holds an object's counts, in any build */
    if (event == NULL) {
        list->sets[0] = sr_timeline_symbol(timeline, "asyncio.task_set");
        list->sets[1] = sr_timeline_symbol(timeline, "asyncio.eager_set");
        for (size_t i = 0; i < timeline->symbols.count; i++)
            if (is_asyncio_symbol(&timeline->symbols.items[i]))
                list->life = timeline->symbols.items[i].life;
        return;
    }
    for (size_t i = 0; i < SR_COUNT_OF(list->sets); i++) {
        if (event->address - list->sets[i] >= HEADER || now <= list->life.first ||
            now > list->life.last || sr_decoder_is_alive(list->watched.decoder, list->sets[i]))
            continue;
        list->life.last = now - 1;
        for (size_t j = 0; j < timeline->symbols.count; j++)
            if (is_asyncio_symbol(&timeline->symbols.items[j]))
                timeline->symbols.items[j].life = list->life;
    }
}

bool sr_task_list_follow(struct sr_task_list *list, const struct sr_thread_list *thread_list,
                         const struct sr_event *event) {
    struct sr_timeline *timeline = thread_list->object_index->timeline;
    size_t list_count = thread_list->present.count + thread_list->interpreters.count;
    sr_instant now = sr_object_index_now(thread_list->object_index);
    follow_roots(list, timeline, now, event);
    /* For one store after they have gone it is editing: a sample under way may still read them. */
    bool comes_or_goes =
        now == list->life.first || (now > list->life.last && now - list->life.last <= 2);
    if (event != NULL && list_count == list->list_count && !comes_or_goes &&
        !sr_watched_reads_are_hit(&list->watched, event))
        return false;
    sr_address_map_release(&list->watched.words);
    list->list_count = list_count;
    list->tasks.count = 0;
    list->editing = false;
    if (!sr_period_holds(list->life, now)) {
        list->editing = now - 1 == list->life.last;
    } else if (sr_layout_has(&timeline->layout, SR_TASK_NODE)) {
        call_lists(list, thread_list);
    } else {
        call_set(list, list->sets[0]);
        call_set(list, list->sets[1]);
    }
    return true;
}

void sr_task_list_release(struct sr_task_list *list) {
    sr_address_map_release(&list->watched.words);
    SR_RELEASE(list->tasks);
}
