#include "report/actions.h"

#include <inttypes.h>

#include "engine/case/text.h"

/* More side effects than this would bury the action itself. */
enum { MOST_EFFECTS = 3 };

/* How a strand's stack differs after an action. Only Python frames count. */
struct change {
    uint32_t popped, pushed;
    uint32_t old_top, new_top; /* frames, or SR_NO_INDEX */
};

uint32_t sr_leaf_at(const struct sr_strand *strand, sr_instant instant) {
    size_t count = 0;
    const struct sr_true_stack *stacks =
        sr_strand_stacks_in(strand, (struct sr_period){instant, instant}, &count);
    return count == 0 ? SR_NO_INDEX : stacks[count - 1].leaf;
}

static uint32_t skip_native(const struct sr_truth *truth, uint32_t frame) {
    while (frame != SR_NO_INDEX && truth->frames.items[frame].code == SR_NO_INDEX)
        frame = truth->frames.items[frame].caller;
    return frame;
}

static uint32_t caller_of(const struct sr_truth *truth, uint32_t frame) {
    return skip_native(truth, truth->frames.items[frame].caller);
}

static uint32_t depth_of(const struct sr_truth *truth, uint32_t frame) {
    uint32_t depth = 0;
    for (; frame != SR_NO_INDEX; frame = caller_of(truth, frame))
        depth++;
    return depth;
}

static struct change change_in(const struct sr_truth *truth, uint32_t strand,
                               struct sr_period period) {
    struct change change = {.old_top = SR_NO_INDEX, .new_top = SR_NO_INDEX};
    if (strand >= truth->strands.count)
        return change;
    const struct sr_strand *changed = &truth->strands.items[strand];
    uint32_t before = change.old_top = skip_native(truth, sr_leaf_at(changed, period.first));
    uint32_t after = change.new_top = skip_native(truth, sr_leaf_at(changed, period.last));
    uint32_t old_depth = depth_of(truth, before);
    uint32_t new_depth = depth_of(truth, after);
    while (old_depth + new_depth > 0 &&
           (old_depth != new_depth ||
            truth->frames.items[before].activation != truth->frames.items[after].activation)) {
        if (old_depth >= new_depth) {
            before = caller_of(truth, before);
            old_depth--;
            change.popped++;
        } else {
            after = caller_of(truth, after);
            new_depth--;
            change.pushed++;
        }
    }
    return change;
}

static void say_frames(const struct sr_target_view *view, struct sr_text *text, const char *verb,
                       uint32_t top, uint32_t count) {
    sr_text_printf(text, " %s ", verb);
    if (top == SR_NO_INDEX)
        sr_text_printf(text, "C code");
    else
        sr_say_code(view, text, view->timeline->truth.frames.items[top].code);
    if (count > 1)
        sr_text_printf(text, " (%" PRIu32 " frames in all)", count);
}

static void say_change(const struct sr_target_view *view, struct sr_text *text,
                       struct change change) {
    if (change.popped > 0)
        say_frames(view, text, "returns from", change.old_top, change.popped);
    if (change.popped > 0 && change.pushed > 0)
        sr_text_printf(text, " and");
    if (change.pushed > 0)
        say_frames(view, text, "calls", change.new_top, change.pushed);
    if (change.popped > 0 || change.pushed > 0)
        return;
    say_frames(view, text, "runs on in", change.new_top, 1);
    if (change.new_top != SR_NO_INDEX)
        sr_text_printf(text, ", to line %" PRId32,
                       view->timeline->truth.frames.items[change.new_top].line);
}

static const char *word_of(const struct sr_step *step, size_t operand) {
    return sr_ops[step->op].operands[operand].word(step->operands[operand]);
}

/* For a step with no words of its own: as the case writes it. */
static void say_plain_step(struct sr_text *text, const struct sr_step *step) {
    sr_text_printf(text, " does \"");
    sr_step_write(text, step);
    sr_text_printf(text, "\"");
}

/* Those that differ from their defaults, as the case writes them. */
static void say_operands(struct sr_text *text, const struct sr_step *step) {
    struct sr_text written = {0};
    sr_step_write(&written, step);
    struct sr_slice rest = sr_text_slice(&written);
    sr_slice_word(&rest);
    sr_slice_word(&rest);
    rest = sr_slice_trim(rest);
    if (rest.length > 0)
        sr_text_printf(text, " (%.*s)", (int)rest.length, rest.bytes);
    sr_text_release(&written);
}

static void say_suspension(struct sr_text *text, const struct sr_step *step) {
    sr_text_printf(text, " suspends the running task, ");
    if (step->operands[SR_SUSPEND_ON] == 0)
        sr_text_printf(text, "to wait for a future");
    else
        sr_text_printf(text, "to %s task %" PRIu64,
                       step->operands[SR_SUSPEND_ON] == 1 ? "wait for" : "gather from",
                       step->operands[SR_SUSPEND_TASK]);
}

static void say_async_step(struct sr_text *text, const struct sr_step *step) {
    switch (step->op) {
    case SR_OP_LOOP:
        sr_text_printf(text, " starts an event loop (%s)", word_of(step, SR_LOOP_KIND));
        break;
    case SR_OP_TASK:
        sr_text_printf(text, " creates task %" PRIu64, step->operands[0]);
        say_operands(text, step);
        break;
    case SR_OP_RUN:
        sr_text_printf(text, " runs task %" PRIu64, step->operands[SR_RUN_TASK]);
        break;
    case SR_OP_AWAIT:
        sr_text_printf(text, " awaits coroutine %s", word_of(step, SR_AWAIT_COROUTINE));
        say_operands(text, step);
        break;
    case SR_OP_SUSPEND:
        say_suspension(text, step);
        break;
    case SR_OP_GREENLET:
        sr_text_printf(text, " switches to greenlet %" PRIu64, step->operands[SR_SWITCH_GREENLET]);
        break;
    default:
        say_plain_step(text, step);
    }
}

static void say_step(const struct sr_target_view *view, struct sr_text *text,
                     const struct sr_step *step, struct change change) {
    static const char *const call_manners[] = {[SR_CALL_INLINE] = "",
                                               [SR_CALL_GENERIC] = ", unspecialised",
                                               [SR_CALL_FROM_C] = " from C",
                                               [SR_CALL_CONSTRUCTOR] = " as __init__"};
    switch (step->op) {
    case SR_OP_CALL:
        say_change(view, text, change);
        if (step->operands[SR_CALL_CODE] == SR_USE_NEW)
            sr_text_printf(text, ", with new code for each call");
        if (step->operands[SR_CALL_VIA] < SR_COUNT_OF(call_manners))
            sr_text_printf(text, "%s", call_manners[step->operands[SR_CALL_VIA]]);
        break;
    case SR_OP_RETURN:
        say_change(view, text, change);
        if (step->operands[SR_RETURN_FINALIZER] != 0)
            sr_text_printf(text, ", with finalizer %s", word_of(step, SR_RETURN_FINALIZER));
        break;
    case SR_OP_STEP:
        say_change(view, text, change);
        break;
    case SR_OP_RAISE:
        say_frames(view, text, "raises out of", change.old_top, change.popped);
        break;
    case SR_OP_RESUME:
        say_frames(view, text, "resumes generator", change.new_top, change.pushed);
        break;
    case SR_OP_YIELD:
        say_frames(view, text, "yields from generator", change.old_top, change.popped);
        break;
    case SR_OP_MISCALL:
        sr_text_printf(text, " calls %s with arguments that do not bind", word_of(step, 0));
        break;
    case SR_OP_CODE:
        sr_text_printf(text, " defines %s", word_of(step, 0));
        say_operands(text, step);
        break;
    case SR_OP_FREE:
        sr_text_printf(text, " drops %s", word_of(step, 0));
        break;
    case SR_OP_TRIM:
        sr_text_printf(text, " unmaps the empty arenas");
        break;
    case SR_OP_CREATE:
        sr_text_printf(text, " creates generator %s", word_of(step, 0));
        break;
    case SR_OP_THROW:
        sr_text_printf(text, " throws into generator %s", word_of(step, 0));
        break;
    case SR_OP_CLOSE:
        sr_text_printf(text, " closes generator %s", word_of(step, 0));
        break;
    case SR_OP_THREAD:
        sr_text_printf(text, " starts");
        if (step->operands[SR_SWITCH_INTERPRETER] != 0)
            sr_text_printf(text, " in subinterpreter %" PRIu64,
                           step->operands[SR_SWITCH_INTERPRETER]);
        break;
    case SR_OP_EXIT:
        sr_text_printf(text, " exits");
        break;
    case SR_OP_END_INTERPRETER:
        sr_text_printf(text, " ends subinterpreter %" PRIu64, step->operands[0]);
        break;
    default:
        say_async_step(text, step);
    }
}

static uint32_t acting_strand(const struct sr_timeline *timeline, const struct sr_moment *moment) {
    const struct sr_truth *truth = &timeline->truth;
    if (moment->step != NULL && moment->step->op == SR_OP_THREAD)
        for (uint32_t i = (uint32_t)truth->strands.count; i-- > 0;)
            if (truth->strands.items[i].stacks.count > 0 &&
                truth->strands.items[i].stacks.items[0].period.first > moment->whole.first &&
                truth->strands.items[i].stacks.items[0].period.first <= moment->whole.last)
                return i;
    for (sr_instant i = moment->whole.first; i < moment->whole.last; i++)
        if (timeline->events.items[i].strand != SR_NO_INDEX)
            return timeline->events.items[i].strand;
    return SR_NO_INDEX;
}

static void say_briefly(const struct sr_target_view *view, struct sr_text *text,
                        const struct sr_object *object) {
    if (object->kind == SR_KIND_CODE && object->code != SR_NO_INDEX) {
        sr_text_printf(text, "code ");
        sr_say_code(view, text, object->code);
    } else {
        sr_text_printf(text, "%s %" PRIu32, sr_kind_noun(object->kind), object->number);
    }
}

static const struct sr_object *predecessor_of(const struct sr_timeline *timeline,
                                              const struct sr_object *object) {
    for (const struct sr_object *older = object; older-- > timeline->objects.items;)
        if (older->kind == object->kind && older->address == object->address)
            return older;
    return NULL;
}

static void say_birth(const struct sr_target_view *view, struct sr_text *text,
                      const struct sr_object *object, const struct sr_object *predecessor) {
    say_briefly(view, text, object);
    if (object->kind == SR_KIND_CHUNK)
        sr_text_printf(text, " (%" PRIu32 " bytes) is mapped", object->size);
    else
        sr_text_printf(text, " is made");
    if (predecessor != NULL) {
        sr_text_printf(text, " where ");
        say_briefly(view, text, predecessor);
        sr_text_printf(text, " was");
    }
}

/* Chunks and code come and go as side effects, and their addresses are what caches remember. */
static void say_effects(const struct sr_target_view *view, struct sr_text *text,
                        struct sr_period period) {
    const struct sr_timeline *timeline = view->timeline;
    size_t effects = 0;
    for (size_t i = 0; i < timeline->objects.count; i++) {
        const struct sr_object *object = &timeline->objects.items[i];
        if (object->kind != SR_KIND_CHUNK && object->kind != SR_KIND_CODE)
            continue;
        bool born = object->life.first >= period.first && object->life.first < period.last;
        bool died = object->life.last >= period.first && object->life.last < period.last;
        const struct sr_object *predecessor = born ? predecessor_of(timeline, object) : NULL;
        bool routine = predecessor == NULL && (object->kind == SR_KIND_CODE || object->number == 1);
        if ((!died && (!born || routine)) || effects++ >= MOST_EFFECTS)
            continue;
        sr_text_printf(text, "; ");
        if (died) {
            say_briefly(view, text, object);
            sr_text_printf(text, object->kind == SR_KIND_CHUNK ? " is unmapped" : " is freed");
        } else {
            say_birth(view, text, object, predecessor);
        }
    }
    if (effects > MOST_EFFECTS)
        sr_text_printf(text, "; and %zu more like that", effects - MOST_EFFECTS);
}

void sr_say_action(struct sr_target_view *view, struct sr_text *text,
                   const struct sr_moment *moment) {
    const struct sr_timeline *timeline = view->timeline;
    struct sr_period whole = moment->whole;
    struct sr_period part = moment->period;
    if (moment->step != NULL && sr_ops[moment->step->op].role == SR_ROLE_CORRUPTION) {
        sr_text_printf(text, "the case corrupts memory: ");
        sr_step_write(text, moment->step);
        return;
    }
    uint32_t actor = acting_strand(timeline, moment);
    struct change change = change_in(&timeline->truth, actor, whole);
    sr_say_strand(view, text, actor);
    if (moment->step != NULL)
        say_step(view, text, moment->step, change);
    else
        say_change(view, text, change);
    if (part.first == whole.first && part.last < whole.last)
        sr_text_printf(text, " [paused after store %" PRIu32 " of %" PRIu32 "]",
                       part.last - whole.first, whole.last - whole.first);
    else if (part.first > whole.first)
        sr_text_printf(text, " [continued, to store %" PRIu32 " of %" PRIu32 "]",
                       part.last - whole.first, whole.last - whole.first);
    say_effects(view, text, part);
}
