#include "run/isolate/adapter_check.h"

#include "base/random.h"
#include "layout/catalog.h"
#include "run/isolate/sandbox.h"

/* An adapter that varies only half the time passes this many fresh runs once in 128. */
enum { FRESH_RUNS = 8 };

/* Two programs that put different code at the same addresses. Each calls two functions. */
enum program { FIRST_PROGRAM, SECOND_PROGRAM, PROGRAMS };
enum { CALLS = 2 };

struct check {
    const struct sr_adapter *adapter;
    struct sr_case cases[PROGRAMS];
    struct sr_subject subject; /* of the first program */
    struct sr_error *error;
};

struct behaviour {
    uint64_t answers, reads; /* hashes */
};

static bool blame(const struct check *check, const char *fault, const char *cure) {
    return sr_fail(check->error, "the adapter '%s' is wrong: %s. %s.", check->adapter->name, fault,
                   cure);
}

static struct sr_sandbox *new_sandbox(struct check *check) {
    return sr_sandbox_new(&check->subject, SR_RUN_TRACED | SR_RUN_DIGESTED);
}

static const struct sr_true_stack *final_stack(const struct sr_truth *truth) {
    return &SR_LAST(truth->strands.items[0].stacks);
}

static bool is_root_first(const struct sr_truth *truth, const struct sr_answer *answer) {
    uint32_t code = truth->frames.items[final_stack(truth)->leaf].code;
    struct sr_slice leaf = sr_truth_text(truth, truth->codes.items[code].name);
    const struct sr_answer_frame *last = &answer->frames[answer->frame_count - 1];
    return answer->frame_count >= CALLS &&
           sr_slice_equal(sr_answer_slice(answer, last->name), leaf);
}

static bool check_answer(const struct check *check, const struct sr_outcome *outcome) {
    const struct sr_answer *answer = &outcome->answer;
    const struct sr_truth *truth = &check->subject.timeline.truth;
    const struct sr_strand *thread = &truth->strands.items[0];
    static const char check_build[] =
        "Check that `builds` names the Python whose headers it was compiled with, that its read "
        "hook returns success the way the unwinder expects, and that `symbols` has each type "
        "that the unwinder compares";
    if (outcome->accesses == 0)
        return blame(check, "it reads nothing from the target",
                     "Send the unwinder's copies to sr_read, starting from sr_runtime_address");
    if (answer->stack_count == 0)
        return blame(check, "it reports no thread on a still target, by sr_report_thread",
                     check_build);
    if (answer->stacks[0].id != thread->id && answer->stacks[0].id != thread->alias)
        return blame(check, "it reports a thread id that the target does not have",
                     "Give sr_report_thread the thread state's native_thread_id or thread_id");
    if (answer->stacks[0].declined || answer->frame_count == 0)
        return blame(check, "it reports no frames on a still target that has two", check_build);
    if (is_root_first(truth, answer))
        return blame(check, "it reports frames root first", "Report them leaf first");
    return true;
}

static bool check_still_target(struct check *check) {
    struct sr_sandbox *sandbox = new_sandbox(check);
    struct sr_trial trial;
    bool passed = sr_sandbox_run(sandbox, NULL, &trial, check->error);
    if (passed && trial.died) {
        struct sr_text fault = {0};
        sr_text_printf(&fault, "it dies on a still target with two frames (%s)",
                       trial.identity.reason);
        passed = blame(check, sr_text_string(&fault),
                       "A target's address, even _PyRuntime's, is not valid in this process: copy "
                       "with sr_read, and do not call into CPython");
        sr_text_release(&fault);
    }
    passed = passed && check_answer(check, trial.outcome);
    sr_sandbox_free(sandbox);
    return passed;
}

static struct behaviour behaviour_of(const struct sr_outcome *outcome) {
    struct behaviour behaviour = {.answers = outcome->digest};
    for (uint32_t i = 0; i < outcome->trace_count; i++)
        behaviour.reads =
            sr_mix(behaviour.reads ^ outcome->trace[i].address) + outcome->trace[i].length;
    return behaviour;
}

/* Runs the programs one after the other in a new process, and gives the last one's behaviour. */
static bool observe(struct check *check, const enum program *programs, size_t count,
                    struct behaviour *behaviour) {
    struct sr_sandbox *sandbox = new_sandbox(check);
    bool ran = true;
    for (size_t i = 0; ran && i < count; i++) {
        struct sr_trial trial;
        ran = sr_sandbox_run(sandbox, &check->cases[programs[i]], &trial, check->error);
        if (ran)
            *behaviour = behaviour_of(trial.outcome);
    }
    sr_sandbox_free(sandbox);
    return ran;
}

static bool check_repeatable(struct check *check, struct behaviour *fresh) {
    static const enum program alone[] = {SECOND_PROGRAM};
    static const char cure[] = "Keep clocks, random seeds, process ids, other threads and "
                               "uninitialised memory out of the unwinder's choices";
    if (!observe(check, alone, 1, fresh))
        return false;
    for (int i = 1; i < FRESH_RUNS; i++) {
        struct behaviour again;
        if (!observe(check, alone, 1, &again))
            return false;
        if (again.answers != fresh->answers)
            return blame(check, "its answers to one case differ from run to run", cure);
        if (again.reads != fresh->reads)
            return blame(check, "its reads in one case differ from run to run", cure);
    }
    return true;
}

static bool check_forgetful(struct check *check, struct behaviour fresh) {
    static const enum program in_turn[] = {FIRST_PROGRAM, SECOND_PROGRAM};
    static const char cure[] = "Its reset must clear every cache, the global and static ones too";
    struct behaviour later;
    if (!observe(check, in_turn, SR_COUNT_OF(in_turn), &later))
        return false;
    if (later.answers != fresh.answers)
        return blame(check, "state is left over between cases, and changes its answers", cure);
    if (later.reads != fresh.reads)
        return blame(check, "state is left over between cases, and changes its reads", cure);
    return true;
}

static void write_program(struct sr_case *test_case, enum program program) {
    for (uint64_t call = 0; call < CALLS; call++) {
        struct sr_step step = sr_step_of(SR_OP_CALL);
        step.operands[SR_CALL_FUNCTION] = (uint64_t)program * CALLS + call;
        *SR_PUSH(test_case->steps) = step;
    }
}

bool sr_check_adapter(const struct sr_adapter *adapter, const struct sr_layout *layout,
                      struct sr_error *error) {
    struct sr_setup setup = {.adapter = adapter};
    struct check check = {.adapter = adapter, .subject.setup = &setup, .error = error};
    if (layout == NULL && adapter->built_for != 0)
        layout = sr_layout_nearest(adapter->built_for, false);
    if (layout == NULL || !sr_adapter_supports(adapter, layout))
        layout = sr_supported_build(adapter, sr_layout_builtin(0));
    if (!sr_adapter_supports(adapter, layout))
        return blame(&check, "its `builds` names no known build of Python",
                     "Write series, such as \"3.12 3.13t\"");
    for (enum program program = 0; program < PROGRAMS; program++) {
        check.cases[program].layout = layout;
        write_program(&check.cases[program], program);
    }
    sr_subject_set_case(&check.subject, &check.cases[FIRST_PROGRAM]);
    struct behaviour fresh;
    bool passed = check_still_target(&check) && check_repeatable(&check, &fresh) &&
                  check_forgetful(&check, fresh);
    sr_subject_release(&check.subject);
    for (enum program program = 0; program < PROGRAMS; program++)
        sr_case_release(&check.cases[program]);
    return passed;
}
