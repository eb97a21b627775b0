#include "cpython/program/outliner.h"

#include <stdio.h>

#include "cpython/program/statements.h"

/* Each thread takes two descriptors. A longer program takes Python too long to compile. */
enum { MOST_THREADS = 400, MOST_INTERPRETERS = 16, MOST_ACTIONS = 200000 };
enum { MOST_LINES = 100 }; /* of one step; the model wraps round too */

static void note_call(struct sr_outline *outline, const struct sr_action *action,
                      const uint64_t *operands) {
    struct sr_code_use *uses = outline->uses;
    if (action->kind == SR_DO_CALL && action->activation != 0) {
        uses[action->subject].takes_argument |= action->manner == SR_CALL_GENERIC;
        uses[action->subject].is_initializer |= action->manner == SR_CALL_CONSTRUCTOR;
    } else if (action->kind == SR_DO_RETURN && action->subject != 0) {
        uses[action->subject - 1].is_finalizer = true;
    } else if (action->kind == SR_DO_THROW && operands[SR_THROW_METHOD] != 0) {
        uses[operands[SR_THROW_METHOD] - 1].is_throw_method = true;
        outline->needs |= SR_NEEDS_DELEGATES;
    }
}

/* What a statement looks like can depend on later ones. */
static void survey_actions(struct sr_outliner *outliner, const struct sr_actions *actions) {
    struct sr_outline *outline = outliner->outline;
    bool any_freed = false;
    for (const struct sr_action *action = actions->items; action->kind != SR_DO_STOP; action++) {
        note_call(outline, action, outliner->test_case->steps.items[action->step].operands);
        any_freed |= action->kind == SR_DO_FREE;
        if (action->kind == SR_DO_FREE || action->kind == SR_DO_DEFINE)
            outline->uses[action->subject].is_fresh |= any_freed;
        if (action->kind == SR_DO_KEEP)
            outline->uses[action->subject].is_fresh = true;
        if (action->kind == SR_DO_LOOP)
            outline->needs |= SR_NEEDS_TASKS;
        if (action->kind == SR_DO_GREENLET)
            outline->needs |= SR_NEEDS_GREENLETS;
        if (action->kind == SR_DO_START_THREAD && action->manner != 0)
            outline->needs |= SR_NEEDS_INTERPRETERS;
    }
    for (struct sr_code_use *use = outline->uses; use < outline->uses + SR_CODES; use++)
        use->takes_argument |= use->is_initializer || use->is_finalizer || use->is_throw_method;
    if (any_freed && outliner->test_case->layout->free_threaded)
        outline->needs |= SR_NEEDS_COLLECTS;
    outliner->is_cold = outline->needs & SR_NEEDS_INTERPRETERS;
}

static uint32_t add_life(struct sr_outline *outline, const char *name) {
    *SR_PUSH(outline->lives) = (struct sr_code_life){0};
    sr_text_printf(&SR_LAST(outline->lives).name, "%s", name);
    return (uint32_t)outline->lives.count - 1;
}

static uint32_t add_statement(struct sr_outline *outline, uint32_t body, const char *text) {
    uint32_t index = (uint32_t)outline->statements.count;
    struct sr_body *owner = &outline->bodies.items[body];
    *SR_PUSH(outline->statements) =
        (struct sr_statement){.body = body, .next = SR_NO_INDEX, .action = SR_NO_INDEX};
    sr_text_printf(&SR_LAST(outline->statements).text, "%s", text);
    *(owner->last == SR_NO_INDEX ? &owner->first : &outline->statements.items[owner->last].next) =
        index;
    owner->last = index;
    return index;
}

static uint64_t key_of_base(uint32_t thread, uint32_t greenlet) {
    return (uint64_t)thread << 48 | (uint64_t)greenlet << 32;
}

static uint32_t add_body(struct sr_outliner *outliner) {
    struct sr_outline *outline = outliner->outline;
    const struct sr_action *action = outliner->action;
    uint32_t function, index = (uint32_t)outline->bodies.count;
    if (action->activation != 0) {
        function = sr_outline_function(outline, action->code, action->interpreter);
    } else {
        function = sr_outline_add_function(outline, SR_BASE_CODE, action->interpreter);
        char *name = outline->functions.items[function].name;
        if (action->greenlet > 1)
            snprintf(name, sizeof outline->functions.items->name, "greenlet_%u", action->greenlet);
        else
            snprintf(name, sizeof outline->functions.items->name, "thread_%u", action->thread);
    }
    bool has_slot = action->activation != 0 && action->code != SR_LOOP_CODE;
    uint32_t life = has_slot ? outline->uses[action->code].life
                             : add_life(outline, outline->functions.items[function].name);
    *SR_PUSH(outline->bodies) = (struct sr_body){function, SR_NO_INDEX, SR_NO_INDEX, life};
    *SR_PUSH(outline->functions.items[function].bodies) = index;
    if (index == 0 && (outline->needs & SR_NEEDS_GREENLETS))
        add_statement(outline, index, "greenlets[1] = greenlet.getcurrent()");
    return index;
}

static uint32_t find_body(struct sr_outliner *outliner) {
    const struct sr_action *action = outliner->action;
    uint64_t key = action->activation != 0 ? action->activation
                                           : key_of_base(action->thread, action->greenlet);
    if (sr_address_map_get(&outliner->bodies, key) == 0)
        sr_address_map_put(&outliner->bodies, key, add_body(outliner) + 1);
    return (uint32_t)sr_address_map_get(&outliner->bodies, key) - 1;
}

/* An exception passes through every frame that its step unwinds, and the next one catches it. */
static bool passes_exception(struct sr_outliner *outliner, uint32_t raising_step) {
    const struct sr_action *action = outliner->action;
    struct sr_outline *outline = outliner->outline;
    if (!outliner->unwinding)
        return false;
    if (action->kind == SR_DO_RAISE && action->step == raising_step && action->subject)
        return true;
    struct sr_statement *call =
        &outline->statements.items[outline->bodies.items[outliner->body].last];
    call->catches = call->catches != NULL ? call->catches : "Unwind";
    outliner->unwinding = false;
    return false;
}

static void note_drop(struct sr_outliner *outliner) {
    const struct sr_action *action = outliner->action;
    struct sr_text *drops = &outliner->drops;
    sr_text_printf(drops, "%s", drops->length == 0 ? "del " : ", ");
    if (action->kind == SR_DO_DROP_TASK)
        sr_text_printf(drops, "tasks[%u]", action->subject);
    else
        sr_text_printf(drops, "live.%s",
                       sr_ops[SR_OP_CODE].operands[SR_DEFINE_CODE].word(action->subject));
}

static const char *take_action(struct sr_outliner *outliner, uint32_t index,
                               uint32_t *raising_step) {
    struct sr_outline *outline = outliner->outline;
    const struct sr_action *action = outliner->action;
    if (action->kind == SR_DO_DROP_GENERATOR || action->kind == SR_DO_DROP_TASK) {
        note_drop(outliner);
        return NULL;
    }
    if (action->thread > MOST_THREADS || action->interpreter > MOST_INTERPRETERS ||
        index > MOST_ACTIONS)
        return "a program may have at most 400 threads, 16 subinterpreters and 200,000 statements";
    while (outline->alive.count <= action->thread)
        *SR_PUSH(outline->alive) = true;
    outline->alive.items[action->thread] = action->kind != SR_DO_END_THREAD;
    outliner->body = find_body(outliner);
    if (passes_exception(outliner, *raising_step))
        return NULL;
    *raising_step = action->step;
    if (outliner->drops.length > 0)
        add_statement(outline, outliner->body, outliner->drops.bytes);
    sr_text_clear(&outliner->drops);
    const char *obstacle = sr_write_statement(outliner);
    if (obstacle != NULL || outliner->text.length == 0)
        return obstacle;
    uint32_t added = add_statement(outline, outliner->body, outliner->text.bytes);
    outline->statements.items[added].action = index;
    outline->statements.items[added].catches = outliner->catches;
    if (action->kind == SR_DO_STEP)
        for (uint32_t i = 1; i < SR_MIN(action->subject, MOST_LINES); i++)
            add_statement(outline, outliner->body, outliner->text.bytes);
    return NULL;
}

bool sr_outline_make(struct sr_outline *outline, const struct sr_case *test_case,
                     const struct sr_actions *actions, const char *source, struct sr_error *error) {
    struct sr_outliner outliner = {outline, .test_case = test_case};
    const char *obstacle = NULL;
    uint32_t raising_step = 0;
    survey_actions(&outliner, actions);
    for (uint32_t i = 0; i < actions->count && obstacle == NULL; i++) {
        outliner.action = &actions->items[i];
        obstacle = take_action(&outliner, i, &raising_step);
    }
    if (outline->needs & SR_NEEDS_GREENLETS)
        add_statement(outline, 0, "for other in greenlets.values(): other.switch()  # to end it");
    for (uint32_t thread = 1; thread < outline->alive.count && obstacle == NULL; thread++) {
        uint64_t base = sr_address_map_get(&outliner.bodies, key_of_base(thread, 1));
        if (outline->alive.items[thread])
            add_statement(outline, (uint32_t)base - 1, "wake[0]()");
    }
    if (obstacle != NULL) {
        size_t step = SR_MIN(outliner.action->step, test_case->steps.count - 1);
        sr_fail_at(error, source, test_case->steps.items[step].line,
                   "no Python program can do this step: %s", obstacle);
    }
    sr_address_map_release(&outliner.bodies);
    sr_text_release(&outliner.text);
    sr_text_release(&outliner.drops);
    return obstacle == NULL;
}
