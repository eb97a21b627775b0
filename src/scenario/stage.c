#include "scenario/stage.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "case/cues.h"
#include "engine/prompter.h"
#include "live/remote.h"
#include "model/model.h"
#include "scenario/sampler.h"
#include "search/worker.h"

enum {
    INTERRUPTED_SAMPLE = 2, /* of a stepped run: the first with warm caches */
    /* In a free run. A thread or a fork costs as much as dozens of samples. */
    SAMPLES_PER_INTERRUPTION = 64,
};

static bool can_copy(struct sr_error *error) {
    int original = 0;
    int copy;
    return sr_remote_read(getpid(), (uintptr_t)&original, &copy, sizeof copy) ||
           sr_lack(error, "process_vm_readv is denied (%s): give the container CAP_SYS_PTRACE",
                   strerror(errno));
}

static void build_timeline(struct sr_stage *stage) {
    struct sr_model *model = sr_model_new(
        &(struct sr_model_options){stage->arena.base, .symbols = stage->terms.adapter->symbols});
    sr_model_run(model, &stage->script, &stage->timeline);
    sr_model_free(model);
}

static void play_stepped(struct sr_stage *stage, struct sr_sampler *sampler) {
    struct sr_schedule schedule = {0};
    sr_schedule_from_case(&schedule, &stage->script, &stage->timeline);
    size_t position = sr_schedule_next_sample(&schedule, 0);
    bool closing = false;
    for (unsigned number = 1; !closing && !sr_tally_has_breach(stage->tally); number++) {
        closing = position == schedule.cues.count;
        sr_mutator_move(stage->mutator,
                        closing ? SR_FOREVER : schedule.cues.items[position].instant);
        if (number == 1)
            sr_sampler_reset(sampler);
        sr_sampler_take(sampler,
                        &(struct sr_directions){&schedule, position,
                                                .interrupt = number == INTERRUPTED_SAMPLE});
        position = sr_schedule_next_sample(&schedule, position + 1);
    }
    SR_RELEASE(schedule.cues);
}

static bool has_seen_enough(const struct sr_stage *stage) {
    return sr_tally_has_breach(stage->tally) ||
           sr_tally_add(&stage->tally->samples, 0) >= stage->free_samples;
}

/* Each round is the whole program, with a new unwinder. Its last sample is of the still target. */
static void play_freely(struct sr_stage *stage, struct sr_sampler *sampler) {
    struct sr_random random = {0};
    double usual_seconds = 1e-4; /* of a sample: a running mean, which rr raises a hundredfold */
    while (!has_seen_enough(stage)) {
        stage->transcript->count = 0;
        sr_mutator_restart(stage->mutator);
        sr_sampler_reset(sampler);
        sr_mutator_release(stage->mutator, usual_seconds);
        for (bool still = false; !still && !has_seen_enough(stage);) {
            still = sr_mutator_finished(stage->mutator) == sr_timeline_end(&stage->timeline);
            bool interrupt = sr_random_below(&random, SAMPLES_PER_INTERRUPTION) == 0;
            double start = sr_now();
            sr_sampler_take(sampler, &(struct sr_directions){.interrupt = interrupt,
                                                             .transcript = stage->transcript});
            /* One sample that was preempted must not stretch every pause. */
            usual_seconds += (SR_MIN(sr_now() - start, 2 * usual_seconds) - usual_seconds) / 16;
        }
    }
}

void sr_stage_play(struct sr_stage *stage) {
    struct sr_error error;
    if (!can_copy(&error) || !sr_arena_reserve(&stage->arena, &error))
        sr_worker_give_up(&error);
    build_timeline(stage);
    struct sr_sampler *sampler = sr_sampler_new(stage);
    /* Throughout, because TSan may report the unwinder's race from the mutator's side. */
    stage->pulse->in_unwinder = true;
    stage->mutator = sr_mutator_start(&stage->arena, &stage->timeline);
    if (stage->free_samples == 0)
        play_stepped(stage, sampler);
    else
        play_freely(stage, sampler);
    sr_sampler_free(sampler);
    sr_mutator_stop(stage->mutator);
    stage->pulse->in_unwinder = false;
    if (stage->terms.adapter->release != NULL)
        sr_tally_check_leaks(stage->tally);
}
