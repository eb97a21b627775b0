#include "engine/runner/runner.h"

#include <setjmp.h>
#include <string.h>

#include "engine/oracle/stitch.h"
#include "engine/runner/heap_meter.h"
#include "engine/runner/hooks.h"
#include "engine/timeline/playback.h"

enum {
    /* A sample's budget of accesses. It is far above what a reader with a fixed bound of a few
     * thousand frames spends on a ring, and still takes only milliseconds to reach. */
    BASE_ACCESSES = 100000,
    ACCESSES_PER_OBJECT = 32,
    KNOWN_HANG_ACCESSES = 2000,
    /* Twice what the core allows itself. */
    MEMORY_BUDGET = 256 << 20,
    /* Memory that grew in this many samples running is watched on the still target, where a cache
     * soon stops growing and a leak does not. */
    SUSPECT_GROWTHS = 3,
    GROWTH_PROBES = 16,
    DEFAULT_MAX_STACKS = 256, /* all that a case could have when ABI 1 was made */
};

enum abandonment { OUT_OF_BUDGET = 1, HOOK_REFUSED };

struct sr_runner {
    struct sr_playback *playback;
    struct sr_server server;
    struct sr_oracle *oracle;
    struct sr_stitcher stitcher;
    struct sr_hooks hooks;

    /* Of the run in progress: */
    const struct sr_timeline *timeline;
    const struct sr_run_options *options;
    struct sr_outcome *outcome;
    struct sr_host host;
    struct sr_dialect dialect; /* by which samples are judged */
    struct sr_heap_meter meter;
    uint64_t held;    /* after the last sample */
    unsigned growths; /* the samples running after which that was more */
    void *state;
    const struct sr_schedule *schedule;
    size_t cue;    /* of the next sample */
    bool sampling; /* false during a reset, a hook, a probe and a release */
    uint64_t budget;
    jmp_buf abandon;
};

uint64_t sr_access_budget(const struct sr_timeline *timeline) {
    return BASE_ACCESSES + (uint64_t)ACCESSES_PER_OBJECT * timeline->objects.count;
}

static size_t copy_played(void *runner, uint64_t address, void *buffer, size_t length, bool write) {
    struct sr_playback *playback = ((struct sr_runner *)runner)->playback;
    return write ? sr_playback_write(playback, address, buffer, length)
                 : sr_playback_read(playback, address, buffer, length);
}

/* A hook's reads are not the sample's, and have a budget of their own. */
static bool call_hook(struct sr_runner *runner) {
    bool sampling = runner->sampling, serving = runner->outcome->serving;
    uint64_t budget = runner->budget;
    runner->sampling = runner->outcome->serving = false;
    runner->budget = sr_access_budget(runner->timeline);
    struct sr_heap_meter *meter = sr_heap_meter_switch(&runner->meter);
    bool taken =
        sr_hooks_call(&runner->hooks, runner->options->adapter, runner->state, &runner->host);
    sr_heap_meter_switch(meter);
    runner->budget = budget;
    runner->sampling = sampling;
    runner->outcome->serving = serving;
    return taken;
}

/* The target stops at a hook that says "not now". With no sample under way it would never go on. */
static sr_instant move_playback(void *context, sr_instant instant) {
    struct sr_runner *runner = context;
    struct sr_heap_meter *meter = sr_heap_meter_switch(NULL);
    instant = SR_MIN(SR_MAX(instant, sr_playback_instant(runner->playback)),
                     sr_timeline_end(runner->timeline));
    while (runner->options->adapter->hook != NULL && sr_hooks_next(&runner->hooks) <= instant) {
        sr_playback_advance(runner->playback, sr_hooks_next(&runner->hooks));
        if (call_hook(runner))
            continue;
        if (!runner->sampling)
            longjmp(runner->abandon, HOOK_REFUSED);
        instant = sr_playback_instant(runner->playback);
        break;
    }
    sr_playback_advance(runner->playback, instant);
    sr_heap_meter_switch(meter);
    return sr_playback_instant(runner->playback);
}

struct sr_runner *sr_runner_new(void) {
    struct sr_runner *runner = sr_alloc(sizeof *runner);
    runner->playback = sr_playback_new();
    runner->server.memory = (struct sr_target_memory){runner, copy_played, move_playback};
    runner->oracle = sr_oracle_new();
    return runner;
}

void sr_runner_free(struct sr_runner *runner) {
    if (runner == NULL)
        return;
    sr_playback_free(runner->playback);
    sr_server_release(&runner->server);
    sr_oracle_free(runner->oracle);
    sr_stitcher_release(&runner->stitcher);
    sr_hooks_release(&runner->hooks);
    free(runner);
}

static void enter_unwinder(struct sr_runner *runner) {
    runner->outcome->in_unwinder = true;
    sr_heap_meter_switch(&runner->meter);
}

static void leave_unwinder(struct sr_runner *runner) {
    sr_heap_meter_switch(NULL);
    runner->outcome->in_unwinder = false;
}

/* An unwinder inside the process ends with it, so for that one a kill is an injected fault. */
static void note_class(struct sr_runner *runner) {
    const struct sr_server *server = &runner->server;
    runner->host.ended = server->ended;
    if (server->injected || (server->ended && sr_adapter_is_in_process(runner->options->adapter)))
        runner->outcome->needs = SR_MAX(runner->outcome->needs, SR_INJECTED);
}

static size_t serve_in_sample(struct sr_runner *runner, struct sr_access *access, void *buffer,
                              size_t length) {
    struct sr_outcome *outcome = runner->outcome;
    access->sample = outcome->samples;
    sr_server_plan(&runner->server, access, length, runner->options->trace);
    outcome->accesses++;

    /* Entered before it is served, because the copy itself may overflow the unwinder's buffer. */
    bool traced = runner->options->trace && outcome->trace_count < SR_TRACE_ACCESSES;
    if (traced)
        outcome->trace[outcome->trace_count++] = *access;
    size_t done = sr_server_copy(&runner->server, access, buffer);
    if (access->faulted)
        note_class(runner);
    if (runner->options->patch != NULL)
        done = sr_patch_apply(runner->options->patch, access, buffer, done);
    if (traced)
        outcome->trace[outcome->trace_count - 1] = *access;
    if (runner->options->on_access != NULL)
        runner->options->on_access(runner->options->context, access, buffer);
    return done;
}

static size_t serve_access(struct sr_runner *runner, uint64_t address, void *buffer, size_t length,
                           bool write) {
    struct sr_access access = {address, .write = write};
    if (write)
        memcpy(&access.written, buffer, SR_MIN(length, sizeof access.written));
    if (runner->budget-- == 0)
        longjmp(runner->abandon, OUT_OF_BUDGET);
    struct sr_heap_meter *meter = sr_heap_meter_switch(NULL);
    runner->outcome->serving = true;
    size_t done = runner->sampling ? serve_in_sample(runner, &access, buffer, length)
                                   : copy_played(runner, address, buffer, length, write);
    runner->outcome->serving = false;
    sr_heap_meter_switch(meter);
    return done;
}

static size_t serve_read(void *runner, uint64_t address, void *buffer, size_t length) {
    return serve_access(runner, address, buffer, length, false);
}

static size_t serve_write(void *runner, uint64_t address, const void *bytes, size_t length) {
    return serve_access(runner, address, (void *)bytes, length, true);
}

static bool abandon_run(struct sr_runner *runner, const char *reason) {
    leave_unwinder(runner);
    runner->outcome->serving = false;
    sr_outcome_add_failure(runner->outcome, SR_HANG, reason);
    return false;
}

/* A MOVE brings the target to the start of a sample, and calls only the hook. */
enum call { RESET, MOVE, SAMPLE, PROBE, RELEASE };

/* False if the adapter hung. */
static bool call_adapter(struct sr_runner *runner, enum call call) {
    const struct sr_adapter *adapter = runner->options->adapter;
    runner->budget = sr_access_budget(runner->timeline);
    if (runner->options->known_to_hang)
        runner->budget -= BASE_ACCESSES - KNOWN_HANG_ACCESSES;
    runner->sampling = call == SAMPLE;
    switch (setjmp(runner->abandon)) {
    case OUT_OF_BUDGET:
        return abandon_run(runner, SR_OUT_OF_BUDGET);
    case HOOK_REFUSED:
        return abandon_run(runner, "its hook said to wait while no sample was under way");
    default:
        break;
    }
    if (call != MOVE || adapter->hook != NULL)
        enter_unwinder(runner);
    if (call == RESET)
        runner->state = adapter->reset(&runner->host);
    else if (call == MOVE)
        sr_server_start_sample(&runner->server, runner->schedule, runner->cue,
                               &runner->outcome->circumstances);
    else if (call != RELEASE)
        adapter->sample(runner->state, &runner->host);
    else if (adapter->release != NULL)
        adapter->release(runner->state);
    leave_unwinder(runner);
    return true;
}

static void judge_answer(struct sr_runner *runner) {
    struct sr_outcome *outcome = runner->outcome;
    const struct sr_adapter *adapter = runner->options->adapter;
    const struct sr_truth *truth = &runner->timeline->truth;
    if (runner->dialect.shows & SR_STITCHES_TASKS) {
        truth = sr_stitch(&runner->stitcher, runner->timeline, outcome->circumstances.window);
        if (truth == NULL)
            return;
        sr_oracle_restart(runner->oracle, truth);
    }
    outcome->circumstances.max_stacks = adapter->max_stacks;
    if (adapter->max_stacks == 0 && runner->timeline->recording == NULL)
        outcome->circumstances.max_stacks = DEFAULT_MAX_STACKS;
    size_t count;
    const struct sr_judgement *judgements = sr_oracle_judge(
        runner->oracle, truth, &outcome->answer, &runner->dialect, &outcome->circumstances, &count);
    for (size_t i = 0; i < count; i++) {
        outcome->verdicts[judgements[i].verdict]++;
        if (sr_is_breach(adapter->promises, runner->options->strict, judgements[i].verdict,
                         outcome->circumstances.advances))
            sr_outcome_add_finding(outcome, &judgements[i],
                                   runner->options->with_details
                                       ? sr_detail_of(&judgements[i], &outcome->answer)
                                       : (struct sr_detail){""});
    }
}

static void note_growth(struct sr_runner *runner) {
    const struct sr_adapter *adapter = runner->options->adapter;
    /* The adapter's own figure may only add to the sanitizer's, as memory that it mapped would. */
    uint64_t held = adapter->memory != NULL ? adapter->memory(runner->state) : 0;
    held = SR_MAX(held, (uint64_t)SR_MAX(runner->meter.held, 0));
    runner->growths = held > runner->held ? runner->growths + 1 : 0;
    runner->held = held;
}

/* These samples are not judged, counted or traced. */
static void probe_growth(struct sr_runner *runner) {
    for (unsigned probe = 0; runner->growths >= SUSPECT_GROWTHS; probe++) {
        if (probe == GROWTH_PROBES) {
            sr_outcome_add_failure(runner->outcome, SR_BLOAT,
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
        sr_outcome_add_failure(runner->outcome, SR_BLOAT, "it passed its budget of memory");
    else if (runner->outcome->answer.overflowed)
        sr_outcome_add_failure(runner->outcome, SR_BLOAT, "it reported more than any target holds");
    return held <= MEMORY_BUDGET && !runner->outcome->answer.overflowed;
}

/* Each of these two returns whether the run should go on. */

static bool take_sample(struct sr_runner *runner, const struct sr_schedule *schedule, size_t cue) {
    struct sr_outcome *outcome = runner->outcome;
    struct sr_server *server = &runner->server;
    outcome->samples++;
    sr_answer_clear(&outcome->answer);
    runner->schedule = schedule;
    runner->cue = cue;
    if (!call_adapter(runner, MOVE))
        return false;
    runner->host.began = server->now;
    if (!call_adapter(runner, SAMPLE) || !is_within_memory(runner))
        return false;
    outcome->missed_cues += (uint32_t)(server->cue_count - server->fired);
    sr_outcome_summarise_answer(outcome, runner->options->digest);
    if (outcome->samples < runner->options->only_sample)
        return !server->ended;
    bool judged = outcome->needs < (runner->options->spares_injected ? SR_INJECTED : SR_CORRUPT);
    if (judged)
        judge_answer(runner);
    sr_outcome_judge_text(outcome, judged);
    if (judged && outcome->answer.remark[0] != '\0')
        sr_outcome_judge_error(outcome, runner->options->errors, runner->options->wanted_error);
    return !server->ended && runner->options->only_sample == 0 &&
           (runner->options->keep_going || outcome->finding_count == 0);
}

static bool take_sample_with_repeats(struct sr_runner *runner, const struct sr_schedule *schedule,
                                     size_t cue) {
    for (uint32_t i = 0; cue < schedule->cues.count && i < schedule->cues.items[cue].repeats; i++)
        if (!take_sample(runner, &(struct sr_schedule){{&schedule->cues.items[cue], 1, 1}}, 0))
            return false;
    return take_sample(runner, schedule, cue);
}

static bool is_safe_so_far(const struct sr_outcome *outcome) {
    for (uint32_t i = 0; i < outcome->finding_count; i++)
        if (outcome->findings[i].judgement.verdict >= SR_CRASH)
            return false;
    return true;
}

/* A wrong answer may be an accepted one, so in a run that keeps going it must hide no leak. */
static bool may_judge_memory(const struct sr_runner *runner) {
    return runner->options->keep_going ? is_safe_so_far(runner->outcome)
                                       : runner->outcome->finding_count == 0;
}

/* An unwinder that is attached before asyncio is imported has been given no way to the tasks,
 * though its sample may last until they run. False if it hung. */
static bool attach(struct sr_runner *runner) {
    const struct sr_adapter *adapter = runner->options->adapter;
    runner->host.attached = sr_playback_instant(runner->playback);
    runner->held = runner->growths = 0;
    runner->dialect = sr_adapter_dialect(adapter);
    if (sr_timeline_has_tasks(runner->timeline) &&
        sr_symbol_address(&runner->host, "asyncio.offsets") == 0 &&
        sr_symbol_address(&runner->host, "asyncio.task_set") == 0)
        runner->dialect.shows &= ~(uint32_t)(SR_SHOWS_TASKS | SR_SHOWS_LOOPS);
    if (adapter->hook != NULL)
        sr_hooks_restart(&runner->hooks, runner->timeline, runner->host.attached);
    return call_adapter(runner, RESET);
}

/* An adapter looks symbols up when it is reset. So where a recording saw one come or go, as
 * asyncio's do, it is reset again, like a profiler that attaches anew. False if that ran out of
 * budget. */
static bool follow_symbols(struct sr_runner *runner, sr_instant next) {
    const struct sr_timeline *timeline = runner->timeline;
    next = SR_MIN(SR_MAX(next, runner->server.now), sr_timeline_end(timeline));
    bool same = true;
    for (size_t i = 0; timeline->step_starts.count == 0 && i < timeline->symbols.count; i++)
        same &= sr_period_holds(timeline->symbols.items[i].life, next) ==
                sr_period_holds(timeline->symbols.items[i].life, runner->host.attached);
    if (same)
        return true;
    if (!call_adapter(runner, RELEASE))
        return false;
    sr_playback_advance(runner->playback, next);
    return attach(runner);
}

static void run_once(struct sr_runner *runner, const struct sr_schedule *schedule) {
    size_t cue = sr_schedule_next_sample(schedule, 0);
    memset(runner->outcome, 0, offsetof(struct sr_outcome, findings));
    runner->outcome->needs = runner->timeline->corrupt ? SR_CORRUPT : SR_REACHABLE;
    runner->outcome->missed_cues = (uint32_t)cue; /* those before the first sample */
    runner->host.ended = false;
    sr_oracle_restart(runner->oracle, &runner->timeline->truth);
    sr_answer_clear(&runner->outcome->answer);
    runner->meter = (struct sr_heap_meter){0};
    sr_playback_restart(runner->playback, runner->timeline,
                        cue < schedule->cues.count ? schedule->cues.items[cue].instant
                                                   : SR_FOREVER);
    sr_server_restart(&runner->server, runner->timeline, sr_playback_instant(runner->playback));
    runner->server.waits_for_hooks = runner->options->adapter->hook != NULL;
    if (!attach(runner))
        return;
    while (take_sample_with_repeats(runner, schedule, cue) && cue < schedule->cues.count) {
        cue = sr_schedule_next_sample(schedule, cue + 1);
        if (!follow_symbols(runner, cue < schedule->cues.count ? schedule->cues.items[cue].instant
                                                               : SR_FOREVER))
            return;
    }
    if (may_judge_memory(runner) && !runner->server.ended)
        probe_growth(runner);
    call_adapter(runner, RELEASE);
}

static bool seems_to_leak(const struct sr_runner *runner) {
    return may_judge_memory(runner) && runner->options->adapter->release != NULL &&
           runner->meter.held > 0;
}

bool sr_runner_run(struct sr_runner *runner, const struct sr_timeline *timeline,
                   const struct sr_schedule *schedule, const struct sr_run_options *options,
                   struct sr_outcome *outcome) {
    runner->timeline = timeline;
    runner->options = options;
    runner->outcome = outcome;
    runner->host = (struct sr_host){
        timeline,    &outcome->answer, runner,           serve_read,
        serve_write, options->on_use,  options->context, .on_frame = options->on_frame};
    sr_host_make_current(&runner->host);
    run_once(runner, schedule);
    /* What is allocated once and kept is no leak, so a leak must show twice. */
    if (seems_to_leak(runner))
        run_once(runner, schedule);
    if (seems_to_leak(runner))
        sr_outcome_add_failure(outcome, SR_BLOAT, "memory outlasted its release");
    sr_host_make_current(NULL);
    return outcome->finding_count > 0;
}
