#include "cpython/record/task_list.h"

enum { MOST_LISTED = 1 << 16, PENDING = 0 };

bool sr_task_roll_can_be_called(const struct sr_timeline *timeline) {
    return sr_timeline_symbol(timeline, "asyncio.offsets") != 0 ||
           sr_timeline_symbol(timeline, "asyncio.task_set") != 0;
}

static void call_list(struct sr_task_roll *roll, uint64_t head) {
    const struct sr_frozen *frozen = roll->lookout.frozen;
    uint64_t node = sr_lookout_field(&roll->lookout, head, SR_NODE_NEXT);
    for (int count = 0; node != head && node != 0 && count < MOST_LISTED; count++) {
        uint64_t task = node - frozen->layout->at[SR_TASK_NODE];
        if (sr_frozen_field(frozen, task, SR_TASK_IS_TASK) != 1)
            break;
        *SR_PUSH(roll->tasks) = task;
        node = sr_lookout_field(&roll->lookout, node, SR_NODE_NEXT);
    }
}

static void call_lists(struct sr_task_roll *roll, const struct sr_roster *roster) {
    const int32_t *at = roll->lookout.frozen->layout->at;
    for (size_t i = 0; i < roster->present.count; i++)
        call_list(roll, roster->members.items[roster->present.items[i]].chain.thread +
                            at[SR_THREAD_TASKS]);
    for (size_t i = 0; i < roster->interpreters.count; i++)
        call_list(roll, roster->interpreters.items[i] + at[SR_INTERPRETER_TASKS]);
}

/* Scheduled tasks are held by weak references, and stay there when they have finished. */
static void call_set(struct sr_task_roll *roll, uint64_t set) {
    const struct sr_frozen *frozen = roll->lookout.frozen;
    sr_frozen_objects members = {0};
    if (set != 0 && !sr_lookout_set(&roll->lookout, set, &members))
        roll->editing = true;
    for (size_t i = 0; i < members.count; i++) {
        uint64_t task = members.items[i];
        if (sr_frozen_descends_from(frozen, task, "weakref.ReferenceType"))
            task = sr_lookout_word(&roll->lookout, task + frozen->layout->at[SR_WEAKREF_TARGET]);
        if (sr_frozen_descends_from(frozen, task, "_asyncio.Task") &&
            sr_lookout_field(&roll->lookout, task, SR_TASK_STATE) == PENDING)
            *SR_PUSH(roll->tasks) = task;
    }
    SR_RELEASE(members);
}

bool sr_task_roll_follow(struct sr_task_roll *roll, const struct sr_roster *roster,
                         const struct sr_event *event) {
    const struct sr_timeline *timeline = roster->census->timeline;
    size_t list_count = roster->present.count + roster->interpreters.count;
    if (event != NULL && list_count == roll->list_count &&
        !sr_lookout_is_hit(&roll->lookout, event))
        return false;
    sr_address_map_release(&roll->lookout.words);
    roll->list_count = list_count;
    roll->tasks.count = 0;
    roll->editing = false;
    if (sr_layout_has(&timeline->layout, SR_TASK_NODE)) {
        call_lists(roll, roster);
    } else {
        call_set(roll, sr_timeline_symbol(timeline, "asyncio.task_set"));
        call_set(roll, sr_timeline_symbol(timeline, "asyncio.eager_set"));
    }
    return true;
}

void sr_task_roll_release(struct sr_task_roll *roll) {
    sr_address_map_release(&roll->lookout.words);
    SR_RELEASE(roll->tasks);
}
