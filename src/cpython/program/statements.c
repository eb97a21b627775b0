#include "cpython/program/statements.h"

#include "cpython/program/make_arguments.h"

#define SAY(outliner, ...) sr_text_printf(&(outliner)->text, __VA_ARGS__)

static const uint64_t *operands_of(const struct sr_outliner *outliner) {
    return outliner->test_case->steps.items[outliner->action->step].operands;
}

static const char *letter_of(uint64_t code) {
    return sr_ops[SR_OP_CODE].operands[SR_DEFINE_CODE].word(code);
}

static bool is_in_base(const struct sr_outliner *outliner) {
    return outliner->action->activation == 0;
}

static void depart(struct sr_outliner *outliner, const char *how) {
    if (outliner->outline->departure == NULL)
        outliner->outline->departure = how;
}

/* `differs` says whether this build's stores would show it. */
static void need_warm_call(struct sr_outliner *outliner, uint32_t callee, bool differs) {
    const struct sr_code_use *uses = outliner->outline->uses;
    if (differs &&
        (outliner->is_cold || uses[callee].is_fresh || uses[outliner->action->code].is_fresh))
        depart(outliner, "CPython specialises a call only after it has run, and this one is new");
}

static const char *name_of(struct sr_outliner *outliner, uint64_t code) {
    uint32_t function =
        sr_outline_function(outliner->outline, (uint32_t)code, outliner->action->interpreter);
    return outliner->outline->functions.items[function].name;
}

static void say_function(struct sr_outliner *outliner, uint64_t code) {
    SAY(outliner, "%s%s", outliner->outline->uses[code].is_fresh ? "fresh." : "",
        name_of(outliner, code));
}

/* A base yields what it calls, so that its own frame is gone by then. */
static void say_call(struct sr_outliner *outliner, const char *form, uint32_t number) {
    SAY(outliner, "%s%s[%u]", is_in_base(outliner) ? "yield " : "", form, number);
}

static void end_call(struct sr_outliner *outliner, const char *method) {
    SAY(outliner, "%s%s", method, is_in_base(outliner) ? "" : "()");
}

static void say_wait(struct sr_outliner *outliner) {
    say_call(outliner, "wait", outliner->action->thread);
    end_call(outliner, "");
}

static void write_constructor(struct sr_outliner *outliner, uint32_t code) {
    if (outliner->outline->uses[code].is_fresh) {
        SAY(outliner, "New_%s.__init__ = ", name_of(outliner, code));
        say_function(outliner, code);
        SAY(outliner, "; ");
    }
    SAY(outliner, "New_%s()", name_of(outliner, code));
    need_warm_call(outliner, code,
                   sr_layout_traits(outliner->test_case->layout)->inlines_constructors);
}

static void write_call(struct sr_outliner *outliner) {
    uint32_t code = outliner->action->subject;
    enum sr_call_via via = (enum sr_call_via)outliner->action->manner;
    bool argument = outliner->outline->uses[code].takes_argument;
    if (is_in_base(outliner)) {
        SAY(outliner, "yield %s", argument ? "partial(" : "");
        say_function(outliner, code);
        SAY(outliner, "%s", argument ? ", None)" : "");
    } else if (via == SR_CALL_FROM_C) {
        SAY(outliner, "call(");
        say_function(outliner, code);
        SAY(outliner, "%s)", argument ? ", None" : "");
    } else if (via == SR_CALL_CONSTRUCTOR) {
        write_constructor(outliner, code);
    } else {
        say_function(outliner, code);
        SAY(outliner, "(%s)", via == SR_CALL_GENERIC ? "arg=None" : argument ? "None" : "");
        need_warm_call(outliner, code,
                       via == SR_CALL_INLINE &&
                           sr_layout_traits(outliner->test_case->layout)->publishes_before_link);
    }
}

static void write_return(struct sr_outliner *outliner) {
    if (outliner->action->subject != 0) {
        outliner->outline->needs |= SR_NEEDS_FINALIZERS;
        SAY(outliner, "Mortal.__del__ = ");
        say_function(outliner, outliner->action->subject - 1);
        SAY(outliner, "; mortal = Mortal(); ");
    }
    SAY(outliner, "return");
}

/* Where an exception would not pass on, the frame just returns. The stores are the same, but for
 * those of a frame object. */
static void write_raise(struct sr_outliner *outliner) {
    outliner->unwinding = outliner->action->subject;
    outliner->outline->needs |= SR_NEEDS_RAISES;
    SAY(outliner, "%s", outliner->unwinding ? "raise Unwind" : "return");
}

/* In the model, most codes are of one size, so any can take another's address. */
static void say_common_size(struct sr_outliner *outliner) {
    unsigned fresh = 0;
    for (size_t i = 0; i < SR_CODES; i++)
        fresh += outliner->outline->uses[i].is_fresh;
    if (fresh > 1) {
        outliner->outline->needs |= SR_NEEDS_PADDING;
        SAY(outliner, ", size=LONGEST");
    }
}

static void write_define(struct sr_outliner *outliner) {
    struct sr_outline *outline = outliner->outline;
    uint32_t code = outliner->action->subject;
    struct sr_code_use *use = &outline->uses[code];
    struct sr_step plain = sr_step_of(SR_OP_CODE);
    plain.operands[SR_DEFINE_CODE] = code;
    const uint64_t *operands = outliner->action->manner ? operands_of(outliner) : plain.operands;
    uint64_t first_line = operands[SR_DEFINE_FIRST_LINE];
    use->life = (uint32_t)outline->lives.count;
    struct sr_code_life *life = SR_PUSH(outline->lives);
    *life = (struct sr_code_life){.first_line = first_line > 1 ? (int32_t)first_line : 0};
    sr_model_code_name(&life->name, operands, ++outliner->lives[code]);
    outline->needs |= operands[SR_DEFINE_TEXT] == SR_TEXT_NON_COMPACT ? SR_NEEDS_TEXTS : 0;
    outline->needs |= operands[SR_DEFINE_EXTRA_LINES] > 0 ? SR_NEEDS_PADDING : 0;
    if (operands[SR_DEFINE_VARIANT] != 0)
        depart(outliner, "a variant's line table and flags are the model's, and not a compiler's");
    if (!use->is_fresh) {
        sr_append_make_arguments(&use->make, operands, life->name.bytes);
        return;
    }
    outline->needs |= SR_NEEDS_NAMES;
    say_function(outliner, code);
    SAY(outliner, " = make(%s, ", name_of(outliner, code));
    sr_append_make_arguments(&outliner->text, operands, life->name.bytes);
    say_common_size(outliner);
    SAY(outliner, ")");
}

static void write_free(struct sr_outliner *outliner) {
    uint32_t code = outliner->action->subject;
    const struct sr_code_use *use = &outliner->outline->uses[code];
    bool collects = outliner->outline->needs & SR_NEEDS_COLLECTS;
    const char *name = name_of(outliner, code);
    if (use->is_initializer)
        SAY(outliner, "New_%s.__init__ = ", name);
    SAY(outliner, "%s%s", use->is_finalizer ? "Mortal.__del__ = " : "",
        use->is_throw_method ? "Delegate.throw = " : "");
    if (outliner->text.length > 0)
        SAY(outliner, "None; ");
    if (collects)
        SAY(outliner, "freed.add(id(fresh.%s.__code__)); ", name);
    SAY(outliner, "del fresh.%s%s", name, collects ? "; gc.collect()" : "");
}

static void write_resume(struct sr_outliner *outliner, uint32_t code, enum sr_resume_via via) {
    const char *letter = letter_of(code);
    if (is_in_base(outliner)) {
        SAY(outliner, "yield partial(next, live.%s, None)", letter);
    } else if (via == SR_RESUME_FROM_C) {
        SAY(outliner, "next(live.%s, None)", letter);
    } else if (via == SR_RESUME_DELEGATE) {
        SAY(outliner, "yield from live.%s", letter);
    } else {
        SAY(outliner, "for _ in live.%s: break", letter);
        const struct sr_layout *layout = outliner->test_case->layout;
        bool inlines = sr_layout_traits(layout)->inlines_generator_loops;
        need_warm_call(outliner, outliner->action->code, inlines);
        if (inlines && layout->free_threaded)
            depart(outliner, "this build inlines a loop only if nothing else holds its generator");
    }
}

/* Only now is it known what the generator's last yield must be. */
static void write_throw(struct sr_outliner *outliner) {
    struct sr_outline *outline = outliner->outline;
    uint32_t body = outliner->generator_bodies[outliner->action->manner];
    uint64_t method = operands_of(outliner)[SR_THROW_METHOD];
    if (body == SR_NO_INDEX) { /* it could not catch anything, and next() makes the same stores */
        write_resume(outliner, outliner->action->subject, SR_RESUME_FROM_C);
        return;
    }
    struct sr_statement *yield = &outline->statements.items[outline->bodies.items[body].last];
    bool delegates = !sr_slice_is(sr_text_slice(&yield->text), "yield");
    if (method == 0) {
        yield->catches = "Unwind";
        SAY(outliner, "%s", delegates ? "Delegate.throw = property(); " : ""); /* as good as none */
    } else {
        sr_text_printf(&yield->text, "%s", delegates ? "" : " from Delegate([0], 1)");
        SAY(outliner, "Delegate.throw = staticmethod(");
        say_function(outliner, method - 1);
        SAY(outliner, "); ");
    }
    SAY(outliner, "live.%s.throw(Unwind)", letter_of(outliner->action->subject));
    outliner->catches = "(Unwind, StopIteration)";
    outline->needs |= SR_NEEDS_RAISES;
}

static const char *write_thread_start(struct sr_outliner *outliner) {
    const struct sr_action *action = outliner->action;
    bool is_first = action->manner != 0;
    for (size_t i = 0; i < outliner->outline->functions.count; i++)
        is_first &= outliner->outline->functions.items[i].interpreter != action->manner;
    if (action->interpreter != (is_first ? 0 : action->manner))
        return "a thread starts threads only in its own interpreter, or from the main interpreter "
               "the first one of another";
    if (is_first && (outliner->outline->needs & (SR_NEEDS_TASKS | SR_NEEDS_GREENLETS)))
        return "a program has either subinterpreters, or tasks and greenlets";
    if (is_first)
        SAY(outliner, "enter(%u, %u); ", action->manner, action->subject);
    else
        SAY(outliner, "start[%u](); ", action->subject);
    say_wait(outliner);
    return NULL;
}

static void write_task(struct sr_outliner *outliner) {
    const uint64_t *operands = operands_of(outliner);
    const struct sr_action *action = outliner->action;
    struct sr_step plain = sr_step_of(SR_OP_TASK);
    if (outliner->test_case->steps.items[action->step].op != SR_OP_TASK)
        operands = plain.operands;
    bool eager = operands[SR_NEW_TASK_START] == SR_START_EAGER;
    bool grouped = operands[SR_NEW_TASK_PARENT] == SR_PARENT_GROUP;
    if (action->manner > 1)
        SAY(outliner, "for n in range(%u, %u): tasks[n] = ", action->subject,
            action->subject + action->manner);
    else
        SAY(outliner, "tasks[%u] = ", action->subject);
    if (grouped)
        SAY(outliner, "group(%s).create_task(", eager ? "asyncio.eager_task_factory" : "");
    else
        SAY(outliner, "asyncio.Task(");
    say_function(outliner, SR_FIRST_COROUTINE + operands[SR_NEW_TASK_COROUTINE]);
    bool named = operands[SR_NEW_TASK_NAME] == SR_NAME_TEXT;
    SAY(outliner, "()%s", named ? ", name=\"job\"" : "");
    if (named && sr_model_task_character(operands) != 0)
        SAY(outliner, " + chr(%#x)", sr_model_task_character(operands));
    if (named && operands[SR_NEW_TASK_PADDING] != 0)
        SAY(outliner, " + \"_\" * %u", (unsigned)operands[SR_NEW_TASK_PADDING]);
    SAY(outliner, "%s)",
        eager && !grouped ? ", loop=asyncio.get_running_loop(), eager_start=True" : "");
    outliner->outline->needs |= grouped ? SR_NEEDS_GROUPS : 0;
    if (operands[SR_NEW_TASK_NAME] == SR_NAME_HUGE &&
        sr_layout_traits(outliner->test_case->layout)->numbered_tasks)
        outliner->outline->needs |= SR_NEEDS_HUGE_NUMBERS;
}

static void write_await(struct sr_outliner *outliner) {
    bool iterates = outliner->action->subject == SR_CODES - 1;
    SAY(outliner, "%s", iterates ? "async for _ in " : "await ");
    say_function(outliner, outliner->action->subject);
    SAY(outliner, "()%s", iterates ? ": pass" : "");
}

static void write_suspend(struct sr_outliner *outliner) {
    uint32_t first = outliner->action->subject;
    uint64_t on = operands_of(outliner)[SR_SUSPEND_ON];
    if (on == SR_ON_FUTURE)
        SAY(outliner, "await asyncio.Future()");
    else if (on == SR_ON_TASK)
        SAY(outliner, "await tasks[%u]", first);
    else
        SAY(outliner, "await asyncio.gather(*map(tasks.get, range(%u, %u)))", first,
            first + outliner->action->manner);
}

static const char *write_task_statement(struct sr_outliner *outliner) {
    const struct sr_action *action = outliner->action;
    switch (action->kind) {
    case SR_DO_LOOP:
        SAY(outliner, "loops[%u].stop(); ", action->thread); /* after one turn */
        say_call(outliner, "loops", action->thread);
        end_call(outliner, ".run_forever");
        if (action->subject == SR_LOOP_UVLOOP)
            depart(outliner, "uvloop is not in the standard library, so asyncio's loop ran");
        break;
    case SR_DO_TASK:
        write_task(outliner);
        break;
    case SR_DO_RUN:
        outliner->outline->needs |= SR_NEEDS_RUNS;
        SAY(outliner, "next_step(tasks[%u])._run()", action->subject);
        return action->manner ? "asyncio does not wake a task before those that it awaits" : NULL;
    case SR_DO_AWAIT:
        write_await(outliner);
        break;
    default:
        write_suspend(outliner);
    }
    return NULL;
}

static const char *write_thread_statement(struct sr_outliner *outliner) {
    const struct sr_action *action = outliner->action;
    switch (action->kind) {
    case SR_DO_START_THREAD:
        return write_thread_start(outliner);
    case SR_DO_END_THREAD:
        SAY(outliner, "wake[%u](); return", action[1].thread);
        break;
    case SR_DO_END_INTERPRETER:
        SAY(outliner, "leave(%u)", action->subject);
        return action->interpreter != 0 ? "only the main interpreter ends another" : NULL;
    case SR_DO_GREENLET:
        if (action->manner)
            SAY(outliner, "greenlets[%u] = greenlet.greenlet(runs[%u]); ", action->subject,
                action->subject);
        say_call(outliner, "greenlets", action->subject);
        end_call(outliner, ".switch");
        break;
    default:
        SAY(outliner, "wake[%u](); ", action->subject);
        say_wait(outliner);
    }
    return NULL;
}

static const char *write_generator_statement(struct sr_outliner *outliner) {
    const struct sr_action *action = outliner->action;
    switch (action->kind) {
    case SR_DO_CREATE:
        outliner->outline->needs |= SR_NEEDS_NAMES;
        outliner->generator_bodies[action->subject] = SR_NO_INDEX;
        SAY(outliner, "live.%s = ", letter_of(action->subject));
        say_function(outliner, action->subject);
        SAY(outliner, "()");
        need_warm_call(outliner, action->subject,
                       sr_layout_traits(outliner->test_case->layout)->publishes_before_link);
        break;
    case SR_DO_RESUME:
        write_resume(outliner, action->subject, (enum sr_resume_via)action->manner);
        break;
    case SR_DO_YIELD:
        outliner->generator_bodies[action->code] = outliner->body;
        SAY(outliner, "yield");
        break;
    case SR_DO_THROW:
        write_throw(outliner);
        break;
    default:
        SAY(outliner, "live.%s.close()", letter_of(action->subject));
    }
    return NULL;
}

/* Interpreters share no object, so one that is made as the program runs stays in one. */
static bool crosses_interpreters(const struct sr_outliner *outliner) {
    const struct sr_outline *outline = outliner->outline;
    const struct sr_function *functions = outline->functions.items;
    for (size_t i = 0; i < outline->functions.count; i++) {
        uint32_t code = functions[i].code;
        bool is_made = code < SR_CODES && (code >= SR_FUNCTIONS || outline->uses[code].is_fresh);
        for (size_t j = 0; is_made && j < i; j++)
            if (functions[j].code == code)
                return true;
    }
    return false;
}

static const char *write_any_statement(struct sr_outliner *outliner) {
    switch (outliner->action->kind) {
    case SR_DO_CALL:
        write_call(outliner);
        break;
    case SR_DO_MISCALL:
        say_function(outliner, outliner->action->subject);
        SAY(outliner, "(1, 2)");
        outliner->catches = "TypeError";
        break;
    case SR_DO_RETURN:
        write_return(outliner);
        if (outliner->action->code == SR_LOOP_CODE && outliner->action->subject != 0)
            return "an event loop's own function holds nothing that has a finalizer";
        break;
    case SR_DO_RAISE:
        write_raise(outliner);
        break;
    case SR_DO_STEP:
        SAY(outliner, "pass");
        break;
    case SR_DO_DEFINE:
        write_define(outliner);
        break;
    case SR_DO_FREE:
        write_free(outliner);
        break;
    case SR_DO_KEEP:
        SAY(outliner, "live.kept_%u = ", outliner->outline->uses[outliner->action->subject].life);
        say_function(outliner, outliner->action->subject);
        break;
    case SR_DO_CHURN:
        SAY(outliner,
            "sum(map(bool, map(call, [MAKER.replace] * %u)))  # code that is freed at once",
            outliner->action->subject);
        break;
    case SR_DO_RESUME:
    case SR_DO_THROW:
    case SR_DO_CLOSE:
        sr_outline_function(outliner->outline, outliner->action->subject,
                            outliner->action->interpreter);
        return write_generator_statement(outliner);
    case SR_DO_CREATE:
    case SR_DO_YIELD:
        return write_generator_statement(outliner);
    case SR_DO_START_THREAD:
    case SR_DO_SWITCH_THREAD:
    case SR_DO_END_THREAD:
    case SR_DO_END_INTERPRETER:
    case SR_DO_GREENLET:
    case SR_DO_STOP:
        return write_thread_statement(outliner);
    case SR_DO_LOOP:
    case SR_DO_TASK:
    case SR_DO_RUN:
    case SR_DO_AWAIT:
    case SR_DO_SUSPEND:
        return write_task_statement(outliner);
    case SR_DO_LEAVE_GROUP:
        return "a task does not finish before those in its TaskGroup";
    case SR_DO_TRIM:
        depart(outliner, "a program cannot make pymalloc release an arena");
        break;
    case SR_DO_ARENA:
    case SR_DO_PROCESS:
        depart(outliner, "a program cannot choose its addresses or its threads' ids");
        break;
    case SR_DO_POKE:
    case SR_DO_DROP_GENERATOR:
    case SR_DO_DROP_TASK:
        break;
    }
    return NULL;
}

const char *sr_write_statement(struct sr_outliner *outliner) {
    sr_text_clear(&outliner->text);
    outliner->catches = NULL;
    const char *obstacle = write_any_statement(outliner);
    if (obstacle == NULL && outliner->is_cold && crosses_interpreters(outliner))
        return "interpreters share no generator, and no code that is freed";
    return obstacle;
}
