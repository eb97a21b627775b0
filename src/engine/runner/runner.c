#include "engine/runner/runner.h"

#include <setjmp.h>
#include <string.h>

#include "base/random.h"
#include "engine/runner/heap_meter.h"
#include "engine/runner/schedule_cursor.h"
#include "engine/timeline/object_lookup.h"
#include "engine/timeline/playback.h"

enum {
    /* A sample's budget of accesses. It is far above what a reader with a fixed bound of a few
     * thousand frames spends on a ring, and still takes only milliseconds to reach. */
    BASE_ACCESSES = 100000,
    ACCESSES_PER_OBJECT = 32,
    /* Twice what the core allows itself. */
    MEMORY_BUDGET = 256 << 20,
    /* Memory that grew in this many samples running is watched on the still target, where a cache
     * soon stops growing and a leak does not. */
    SUSPECT_GROWTHS = 3,
    GROWTH_PROBES = 16,
};

struct sr_runner {
    struct sr_playback *playback;
    struct sr_object_lookup lookup;
    struct sr_oracle *oracle;

    /* Of the run in progress: */
    const struct sr_timeline *timeline;
    const struct sr_run_options *options;
    struct sr_outcome *outcome;
    sr_instant now;
    struct sr_host host;
    struct sr_schedule_cursor cursor;
    struct sr_heap_meter meter;
    bool metered;
    uint64_t held;    /* after the last sample */
    unsigned growths; /* the samples running after which that was more */
    void *state;
    bool sampling; /* false during a reset, a probe and a release */
    uint64_t budget;
    jmp_buf out_of_budget;
};

uint64_t sr_access_budget(const struct sr_timeline *timeline) {
    return BASE_ACCESSES + (uint64_t)ACCESSES_PER_OBJECT * timeline->objects.count;
}

struct sr_outcome *sr_outcome_new(void) {
    return sr_shared_new(sizeof(struct sr_outcome));
}

void sr_outcome_free(struct sr_outcome *outcome) {
    sr_shared_free(outcome, sizeof *outcome);
}

struct sr_runner *sr_runner_new(void) {
    struct sr_runner *runner = sr_alloc(sizeof *runner);
    runner->playback = sr_playback_new();
    runner->oracle = sr_oracle_new();
    return runner;
}

void sr_runner_free(struct sr_runner *runner) {
    if (runner == NULL)
        return;
    sr_playback_free(runner->playback);
    sr_object_lookup_release(&runner->lookup);
    sr_oracle_free(runner->oracle);
    free(runner);
}

static void enter_unwinder(struct sr_runner *runner) {
    runner->outcome->in_unwinder = true;
    if (runner->metered)
        sr_heap_meter_switch(&runner->meter);
}

static void leave_unwinder(struct sr_runner *runner) {
    if (runner->metered)
        sr_heap_meter_switch(NULL);
    runner->outcome->in_unwinder = false;
}

static void move_target(struct sr_runner *runner, sr_instant instant, bool inside_window) {
    struct sr_circumstances *circumstances = &runner->outcome->circumstances;
    sr_playback_advance(runner->playback, instant);
    instant = runner->now = sr_playback_instant(runner->playback);
    if (!inside_window)
        circumstances->window.first = instant;
    else if (instant != circumstances->window.last)
        circumstances->advances++;
    circumstances->window.last = instant;
}

static size_t transfer(struct sr_runner *runner, const struct sr_access *access, uint8_t *buffer,
                       size_t from, size_t to) {
    if (access->write)
        return sr_playback_write(runner->playback, access->address + from, buffer + from,
                                 to - from);
    return sr_playback_read(runner->playback, access->address + from, buffer + from, to - from);
}

static size_t follow_plan(struct sr_runner *runner, const struct sr_access_plan *plan,
                          uint8_t *buffer, struct sr_access *access) {
    size_t done = 0;
    for (size_t i = 0; i < plan->move_count; i++) {
        size_t offset = plan->moves[i].offset;
        if (offset > done)
            done += transfer(runner, access, buffer, done, SR_MIN(offset, plan->length));
        if (done < offset)
            return done;
        move_target(runner, plan->moves[i].instant, access->nth > 1 || done > 0);
        if (done == 0)
            access->served.first = runner->now;
        else if (access->torn_at == 0 && runner->now != access->served.first)
            access->torn_at = (uint32_t)done;
    }
    return done == plan->length ? done
                                : done + transfer(runner, access, buffer, done, plan->length);
}

static void identify(struct sr_runner *runner, struct sr_access *access) {
    const struct sr_object *object = sr_object_lookup_find(&runner->lookup, runner->timeline,
                                                           access->address, access->served.first);
    if (object != NULL) {
        access->kind = object->kind;
        access->object = (uint32_t)(object - runner->timeline->objects.items);
    }
}

static size_t serve_in_sample(struct sr_runner *runner, struct sr_access *access, void *buffer,
                              size_t length) {
    struct sr_outcome *outcome = runner->outcome;
    struct sr_access_plan plan;
    access->sample = outcome->samples;
    access->served.first = runner->now;
    if (runner->options->trace || runner->cursor.needs_kinds)
        identify(runner, access);
    sr_schedule_cursor_next(&runner->cursor, access->kind, access->address, length, &plan);
    access->nth = runner->cursor.counts[SR_KIND_NONE];
    access->nth_of_kind = runner->cursor.counts[access->kind];
    access->faulted = plan.length < length;
    if (access->faulted && access->write)
        plan.length = 0; /* half a pointer would corrupt the target */
    outcome->circumstances.faulted |= access->faulted;
    outcome->accesses++;

    /* Entered before it is served, because the copy itself may overflow the unwinder's buffer. */
    bool traced = runner->options->trace && outcome->trace_count < SR_TRACE_ACCESSES;
    access->served.last = access->served.first;
    if (traced)
        outcome->trace[outcome->trace_count++] = *access;
    size_t done = follow_plan(runner, &plan, buffer, access);
    access->copied = (uint32_t)SR_MIN(done, UINT32_MAX);
    access->served.last = runner->now;
    if (traced)
        outcome->trace[outcome->trace_count - 1] = *access;
    if (runner->options->on_access != NULL)
        runner->options->on_access(runner->options->context, access, buffer);
    return done;
}

static size_t serve(struct sr_runner *runner, uint64_t address, void *buffer, size_t length,
                    bool write) {
    struct sr_access access = {address, (uint32_t)SR_MIN(length, UINT32_MAX), .object = SR_NO_INDEX,
                               .write = write};
    if (write)
        memcpy(&access.written, buffer, SR_MIN(length, sizeof access.written));
    if (runner->budget-- == 0)
        longjmp(runner->out_of_budget, 1);
    struct sr_heap_meter *meter = runner->metered ? sr_heap_meter_switch(NULL) : NULL;
    size_t done = runner->sampling ? serve_in_sample(runner, &access, buffer, length)
                                   : transfer(runner, &access, buffer, 0, length);
    if (meter != NULL)
        sr_heap_meter_switch(meter);
    return done;
}

static size_t serve_read(void *runner, uint64_t address, void *buffer, size_t length) {
    return serve(runner, address, buffer, length, false);
}

static size_t serve_write(void *runner, uint64_t address, const void *bytes, size_t length) {
    return serve(runner, address, (void *)bytes, length, true);
}

static void add_finding(struct sr_outcome *outcome, const struct sr_judgement *judgement) {
    if (outcome->finding_count < SR_OUTCOME_FINDINGS)
        outcome->findings[outcome->finding_count++] =
            (struct sr_finding){*judgement, outcome->samples, outcome->circumstances};
}

static void add_safety_finding(struct sr_outcome *outcome, enum sr_verdict verdict,
                               const char *reason) {
    outcome->verdicts[verdict]++;
    add_finding(outcome, &(struct sr_judgement){verdict, SR_NO_INDEX, SR_NO_INDEX, SR_NO_INDEX,
                                                SR_NO_INDEX, reason});
}

enum call { RESET, SAMPLE, PROBE, RELEASE };

/* False if the adapter ran out of its budget. */
static bool call_adapter(struct sr_runner *runner, enum call call) {
    const struct sr_adapter *adapter = runner->options->adapter;
    runner->budget = sr_access_budget(runner->timeline);
    runner->sampling = call == SAMPLE;
    if (setjmp(runner->out_of_budget) != 0) {
        leave_unwinder(runner);
        add_safety_finding(runner->outcome, SR_HANG, "it passed its budget of reads");
        return false;
    }
    enter_unwinder(runner);
    if (call == RESET)
        runner->state = adapter->reset(&runner->host);
    else if (call != RELEASE)
        adapter->sample(runner->state, &runner->host);
    else if (adapter->release != NULL)
        adapter->release(runner->state);
    leave_unwinder(runner);
    return true;
}

static uint64_t digest_text(uint64_t digest, const struct sr_answer *answer,
                            struct sr_answer_text text) {
    return sr_hash(digest, answer->text + text.offset, text.length);
}

static void summarise_answer(struct sr_outcome *outcome, bool with_digest) {
    const struct sr_answer *answer = &outcome->answer;
    uint64_t digest = sr_mix(outcome->digest + 1 + answer->partial);
    for (uint32_t i = 0; i < answer->stack_count; i++) {
        const struct sr_answer_stack *stack = &answer->stacks[i];
        uint32_t depth = 0;
        digest = sr_mix(digest ^ stack->id << 2 ^ (uint64_t)stack->cut << 1 ^ stack->declined);
        if (with_digest && stack->kind != SR_STRAND_THREAD)
            digest = digest_text(digest + stack->parent, answer, stack->name);
        for (uint32_t j = 0; j < stack->frame_count && !stack->declined; j++) {
            const struct sr_answer_frame *frame = &answer->frames[stack->first_frame + j];
            depth += !frame->native;
            if (with_digest)
                digest =
                    digest_text(digest_text(digest + (uint32_t)frame->line, answer, frame->name),
                                answer, frame->file);
        }
        outcome->deepest = SR_MAX(outcome->deepest, depth);
    }
    outcome->digest = with_digest ? digest : 0;
}

static void judge_answer(struct sr_runner *runner) {
    struct sr_outcome *outcome = runner->outcome;
    const struct sr_adapter *adapter = runner->options->adapter;
    size_t count;
    const struct sr_judgement *judgements =
        sr_oracle_judge(runner->oracle, &runner->timeline->truth, &outcome->answer,
                        &adapter->dialect, &outcome->circumstances, &count);
    for (size_t i = 0; i < count; i++) {
        outcome->verdicts[judgements[i].verdict]++;
        if (sr_is_breach(adapter->promises, runner->options->strict, judgements[i].verdict,
                         outcome->circumstances.advances))
            add_finding(outcome, &judgements[i]);
    }
}

static void note_growth(struct sr_runner *runner) {
    const struct sr_adapter *adapter = runner->options->adapter;
    uint64_t held = adapter->memory != NULL ? adapter->memory(runner->state)
                                            : (uint64_t)SR_MAX(runner->meter.held, 0);
    runner->growths = held > runner->held ? runner->growths + 1 : 0;
    runner->held = held;
}

/* These samples are not judged, counted or traced. */
static void probe_growth(struct sr_runner *runner) {
    for (unsigned probe = 0; runner->growths >= SUSPECT_GROWTHS; probe++) {
        if (probe == GROWTH_PROBES) {
            add_safety_finding(runner->outcome, SR_BLOAT,
                               "its memory grows with every sample of a still target");
            return;
        }
        sr_answer_clear(&runner->outcome->answer);
        if (!call_adapter(runner, PROBE))
            return;
        note_growth(runner);
    }
}

static bool is_within_memory(struct sr_runner *runner) {
    note_growth(runner);
    uint64_t held = SR_MAX(runner->held, (uint64_t)runner->meter.peak);
    if (held > MEMORY_BUDGET)
        add_safety_finding(runner->outcome, SR_BLOAT, "it passed its budget of memory");
    else if (runner->outcome->answer.overflowed)
        add_safety_finding(runner->outcome, SR_BLOAT, "it reported more than any target holds");
    return held <= MEMORY_BUDGET && !runner->outcome->answer.overflowed;
}

/* Returns whether the run should go on. */
static bool take_sample(struct sr_runner *runner, const struct sr_schedule *schedule, size_t cue) {
    struct sr_outcome *outcome = runner->outcome;
    outcome->samples++;
    outcome->circumstances = (struct sr_circumstances){0};
    sr_answer_clear(&outcome->answer);
    sr_schedule_cursor_start(&runner->cursor, schedule, cue);
    move_target(runner, cue < schedule->cues.count ? schedule->cues.items[cue].instant : SR_FOREVER,
                false);
    if (!call_adapter(runner, SAMPLE) || !is_within_memory(runner))
        return false;
    outcome->missed_cues += (uint32_t)(runner->cursor.cue_count - runner->cursor.fired);
    summarise_answer(outcome, runner->options->digest);
    if (!runner->timeline->corrupt)
        judge_answer(runner);
    return outcome->finding_count < (runner->options->keep_going ? SR_OUTCOME_FINDINGS : 1);
}

static void run_once(struct sr_runner *runner, const struct sr_schedule *schedule) {
    size_t cue = sr_schedule_next_sample(schedule, 0);
    memset(runner->outcome, 0, offsetof(struct sr_outcome, trace));
    sr_answer_clear(&runner->outcome->answer);
    runner->meter = (struct sr_heap_meter){0};
    runner->held = runner->growths = 0;
    sr_playback_restart(runner->playback, runner->timeline,
                        cue < schedule->cues.count ? schedule->cues.items[cue].instant
                                                   : SR_FOREVER);
    if (!call_adapter(runner, RESET))
        return;
    while (take_sample(runner, schedule, cue) && cue < schedule->cues.count)
        cue = sr_schedule_next_sample(schedule, cue + 1);
    if (runner->outcome->finding_count == 0)
        probe_growth(runner);
    call_adapter(runner, RELEASE);
}

static bool seems_to_leak(const struct sr_runner *runner) {
    return runner->outcome->finding_count == 0 && runner->options->adapter->release != NULL &&
           runner->meter.held > 0;
}

bool sr_runner_run(struct sr_runner *runner, const struct sr_timeline *timeline,
                   const struct sr_schedule *schedule, const struct sr_run_options *options,
                   struct sr_outcome *outcome) {
    runner->timeline = timeline;
    runner->options = options;
    runner->outcome = outcome;
    runner->metered = options->adapter->memory == NULL;
    runner->host = (struct sr_host){timeline,    &outcome->answer, runner,          serve_read,
                                    serve_write, options->on_use,  options->context};
    sr_host_make_current(&runner->host);
    run_once(runner, schedule);
    /* What is allocated once and kept is no leak, so a leak must show twice. */
    if (seems_to_leak(runner))
        run_once(runner, schedule);
    if (seems_to_leak(runner))
        add_safety_finding(outcome, SR_BLOAT, "memory outlasted its release");
    sr_host_make_current(NULL);
    return outcome->finding_count > 0;
}
