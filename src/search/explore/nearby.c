#include "search/explore/nearby.h"

#include "engine/case/cues.h"
#include "run/isolate/stop.h"
#include "run/subject/work.h"

enum {
    EXPLORED_STARTS = 4,
    LEAST_WORK_PER_START = 400, /* less would not repay the fork */
};

/* A cue, and how many reads its sample made. */
struct movable_cue {
    size_t step;
    uint32_t reads;
};

struct search {
    struct sr_nearby *nearby;
    SR_ARRAY(struct movable_cue) cues;
    struct sr_case variant;
    struct sr_schedule schedule;
    bool stopped, broken;
    struct sr_error *error;
};

static bool forward_finding(void *context, const struct sr_hit *hit) {
    struct search *search = context;
    search->stopped |= !search->nearby->on_finding(search->nearby->context, hit);
    return !search->stopped;
}

static bool may_go_on(const struct search *search) {
    return !search->stopped && !search->broken && !sr_should_stop(search->nearby->deadline);
}

static void count(struct sr_nearby *nearby, uint64_t executions, const uint64_t *verdicts) {
    nearby->executions += executions;
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        nearby->verdicts[i] += verdicts[i];
}

static void list_cues(struct search *search, const struct sr_outcome *outcome) {
    const struct sr_case *test_case = &search->nearby->subject->test_case;
    uint32_t sample = 0;
    uint32_t reads = 0;
    size_t traced = 0;
    for (size_t i = 0; i < test_case->steps.count; i++) {
        enum sr_op op = test_case->steps.items[i].op;
        if (op == SR_OP_SAMPLE) {
            sample++;
            for (reads = 0;
                 traced < outcome->trace_count && outcome->trace[traced].sample <= sample; traced++)
                reads = outcome->trace[traced].nth;
        } else if (sr_ops[op].role == SR_ROLE_SCHEDULE) {
            *SR_PUSH(search->cues) = (struct movable_cue){i, reads};
        }
    }
}

/* Returns the work done. */
static uint64_t try_variant(struct search *search) {
    struct sr_nearby *nearby = search->nearby;
    const struct sr_timeline *timeline = &nearby->subject->timeline;
    struct sr_trial trial;
    search->broken = !sr_sandbox_run(nearby->sandbox, &search->variant, &trial, search->error);
    count(nearby, 1, trial.verdicts);
    sr_schedule_from_case(&search->schedule, &search->variant, timeline);
    for (size_t i = 0; i < sr_trial_count(&trial) && !search->stopped; i++) {
        struct sr_hit hit = sr_trial_hit(&trial, i);
        hit.schedule = &search->schedule;
        forward_finding(search, &hit);
    }
    return trial.work + sr_work_of_timeline(timeline);
}

static void move_cues(struct search *search) {
    for (size_t i = 0; i < search->cues.count; i++) {
        struct movable_cue cue = search->cues.items[i];
        uint64_t work = 0;
        for (uint32_t read = 1; read <= cue.reads && may_go_on(search) &&
                                work < search->nearby->work / search->cues.count;
             read++) {
            sr_case_copy(&search->variant, &search->nearby->subject->test_case);
            search->variant.steps.items[cue.step].operands[SR_ADVANCE_READ] = read;
            search->variant.steps.items[cue.step].operands[SR_ADVANCE_OF] = SR_KIND_NONE;
            work += try_variant(search);
        }
    }
}

/* A cue inside a step was written for one build's stores. */
static void move_within_steps(struct search *search) {
    const struct sr_subject *subject = search->nearby->subject;
    const sr_instant *starts = subject->timeline.step_starts.items;
    size_t count = subject->timeline.step_starts.count;
    uint64_t work = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        const uint64_t *stores = sr_step_stores(&subject->test_case.steps.items[i]);
        sr_instant end = i + 2 < count ? starts[i + 2] : sr_timeline_end(&subject->timeline);
        for (uint32_t moved = 1; stores != NULL && *stores != 0 && starts[i + 1] + moved < end &&
                                 may_go_on(search) && work < search->nearby->work;
             moved++) {
            sr_case_copy(&search->variant, &subject->test_case);
            *sr_step_stores(&search->variant.steps.items[i]) = moved;
            work += try_variant(search);
        }
    }
}

static void explore_from(struct search *search, const struct sr_period *starts, uint32_t advances,
                         uint64_t work) {
    bool coarse = advances > 1; /* there would be far too many otherwise */
    struct sr_nearby *nearby = search->nearby;
    struct sr_exploration exploration = {0};
    struct sr_explore_options options = {
        .advances = advances,
        .counts_errors = true,
        .whole_steps = coarse,
        .no_tears = coarse,
        .no_faults = coarse,
        .instants.starts = starts,
        .deadline = nearby->deadline,
        .work_limit = SR_MAX(work, 1U),
        .context = search,
        .on_finding = forward_finding,
    };
    search->broken = !sr_explore(nearby->subject, &options, &exploration, search->error);
    count(nearby, exploration.schedules, exploration.verdicts);
    nearby->overflowed |= exploration.overflowed;
    sr_exploration_release(&exploration);
}

static void explore_samples(struct search *search, uint32_t advances) {
    const struct sr_schedule *own = &search->nearby->subject->schedule;
    sr_instant starts[EXPLORED_STARTS];
    size_t used = 0;
    size_t most =
        SR_MIN(1 + search->nearby->work / (LEAST_WORK_PER_START + 1), (uint64_t)EXPLORED_STARTS);
    for (size_t i = own->cues.count; i-- > 0 && used < most;) {
        const struct sr_cue *cue = &own->cues.items[i];
        if (cue->action == SR_CUE_SAMPLE && (used == 0 || starts[used - 1] != cue->instant))
            starts[used++] = cue->instant;
    }
    if (used == 0 && advances == 1 && may_go_on(search))
        explore_from(search, NULL, advances, search->nearby->work);
    for (size_t i = 0; i < used && may_go_on(search); i++)
        explore_from(search, &(struct sr_period){starts[i], starts[i]}, advances,
                     search->nearby->work / used / advances);
}

bool sr_explore_nearby(struct sr_nearby *nearby, const struct sr_trial *stored,
                       struct sr_error *error) {
    struct search search = {.nearby = nearby, .error = error, .stopped = nearby->work == 0};
    list_cues(&search, stored->outcome);
    move_cues(&search);
    if (nearby->widely)
        move_within_steps(&search);
    if (!nearby->cues_only)
        explore_samples(&search, 1);
    if (!nearby->cues_only && nearby->widely && !nearby->subject->fixed)
        explore_samples(&search, 2);
    SR_RELEASE(search.cues);
    SR_RELEASE(search.schedule.cues);
    sr_case_release(&search.variant);
    return !search.broken;
}
