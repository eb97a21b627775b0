#include "engine/runner/hooks.h"

#include <string.h>

static sr_instant end_of_life(const struct sr_strand *strand) {
    sr_instant last = SR_LAST(strand->stacks).period.last;
    return last == SR_FOREVER ? last : last + 1;
}

/* The end of the strand's operation that is under way at this instant, or the instant itself. */
static sr_instant settle(const struct sr_strand *strand, sr_instant instant) {
    for (size_t i = 0; i < strand->operations.count; i++) {
        struct sr_period operation = strand->operations.items[i];
        if (operation.last >= instant)
            return operation.first < instant ? operation.last : instant;
    }
    return instant;
}

static void add_call(struct sr_hooks *hooks, struct sr_hook_call call) {
    if (call.instant != SR_FOREVER)
        *SR_PUSH(hooks->calls) = call;
}

/* A thread's hooks are Python code, so one that never has a frame calls neither. */
static void list_thread(struct sr_hooks *hooks, const struct sr_strand *strand, uint32_t index) {
    size_t first = 0;
    while (first < strand->stacks.count && strand->stacks.items[first].leaf == SR_NO_INDEX)
        first++;
    if (first == strand->stacks.count)
        return;
    sr_instant started = settle(strand, strand->stacks.items[first].period.first);
    sr_instant ending = end_of_life(strand);
    if (ending != SR_FOREVER && strand->operations.count > 0)
        ending = SR_MAX(SR_LAST(strand->operations).first + 1, started);
    add_call(hooks,
             (struct sr_hook_call){started, ending, SR_HOOK_THREAD_STARTED, index, index, 0});
    add_call(hooks, (struct sr_hook_call){ending, ending, SR_HOOK_THREAD_ENDING, index, index, 0});
}

static uint32_t find_loop_thread(const struct sr_truth *truth, sr_instant instant) {
    for (uint32_t i = 0; i < truth->strands.count; i++) {
        size_t count;
        const struct sr_true_stack *stack = sr_strand_stacks_in(
            &truth->strands.items[i], (struct sr_period){instant, instant}, &count);
        if (truth->strands.items[i].kind == SR_STRAND_THREAD && stack != NULL &&
            sr_truth_find_loop(truth, stack->leaf) != SR_NO_INDEX)
            return i;
    }
    return SR_NO_INDEX;
}

static void list_task(struct sr_hooks *hooks, const struct sr_strand *strand, uint32_t index) {
    const struct sr_timeline *timeline = hooks->timeline;
    const struct sr_true_stack *stacks = strand->stacks.items;
    sr_instant done = end_of_life(strand), born = stacks[0].period.first;
    struct sr_hook_call call = {
        SR_MIN(settle(strand, born), done),        done, SR_HOOK_LOOP_SET, index,
        sr_timeline_thread_before(timeline, born), 0};
    if (call.thread == SR_NO_INDEX)
        call.thread = find_loop_thread(&timeline->truth, SR_MAX(born, timeline->start));
    add_call(hooks, call);
    call.kind = SR_HOOK_TASK_CREATED;
    add_call(hooks, call);
    call.kind = SR_HOOK_TASK_LINKED;
    for (size_t i = 0; i < strand->stacks.count; i++) {
        if (stacks[i].parent == call.parent)
            continue;
        call.instant = SR_MAX(call.instant, stacks[i].period.first);
        call.parent = stacks[i].parent;
        add_call(hooks, call);
    }
    add_call(hooks, (struct sr_hook_call){done, done, SR_HOOK_TASK_DONE, index, call.thread, 0});
}

/* A greenlet has a strand for each time that it is parked. */
static void list_greenlet(struct sr_hooks *hooks, const struct sr_strand *strand, uint32_t index) {
    sr_instant resumed = end_of_life(strand);
    sr_instant parked = SR_MIN(settle(strand, strand->stacks.items[0].period.first), resumed);
    uint32_t thread = sr_timeline_thread_before(hooks->timeline, parked);
    add_call(hooks, (struct sr_hook_call){parked, resumed, SR_HOOK_GREENLET_PARKED, index, thread,
                                          strand->stacks.items[0].parent});
    add_call(hooks,
             (struct sr_hook_call){resumed, resumed, SR_HOOK_GREENLET_RESUMED, index, thread, 0});
}

/* One store after the code's death: its count is then 0, and nothing of it has been released. */
static void list_freed_code(struct sr_hooks *hooks) {
    const struct sr_timeline *timeline = hooks->timeline;
    for (uint32_t i = 0; i < timeline->objects.count; i++) {
        const struct sr_object *object = &timeline->objects.items[i];
        if (object->kind != SR_KIND_CODE || object->code == SR_NO_INDEX)
            continue;
        sr_instant last =
            SR_MIN(object->life.last, timeline->truth.codes.items[object->code].life.last);
        if (last != SR_FOREVER)
            add_call(hooks,
                     (struct sr_hook_call){last + 1, 0, SR_HOOK_CODE_FREED, i,
                                           sr_timeline_thread_before(timeline, last + 1), 0});
    }
}

static int compare_calls(const void *left, const void *right) {
    const struct sr_hook_call *a = left, *b = right;
    if (a->instant != b->instant)
        return a->instant < b->instant ? -1 : 1;
    if (a->subject != b->subject) /* an older strand ends before a newer one takes its id */
        return a->subject < b->subject ? -1 : 1;
    return (int)a->kind - (int)b->kind;
}

static void list_calls(struct sr_hooks *hooks) {
    static void (*const listers[])(struct sr_hooks *, const struct sr_strand *,
                                   uint32_t) = {[SR_STRAND_THREAD] = list_thread,
                                                [SR_STRAND_TASK] = list_task,
                                                [SR_STRAND_GREENLET] = list_greenlet};
    const struct sr_truth *truth = &hooks->timeline->truth;
    hooks->calls.count = 0;
    for (uint32_t i = 0; i < truth->strands.count; i++)
        if (truth->strands.items[i].stacks.count > 0)
            listers[truth->strands.items[i].kind](hooks, &truth->strands.items[i], i);
    if (sr_layout_traits(&hooks->timeline->layout)->code_watchers)
        list_freed_code(hooks);
    if (hooks->calls.count > 1)
        qsort(hooks->calls.items, hooks->calls.count, sizeof *hooks->calls.items, compare_calls);
}

void sr_hooks_restart(struct sr_hooks *hooks, const struct sr_timeline *timeline, sr_instant now) {
    hooks->timeline = timeline;
    if (hooks->revision != timeline->revision)
        list_calls(hooks);
    hooks->revision = timeline->revision;
    hooks->attached = now;
    hooks->next = 0;
    SR_RESERVE(hooks->loops, timeline->truth.strands.count + 1);
    memset(hooks->loops.items, 0, (timeline->truth.strands.count + 1) * sizeof(uint64_t));
}

sr_instant sr_hooks_next(struct sr_hooks *hooks) {
    for (; hooks->next < hooks->calls.count; hooks->next++) {
        const struct sr_hook_call *call = &hooks->calls.items[hooks->next];
        if (SR_MAX(call->instant, call->until) > hooks->attached)
            return call->instant;
    }
    return SR_FOREVER;
}

static uint64_t read_field(struct sr_host *host, uint64_t address, enum sr_field field) {
    uint64_t value = 0;
    sr_read(host, address + host->timeline->layout.at[field], &value, sizeof value);
    return value;
}

/* From the table that sr_async_roots describes. The model's rows are their own ids. */
static uint64_t find_greenlet_frame(struct sr_host *host, uint64_t id) {
    enum { MOST_ROWS = 1 << 16 };
    uint64_t table = sr_timeline_symbol(host->timeline, "greenlets"), rows = 0;
    uint64_t size = (uint64_t)host->timeline->layout.at[SR_GREENLET_SIZE];
    if (host->timeline->recording == NULL && read_field(host, id, SR_GREENLET_ID) == id)
        return read_field(host, id, SR_GREENLET_FRAME);
    sr_read(host, table, &rows, sizeof rows);
    for (uint64_t i = 0; i < SR_MIN(rows, MOST_ROWS); i++)
        if (read_field(host, table + SR_WORD + i * size, SR_GREENLET_ID) == id)
            return read_field(host, table + SR_WORD + i * size, SR_GREENLET_FRAME);
    return 0;
}

static struct sr_hook describe_call(const struct sr_hook_call *call, struct sr_host *host) {
    const struct sr_truth *truth = &host->timeline->truth;
    struct sr_hook hook = {call->kind, .parent = call->parent, .name = ""};
    if (call->thread != SR_NO_INDEX) {
        hook.thread_id = truth->strands.items[call->thread].alias;
        hook.native_thread_id = truth->strands.items[call->thread].id;
    }
    if (call->kind == SR_HOOK_CODE_FREED)
        hook.object = host->timeline->objects.items[call->subject].address;
    else if (call->kind > SR_HOOK_CODE_FREED)
        hook.object = truth->strands.items[call->subject].id;
    if (call->kind == SR_HOOK_LOOP_SET)
        hook.object = read_field(host, hook.object, SR_TASK_LOOP);
    if (call->kind == SR_HOOK_GREENLET_PARKED)
        hook.inner = find_greenlet_frame(host, hook.object);
    if (call->kind == SR_HOOK_TASK_CREATED) {
        struct sr_slice name = sr_truth_text(truth, truth->strands.items[call->subject].name);
        hook.inner = read_field(host, hook.object, SR_TASK_COROUTINE);
        hook.name = name.bytes;
        hook.name_length = name.length;
    }
    return hook;
}

bool sr_hooks_call(struct sr_hooks *hooks, const struct sr_adapter *adapter, void *state,
                   struct sr_host *host) {
    const struct sr_hook_call *call = &hooks->calls.items[hooks->next];
    struct sr_hook hook = describe_call(call, host);
    uint64_t *loop =
        &hooks->loops.items[SR_MIN(call->thread, hooks->timeline->truth.strands.count)];
    bool is_known = call->kind == SR_HOOK_LOOP_SET && hook.object == *loop;
    if (!is_known && !adapter->hook(state, host, &hook))
        return false;
    if (call->kind == SR_HOOK_LOOP_SET)
        *loop = hook.object;
    hooks->next++;
    return true;
}

void sr_hooks_release(struct sr_hooks *hooks) {
    SR_RELEASE(hooks->calls);
    SR_RELEASE(hooks->loops);
}
