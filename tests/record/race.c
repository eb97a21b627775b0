/* Usage: race RECORDING SCHEDULES. For workload_test.py.
 *
 * Prints each true stack as "stack NAME;NAME...", root first. Then runs the core at every instant,
 * and under seeded schedules with one advance, and prints "verdict NAME COUNT". On a finding it
 * prints the case and exits 1. `stackrace explore` is exhaustive, but takes minutes. */
#include <inttypes.h>
#include <stdio.h>

#include "base/random.h"
#include "cpython/record/format.h"
#include "engine/case/cues.h"
#include "engine/case/text.h"
#include "engine/runner/runner.h"

enum {
    SAMPLES = 8,      /* in one schedule, so that most have warm caches */
    MOST_READS = 40,  /* about as many as a cold sample makes */
    NEAR_STORES = 40, /* about one call */
};

static struct sr_recording recording;
static const struct sr_timeline *const timeline = &recording.timeline;
static struct sr_schedule schedule;
static struct sr_runner *runner;
static struct sr_outcome *outcome;
static uint64_t verdicts[SR_VERDICT_COUNT];

static void print_stack(uint32_t leaf) {
    const struct sr_truth *truth = &timeline->truth;
    SR_ARRAY(struct sr_slice) names = {0};
    for (; leaf != SR_NO_INDEX; leaf = truth->frames.items[leaf].caller) {
        uint32_t code = truth->frames.items[leaf].code;
        *SR_PUSH(names) = code == SR_NO_INDEX
                              ? sr_slice_of("<native>")
                              : sr_truth_text(truth, truth->codes.items[code].qualname);
    }
    printf("stack ");
    for (size_t i = names.count; i-- > 0;)
        printf("%.*s%s", SR_SLICE_ARGS(names.items[i]), i > 0 ? ";" : "");
    printf("\n");
    SR_RELEASE(names);
}

static bool run_schedule(void) {
    struct sr_run_options options = {.adapter = &sr_core_adapter};
    bool found = sr_runner_run(runner, timeline, &schedule, &options, outcome);
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        verdicts[i] += outcome->verdicts[i];
    if (!found)
        return true;
    const struct sr_finding *finding = &outcome->findings[0];
    struct sr_case none = {0}, steps = {0};
    struct sr_text text = {0};
    sr_case_with_schedule(&steps, &none, timeline, &schedule);
    for (size_t i = 0; i < steps.steps.count; i++) {
        sr_step_write(&text, &steps.steps.items[i]);
        sr_text_append(&text, "\n", 1);
    }
    printf("%s in sample %" PRIu32 ": %s\n%s", sr_verdict_names[finding->judgement.verdict],
           finding->sample, finding->judgement.reason, sr_text_string(&text));
    sr_text_release(&text);
    sr_case_release(&steps);
    return false;
}

static bool sample_every_instant(void) {
    bool clean = true;
    for (sr_instant first = timeline->start; clean && first <= sr_timeline_end(timeline);
         first += SAMPLES) {
        schedule.cues.count = 0;
        for (sr_instant now = first; now < first + SAMPLES && now <= sr_timeline_end(timeline);
             now++)
            *SR_PUSH(schedule.cues) = (struct sr_cue){.action = SR_CUE_SAMPLE, .instant = now};
        clean = run_schedule();
    }
    return clean;
}

/* Most stores are to other things, so it lands just after one to a known field. */
static sr_instant move_on(struct sr_random *random, sr_instant now, uint64_t reach) {
    now += (sr_instant)sr_random_below(random, reach);
    while (now < sr_timeline_end(timeline) && timeline->events.items[now].field == SR_NO_FIELD)
        now++;
    return SR_MIN(now + 1, sr_timeline_end(timeline));
}

static bool race_once(struct sr_random *random) {
    uint64_t length = sr_timeline_end(timeline) - timeline->start;
    sr_instant now = move_on(random, timeline->start, length);
    schedule.cues.count = 0;
    for (unsigned i = 0; i < SAMPLES && now < sr_timeline_end(timeline); i++) {
        *SR_PUSH(schedule.cues) = (struct sr_cue){.action = SR_CUE_SAMPLE, .instant = now};
        now = move_on(random, now, sr_random_below(random, 2) ? NEAR_STORES : length / 4);
        bool tears = sr_random_below(random, 3) == 0;
        *SR_PUSH(schedule.cues) = (struct sr_cue){
            .action = SR_CUE_ADVANCE,
            .instant = now,
            .nth = 1 + (uint32_t)sr_random_below(random, i == 0 ? MOST_READS : MOST_READS / 2),
            .bytes = tears ? (uint32_t)sr_random_below(random, 1024) : 0};
    }
    return run_schedule();
}

int main(int argc, char **argv) {
    struct sr_error error = {.text = "usage: race RECORDING SCHEDULES"};
    if (argc != 3 || !sr_recording_load(argv[1], &recording, &error)) {
        fprintf(stderr, "%s\n", error.text);
        return SR_EXIT_BAD_INPUT;
    }
    for (size_t i = 0; i < timeline->truth.strands.count; i++)
        for (size_t j = 0; j < timeline->truth.strands.items[i].stacks.count; j++)
            print_stack(timeline->truth.strands.items[i].stacks.items[j].leaf);
    struct sr_random random = {1};
    runner = sr_runner_new();
    outcome = sr_outcome_new();
    bool clean = sample_every_instant();
    for (uint64_t left = strtoull(argv[2], NULL, 10); clean && left > 0; left--)
        clean = race_once(&random);
    for (size_t i = 0; i < SR_VERDICT_COUNT; i++)
        printf("verdict %s %" PRIu64 "\n", sr_verdict_names[i], verdicts[i]);
    return clean ? SR_EXIT_CLEAN : SR_EXIT_FINDING;
}
