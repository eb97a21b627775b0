#include "search/mutate/sweep.h"

#include "engine/case/cues.h"
#include "run/subject/work.h"
#include "search/mutate/mutator.h"

enum {
    SWEEP_SAMPLES = 64, /* they take about as long as the recording did */
    MOST_SWEEP_SAMPLES = 4 * SWEEP_SAMPLES,
    SWEEP_POKES = 32,             /* each needs a new attachment, and no new recording */
    STILL_SAMPLES = 8,            /* in one run, so that each warms the caches for the next */
    BYTES_PER_SAMPLE = 256 << 10, /* copying this much takes as long as a quick sample */
};

void sr_sweep_begin(struct sr_sweep *sweep, const struct sr_execution *execution) {
    struct sr_fixed_timeline *fixed = &sweep->fixed;
    struct sr_error ignored; /* every timeline has an instant */
    if (fixed->log == NULL)
        fixed->log = sr_alloc(sizeof *fixed->log);
    fixed->log->next_visit = sweep->next_visit = sweep->spent = sweep->spent_racing = 0;
    fixed->timeline = execution->subject.timeline;
    fixed->timeline.step_starts.count = 0;
    sr_instants_release(&fixed->instants);
    sr_instants_find(&fixed->instants, &fixed->timeline,
                     &(struct sr_instant_choice){.with_reuse = true}, &ignored);
    sr_run_stats_take(&sweep->stats, execution);
    sweep->allowed = fixed->timeline.corrupt ? SWEEP_SAMPLES / 4 : SWEEP_SAMPLES;
    sweep->racing = false;
    const struct sr_fuzz_target *target = execution->target;
    sweep->pokes = target->kinds == 0 ? 0 : SWEEP_POKES / SR_MAX(target->share, 1);
    if (target->kinds != 0)
        sweep->allowed /= 2;
}

void sr_sweep_count(struct sr_sweep *sweep, const struct sr_execution *execution, bool fresh) {
    const struct sr_outcome *outcome = execution->outcome;
    uint64_t cost =
        outcome->samples + sr_bytes_copied(outcome) / BYTES_PER_SAMPLE + outcome->accesses / 200;
    sweep->spent += cost;
    sweep->spent_racing += sweep->racing ? cost : 0;
    if (fresh)
        sweep->allowed = SR_MIN(sweep->allowed + cost, MOST_SWEEP_SAMPLES);
}

static void insert_still_sample(struct sr_schedule *schedule, sr_instant instant) {
    size_t at = schedule->cues.count;
    SR_PUSH(schedule->cues);
    for (; at > 0 && schedule->cues.items[at - 1].instant > instant; at--)
        schedule->cues.items[at] = schedule->cues.items[at - 1];
    schedule->cues.items[at] = (struct sr_cue){.action = SR_CUE_SAMPLE, .instant = instant};
}

static void schedule_still_samples(struct sr_sweep *sweep, struct sr_random *random,
                                   struct sr_schedule *schedule) {
    const struct sr_instants *instants = &sweep->fixed.instants;
    while (schedule->cues.count < STILL_SAMPLES) {
        const struct sr_visit *visit =
            &instants->visits.items[sweep->next_visit++ % instants->visits.count];
        uint64_t starts = (uint64_t)visit->starts.last - visit->starts.first + 1;
        uint64_t offset = sr_random_below(random, starts);
        if (visit->warm_at != SR_FOREVER) {
            insert_still_sample(schedule, visit->warm_at);
            offset = starts / 2; /* where the new object is surely in use */
        }
        insert_still_sample(schedule, visit->starts.first + (sr_instant)offset);
    }
}

static void schedule_race(struct sr_sweep *sweep, const struct sr_execution *execution,
                          struct sr_random *random, struct sr_schedule *schedule) {
    struct sr_run_stats stats = sweep->stats;
    struct sr_case race = {0};
    stats.cost = 0;
    sr_mutate(&race, &stats,
              &(struct sr_mutation){&sr_targets[SR_TARGET_RACE], execution->settings.setup,
                                    &sweep->fixed, sr_random_next(random)});
    sr_schedule_from_case(schedule, &race, &sweep->fixed.timeline);
    sr_case_release(&race);
}

static bool poke_program(struct sr_sweep *sweep, const struct sr_execution *execution,
                         struct sr_random *random, struct sr_case *test_case) {
    if (sweep->pokes == 0)
        return false;
    sweep->pokes--;
    sweep->allowed = 0;
    sr_case_copy(test_case, &execution->subject.test_case);
    sr_corrupt_at_end(test_case, &sweep->stats,
                      &(struct sr_mutation){execution->target, execution->settings.setup,
                                            .seed = sr_random_next(random)});
    return true;
}

bool sr_sweep_next(struct sr_sweep *sweep, const struct sr_execution *execution,
                   struct sr_random *random, struct sr_case *test_case) {
    const struct sr_subject *subject = &execution->subject;
    if (sweep->spent >= sweep->allowed || !execution->ran ||
        subject->timeline.revision != sweep->fixed.timeline.revision)
        return poke_program(sweep, execution, random, test_case);
    struct sr_schedule schedule = {0};
    /* Few contracts promise more than safety under a race, so still samples show more. */
    sweep->racing = sweep->next_visit > 0 && 3 * sweep->spent_racing < sweep->spent;
    if (sweep->racing)
        schedule_race(sweep, execution, random, &schedule);
    else
        schedule_still_samples(sweep, random, &schedule);
    sr_case_with_schedule(test_case, &subject->test_case, &subject->timeline, &schedule);
    SR_RELEASE(schedule.cues);
    return true;
}
