#include "search/scenario/scenario_run.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cpython/live/remote.h"
#include "cpython/model/model.h"
#include "engine/case/cues.h"
#include "engine/runner/schedule_cursor.h"
#include "run/isolate/worker.h"
#include "search/scenario/pause.h"
#include "search/scenario/sampler.h"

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
    for (size_t i = 0; i < stage->script.steps.count && stage->every_step_must_run; i++) {
        struct sr_error error;
        const char *reason = sr_model_skip_reason(model, i);
        if (reason == NULL)
            continue;
        sr_fail_at(&error, stage->name, stage->script.steps.items[i].line, "%s", reason);
        sr_worker_give_up(&error);
    }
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

/* What the last samples were like. rr makes them a hundred times as long. */
struct pace {
    struct sr_random random;
    double seconds; /* a running mean */
    uint32_t accesses;
};

/* Half of the samples stall before one access, as if preempted. Otherwise a change that takes a
 * system call, such as a munmap, would hardly ever fit between two reads. */
static void take_free_sample(struct sr_stage *stage, struct sr_sampler *sampler,
                             struct pace *pace) {
    struct sr_directions directions = {
        .interrupt = sr_random_below(&pace->random, SAMPLES_PER_INTERRUPTION) == 0,
        .transcript = stage->transcript,
    };
    if (sr_random_below(&pace->random, 2) == 0) {
        directions.stall_before = 1 + (uint32_t)sr_random_below(&pace->random, pace->accesses);
        directions.stall_seconds = sr_random_pause(&pace->random, pace->seconds);
    }
    double start = sr_now();
    pace->accesses = sr_sampler_take(sampler, &directions);
    /* One sample that really was preempted must not stretch every pause. */
    if (directions.stall_before == 0)
        pace->seconds += (SR_MIN(sr_now() - start, 2 * pace->seconds) - pace->seconds) / 16;
}

/* Each round is the whole program, with a new unwinder. Its last sample is of the still target. */
static void play_freely(struct sr_stage *stage, struct sr_sampler *sampler) {
    struct pace pace = {.random = {1}, .seconds = 1e-4};
    while (!has_seen_enough(stage)) {
        stage->transcript->count = 0;
        sr_mutator_restart(stage->mutator);
        sr_sampler_reset(sampler);
        sr_mutator_release(stage->mutator, pace.seconds);
        for (bool still = false; !still && !has_seen_enough(stage);) {
            still = sr_mutator_finished(stage->mutator) == sr_timeline_end(&stage->timeline);
            take_free_sample(stage, sampler, &pace);
        }
    }
}

void sr_stage_play(struct sr_stage *stage) {
    struct sr_error error;
    if (!can_copy(&error) || !sr_arena_reserve(&stage->arena, &error))
        sr_worker_give_up(&error);
    sr_sharpen_pauses();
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
