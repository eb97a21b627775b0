#include "cpython/record/task_truth.h"

#include <inttypes.h>

#include "cpython/record/task_list.h"
#include "cpython/record/task_parents.h"

enum { INSTRUCTION_SIZE = 2, LONGEST_CHAIN = 1 << 14 };

/* A task, from when it is listed until it is unlisted. */
struct followed_task {
    uint64_t address;
    uint64_t name; /* the object that its strand's name came from */
    uint64_t parent;
    uint32_t strand;
    uint32_t leaf;        /* of its latest stack */
    uint32_t thread_leaf; /* of the thread's stack that `leaf` was copied from, or SR_NO_INDEX */
    bool busy;            /* its strand is in an operation */
    bool unsettled;       /* it is running or changing, and so stays due */
    bool running;         /* then only its thread's chain matters, and not every store */
    bool touched, listed, due;
};

struct sr_task_truth {
    struct sr_thread_list *thread_list;
    struct sr_object_index *object_index;
    const struct sr_decoder *decoder;
    struct sr_truth *truth;
    SR_ARRAY(struct followed_task) tasks;
    SR_ARRAY(uint32_t) present;      /* positions of the tasks that are listed */
    SR_ARRAY(uint32_t) due;          /* positions of those that are touched or unsettled */
    struct sr_address_map positions; /* by address: a present task's position plus 1 */
    struct sr_address_map watches;   /* by word: the same, for the task whose stack depends on it */
    struct sr_task_list list;
    struct sr_task_parents parents;
    bool editing; /* it has a part in the thread list's operation on the lists */
    SR_ARRAY(uint32_t) path;
};

struct sr_task_truth *sr_task_truth_new(struct sr_thread_list *thread_list) {
    struct sr_object_index *object_index = thread_list->object_index;
    if (!sr_timeline_has_tasks(object_index->timeline))
        return NULL;
    struct sr_task_truth *tasks = sr_alloc(sizeof *tasks);
    *tasks = (struct sr_task_truth){thread_list, object_index, &object_index->decoder,
                                    .truth = &object_index->timeline->truth};
    tasks->list.watched.decoder = tasks->parents.watched.decoder = tasks->decoder;
    return tasks;
}

void sr_task_truth_free(struct sr_task_truth *tasks) {
    if (tasks == NULL)
        return;
    SR_RELEASE(tasks->tasks);
    SR_RELEASE(tasks->present);
    SR_RELEASE(tasks->due);
    SR_RELEASE(tasks->path);
    sr_address_map_release(&tasks->positions);
    sr_address_map_release(&tasks->watches);
    sr_task_list_release(&tasks->list);
    sr_task_parents_release(&tasks->parents);
    free(tasks);
}

static uint64_t watch_of(const struct sr_task_truth *tasks, const struct followed_task *task) {
    return (uint64_t)(task - tasks->tasks.items) + 1;
}

static void touch_task(struct sr_task_truth *tasks, struct followed_task *task) {
    if (!task->due)
        *SR_PUSH(tasks->due) = (uint32_t)(task - tasks->tasks.items);
    task->touched = task->due = true;
}

static uint64_t watch_task_field(struct sr_task_truth *tasks, uint64_t watch, uint64_t structure,
                                 enum sr_field field) {
    uint64_t word = (structure + tasks->decoder->layout->at[field]) / SR_WORD * SR_WORD;
    if (word != 0)
        sr_address_map_put(&tasks->watches, word, watch);
    return sr_decoder_field(tasks->decoder, structure, field);
}

/* ---- The stack of one task ---- */

enum phase { PARKED, DELEGATING, EXECUTING, FINISHED };

static enum phase phase_of(const struct sr_layout *layout, uint64_t state) {
    if (sr_layout_traits(layout)->generator_states == SR_STATES_FROM_ZERO)
        return state <= 1 ? PARKED : state <= 3 ? DELEGATING : state == 4 ? EXECUTING : FINISHED;
    return state == 0xff ? DELEGATING : state >= 0x80 ? PARKED : state == 0 ? EXECUTING : FINISHED;
}

static bool is_any_of(const struct sr_decoder *decoder, uint64_t object, const char *const *types) {
    while (*types != NULL && !sr_decoder_is_a(decoder, object, *types))
        types++;
    return *types != NULL;
}

/* The generator behind an awaited object, or 0 for a future and the like. */
static uint64_t unwrap(const struct sr_decoder *decoder, uint64_t object) {
    static const char *const generators[] = {"coroutine", "generator", "async_generator", NULL};
    static const char *const wrappers[] = {"async_generator_asend", "async_generator_athrow",
                                           "anext_awaitable", "coroutine_wrapper", NULL};
    for (int depth = 0; depth < LONGEST_CHAIN && is_any_of(decoder, object, wrappers); depth++)
        object = sr_decoder_word(decoder, object + decoder->layout->at[SR_OBJECT_SIZE]);
    return is_any_of(decoder, object, generators) ? object : 0;
}

/* Up to 3.12 a plain yield has the state of an await. The argument of the next RESUME tells. */
static bool is_at_plain_yield(const struct sr_decoder *decoder,
                              const struct sr_decoded_frame *frame) {
    uint64_t next =
        sr_decoder_field(decoder, frame->address, SR_FRAME_INSTRUCTION) + INSTRUCTION_SIZE;
    return sr_layout_traits(decoder->layout)->generator_states == SR_STATES_ONE_SUSPENDED &&
           (sr_decoder_word(decoder, next) >> 8 & 0xff) < 2;
}

/* It is on top of the value stack, and from 3.15 one below that. 0 if the top is not saved. */
static uint64_t find_awaited(struct sr_task_truth *tasks, uint64_t watch, uint64_t frame) {
    const struct sr_layout *layout = tasks->decoder->layout;
    int64_t from_top = sr_layout_traits(layout)->awaited_from_top;
    uint64_t slots = frame + layout->at[SR_FRAME_LOCALSPLUS];
    int64_t depth =
        sr_layout_has(layout, SR_FRAME_STACKTOP)
            ? (int32_t)watch_task_field(tasks, watch, frame, SR_FRAME_STACKTOP)
            : (int64_t)(watch_task_field(tasks, watch, frame, SR_FRAME_STACKPOINTER) - slots) /
                  SR_WORD;
    uint64_t slot = slots + (uint64_t)(depth - from_top) * SR_WORD;
    return depth < from_top ? 0 : sr_decoder_word(tasks->decoder, slot) & ~UINT64_C(3);
}

static uint32_t add_parked_frame(struct sr_task_truth *tasks, uint32_t caller,
                                 const struct sr_decoded_frame *frame) {
    uint32_t code = sr_object_index_note_code(tasks->object_index, frame->code);
    sr_object_index_note_frame(tasks->object_index, frame, code, 0);
    int32_t line = sr_object_index_line(tasks->object_index, frame, code);
    return sr_truth_add_frame(
        tasks->truth,
        (struct sr_true_frame){caller, code, line, (uint32_t)tasks->truth->frames.count});
}

/* Sets task->leaf to the await chain. False if a coroutine in it is not suspended. */
static bool trace_await_chain(struct sr_task_truth *tasks, struct followed_task *task,
                              uint64_t generator) {
    const struct sr_layout *layout = tasks->decoder->layout;
    uint32_t leaf = SR_NO_INDEX;
    for (int depth = 0; generator != 0; depth++) {
        enum phase phase = phase_of(
            layout, watch_task_field(tasks, watch_of(tasks, task), generator, SR_GENERATOR_STATE));
        struct sr_decoded_frame frame;
        if (depth == LONGEST_CHAIN || phase >= EXECUTING ||
            !sr_decode_frame(tasks->decoder, generator + layout->at[SR_GENERATOR_FRAME], &frame))
            return false;
        if (phase == DELEGATING && is_at_plain_yield(tasks->decoder, &frame))
            phase = PARKED;
        uint64_t awaited =
            phase == DELEGATING ? find_awaited(tasks, watch_of(tasks, task), frame.address) : 0;
        /* The value that a resume sends is pushed before the state changes. */
        if (phase == DELEGATING &&
            (awaited == 0 || sr_decoder_is_a(tasks->decoder, awaited, "NoneType")))
            return false;
        leaf = add_parked_frame(tasks, leaf, &frame);
        generator = unwrap(tasks->decoder, awaited);
    }
    task->leaf = leaf;
    return true;
}

/* The thread that has linked the generator's frame, or null. */
static const struct sr_member *find_runner(const struct sr_task_truth *tasks, uint64_t generator,
                                           uint32_t *activation) {
    const struct sr_thread_list *thread_list = tasks->thread_list;
    for (size_t i = 0; generator != 0 && i < thread_list->present.count; i++) {
        const struct sr_member *member = &thread_list->members.items[thread_list->present.items[i]];
        for (size_t depth = 0; depth < member->chain.links.count; depth++) {
            *activation = member->chain.links.items[depth].activation;
            if (member->chain.links.items[depth].frame.generator == generator)
                return member;
        }
    }
    return NULL;
}

/* Sets task->leaf to a copy of the thread's frames down to the given activation. */
static void copy_own_part(struct sr_task_truth *tasks, struct followed_task *task,
                          uint32_t thread_leaf, uint32_t activation) {
    struct sr_truth *truth = tasks->truth;
    if (task->thread_leaf == thread_leaf)
        return;
    task->thread_leaf = thread_leaf;
    tasks->path.count = 0;
    for (uint32_t frame = thread_leaf;; frame = truth->frames.items[frame].caller) {
        if (frame == SR_NO_INDEX)
            return;
        *SR_PUSH(tasks->path) = frame;
        if (truth->frames.items[frame].code != SR_NO_INDEX &&
            truth->frames.items[frame].activation == activation)
            break;
    }
    for (task->leaf = SR_NO_INDEX; tasks->path.count > 0; tasks->path.count--) {
        struct sr_true_frame frame = truth->frames.items[SR_LAST(tasks->path)];
        frame.caller = task->leaf;
        task->leaf = sr_truth_add_frame(truth, frame);
    }
}

/* Updates task->leaf and task->unsettled. Returns whether the task is at rest. */
static bool trace_stack(struct sr_task_truth *tasks, struct followed_task *task) {
    uint64_t watch = watch_of(tasks, task);
    uint64_t coroutine =
        unwrap(tasks->decoder, watch_task_field(tasks, watch, task->address, SR_TASK_COROUTINE));
    uint32_t activation = 0;
    const struct sr_member *runner = find_runner(tasks, coroutine, &activation);
    task->unsettled = true;
    task->running = runner != NULL;
    if (runner != NULL) {
        if (runner->chain.state != SR_CHAIN_BROKEN)
            copy_own_part(tasks, task, runner->chain.leaf, activation);
        return !runner->busy;
    }
    task->thread_leaf = SR_NO_INDEX;
    uint64_t state = sr_decoder_field(tasks->decoder, coroutine, SR_GENERATOR_STATE);
    if (coroutine != 0 && phase_of(tasks->decoder->layout, state) == FINISHED)
        task->leaf = SR_NO_INDEX; /* and it stays in this operation until it is unlisted */
    else
        task->unsettled = !trace_await_chain(tasks, task, coroutine);
    return !task->unsettled;
}

/* ---- Strands ---- */

static struct sr_strand *begin_task_operation(struct sr_task_truth *tasks,
                                              struct followed_task *task) {
    struct sr_strand *strand = &tasks->truth->strands.items[task->strand];
    if (!task->busy)
        sr_strand_begin(strand, sr_object_index_now(tasks->object_index) - 1);
    task->busy = true;
    return strand;
}

static void end_task_strand(struct sr_task_truth *tasks, struct followed_task *task) {
    if (task->strand != SR_NO_INDEX)
        sr_strand_end_and_vanish(begin_task_operation(tasks, task),
                                 sr_object_index_now(tasks->object_index));
    task->strand = SR_NO_INDEX;
    task->busy = false;
}

/* Two digits hold any count of tasks. Only builds with tagged ints name a task by one. */
static uint64_t read_task_number(const struct sr_decoder *decoder, uint64_t object) {
    enum { SIGN_BITS = 3, DIGIT_BITS = 30, DIGIT_SIZE = 4 };
    uint64_t number = sr_decoder_field(decoder, object, SR_INT_DIGITS);
    if (sr_decoder_field(decoder, object, SR_INT_TAG) >> SIGN_BITS > 1)
        number |= sr_decoder_field(decoder, object + DIGIT_SIZE, SR_INT_DIGITS) << DIGIT_BITS;
    return number;
}

/* A strand has one name, so a task that is renamed becomes another. An unnamed task has only its
 * number until it is asked. */
static void follow_name(struct sr_task_truth *tasks, struct followed_task *task) {
    struct sr_truth *truth = tasks->truth;
    uint64_t object = watch_task_field(tasks, watch_of(tasks, task), task->address, SR_TASK_NAME);
    if (object == task->name && task->strand != SR_NO_INDEX)
        return;
    task->name = object;
    struct sr_text text = {0};
    if (sr_decoder_is_a(tasks->decoder, object, "int"))
        sr_text_printf(&text, "Task-%" PRIu64, read_task_number(tasks->decoder, object));
    else
        sr_decoder_text(tasks->decoder, object, &text);
    struct sr_slice name = sr_text_slice(&text);
    if (task->strand == SR_NO_INDEX ||
        !sr_slice_equal(name, sr_truth_text(truth, truth->strands.items[task->strand].name))) {
        end_task_strand(tasks, task);
        task->strand = sr_truth_add_strand(truth, SR_STRAND_TASK, task->address);
        SR_LAST(truth->strands).name = sr_truth_add_text(truth, name);
    }
    sr_text_release(&text);
}

static void look_at(struct sr_task_truth *tasks, struct followed_task *task) {
    follow_name(tasks, task);
    bool at_rest = trace_stack(tasks, task);
    struct sr_strand *strand = &tasks->truth->strands.items[task->strand];
    if (at_rest && !task->busy && strand->stacks.count > 0 &&
        SR_LAST(strand->stacks).leaf == task->leaf && strand->parent == task->parent)
        return;
    begin_task_operation(tasks, task);
    strand->parent = task->parent;
    sr_strand_set_stack(strand, task->leaf);
    if (at_rest)
        sr_strand_end(strand, sr_object_index_now(tasks->object_index));
    task->busy = !at_rest;
}

/* ---- The list ---- */

/* Returns whether it is new. */
static bool enlist_task(struct sr_task_truth *tasks, uint64_t address) {
    uint64_t position = sr_address_map_get(&tasks->positions, address);
    if (position != 0) {
        tasks->tasks.items[position - 1].listed = true;
        return false;
    }
    size_t size = (size_t)tasks->decoder->layout->at[SR_TASK_SIZE];
    sr_object_index_note(tasks->object_index, SR_KIND_TASK, address, size, 0);
    *SR_PUSH(tasks->present) = (uint32_t)tasks->tasks.count;
    *SR_PUSH(tasks->tasks) =
        (struct followed_task){address, .strand = SR_NO_INDEX, .leaf = SR_NO_INDEX,
                               .thread_leaf = SR_NO_INDEX, .listed = true};
    touch_task(tasks, &SR_LAST(tasks->tasks));
    sr_address_map_put(&tasks->positions, address, tasks->tasks.count);
    return true;
}

/* Returns whether there were any. */
static bool dismiss_unlisted_tasks(struct sr_task_truth *tasks) {
    size_t count = tasks->present.count;
    tasks->present.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct followed_task *task = &tasks->tasks.items[tasks->present.items[i]];
        if (task->listed) {
            tasks->present.items[tasks->present.count++] = tasks->present.items[i];
            continue;
        }
        end_task_strand(tasks, task);
        sr_address_map_put(&tasks->positions, task->address, 0);
        sr_object_index_mark_dead(
            tasks->object_index,
            sr_object_index_find(tasks->object_index, SR_KIND_TASK, task->address));
    }
    return tasks->present.count < count;
}

static struct followed_task *present_task(const struct sr_task_truth *tasks, size_t position) {
    return &tasks->tasks.items[tasks->present.items[position]];
}

/* Returns whether any task has come or gone. */
static bool follow_list(struct sr_task_truth *tasks) {
    bool changed = false;
    for (size_t i = 0; i < tasks->present.count; i++)
        present_task(tasks, i)->listed = tasks->list.editing;
    for (size_t i = 0; i < tasks->list.tasks.count; i++)
        changed |= enlist_task(tasks, tasks->list.tasks.items[i]);
    return dismiss_unlisted_tasks(tasks) || changed;
}

/* The parent that its stacks name stays for as long as it is one. */
static void follow_parents_of(struct sr_task_truth *tasks, struct followed_task *task) {
    sr_task_parents_find(&tasks->parents, task->address);
    const sr_decoded_objects *found = &tasks->parents.found;
    uint64_t parent = 0;
    for (size_t i = 0; i < found->count; i++)
        if (i == 0 || found->items[i] == task->parent)
            parent = found->items[i];
    if (parent != task->parent)
        touch_task(tasks, task);
    task->parent = parent;
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i] != parent)
            *SR_PUSH(tasks->truth->other_parents) =
                (struct sr_other_parent){task->address,
                                         found->items[i],
                                         {sr_object_index_now(tasks->object_index), SR_FOREVER}};
}

static void follow_parents(struct sr_task_truth *tasks) {
    struct sr_other_parent *others = tasks->truth->other_parents.items;
    for (size_t i = tasks->truth->other_parents.count;
         i > 0 && others[i - 1].period.last == SR_FOREVER; i--)
        others[i - 1].period.last = sr_object_index_now(tasks->object_index) - 1;
    sr_task_parents_release(&tasks->parents);
    for (size_t i = 0; i < tasks->present.count; i++)
        sr_task_parents_enter(&tasks->parents, present_task(tasks, i)->address);
    for (size_t i = 0; i < tasks->present.count; i++)
        follow_parents_of(tasks, present_task(tasks, i));
}

static void touch_watching_tasks(struct sr_task_truth *tasks, const struct sr_event *event) {
    if (event == NULL || event->kind != SR_EVENT_STORE)
        return;
    for (uint64_t word = event->address / SR_WORD * SR_WORD; word < event->address + event->size;
         word += SR_WORD) {
        uint64_t watch = sr_address_map_get(&tasks->watches, word);
        if (watch != 0)
            touch_task(tasks, &tasks->tasks.items[watch - 1]);
    }
}

static void look_at_due_tasks(struct sr_task_truth *tasks) {
    size_t kept = 0;
    for (size_t i = 0; i < tasks->due.count; i++) {
        struct followed_task *task = &tasks->tasks.items[tasks->due.items[i]];
        if (task->listed && (task->touched || !task->running || tasks->thread_list->looked))
            look_at(tasks, task);
        task->touched = false;
        task->due = task->listed && task->unsettled;
        if (task->due)
            tasks->due.items[kept++] = tasks->due.items[i];
    }
    tasks->due.count = kept;
}

void sr_task_truth_follow(struct sr_task_truth *tasks, const struct sr_event *event) {
    if (tasks == NULL)
        return;
    touch_watching_tasks(tasks, event);
    bool changed =
        sr_task_list_follow(&tasks->list, tasks->thread_list, event) && follow_list(tasks);
    if (changed || (event != NULL && sr_watched_reads_are_hit(&tasks->parents.watched, event)))
        follow_parents(tasks);
    sr_thread_list_note_edit(tasks->thread_list, &tasks->editing,
                             tasks->list.editing || tasks->parents.editing,
                             changed && event != NULL);
    look_at_due_tasks(tasks);
}
