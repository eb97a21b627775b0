#include "search/scenario/rounds.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cpython/live/remote.h"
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

static void build_timeline(struct sr_scenario_run *run) {
    struct sr_subject *subject = &run->subject;
    struct sr_case script = {0};
    struct sr_error error;
    sr_case_copy(&script, &subject->test_case);
    subject->model_options.base = run->arena.base;
    sr_subject_set_case(subject, &script);
    if (run->every_step_must_run && !sr_subject_ran_whole(subject, &script, &error))
        sr_worker_give_up(&error);
    sr_case_release(&script);
}

static void play_stepped(struct sr_scenario_run *run, struct sr_sampler *sampler) {
    const struct sr_schedule schedule = run->subject.schedule;
    size_t position = sr_schedule_next_sample(&schedule, 0);
    bool closing = false;
    for (unsigned number = 1; !closing && !sr_tally_has_breach(run->tally); number++) {
        closing = position == schedule.cues.count;
        sr_target_thread_move(run->target_thread,
                              closing ? SR_FOREVER : schedule.cues.items[position].instant);
        if (number == 1)
            sr_sampler_reset(sampler);
        sr_sampler_take(sampler,
                        &(struct sr_sample_options){&schedule, position,
                                                    .interrupt = number == INTERRUPTED_SAMPLE});
        position = sr_schedule_next_sample(&schedule, position + 1);
    }
}

static bool has_seen_enough(const struct sr_scenario_run *run) {
    return sr_tally_has_breach(run->tally) ||
           sr_tally_add(&run->tally->samples, 0) >= run->free_samples;
}

/* What the last samples were like. rr makes them a hundred times as long. */
struct pace {
    struct sr_random random;
    double seconds; /* a running mean */
    uint32_t accesses;
};

/* Half of the samples stall before one access, as if preempted. Otherwise a change that takes a
 * system call, such as a munmap, would hardly ever fit between two reads. */
static void take_free_sample(struct sr_scenario_run *run, struct sr_sampler *sampler,
                             struct pace *pace) {
    struct sr_sample_options options = {
        .interrupt = sr_random_below(&pace->random, SAMPLES_PER_INTERRUPTION) == 0,
        .transcript = run->transcript,
    };
    if (sr_random_below(&pace->random, 2) == 0) {
        options.stall_before = 1 + (uint32_t)sr_random_below(&pace->random, pace->accesses);
        options.stall_seconds = sr_random_pause(&pace->random, pace->seconds);
    }
    double start = sr_now();
    pace->accesses = sr_sampler_take(sampler, &options);
    /* One sample that really was preempted must not stretch every pause. */
    if (options.stall_before == 0)
        pace->seconds += (SR_MIN(sr_now() - start, 2 * pace->seconds) - pace->seconds) / 16;
}

/* Each round is the whole program, with a new unwinder. Its last sample is of the still target. */
static void play_freely(struct sr_scenario_run *run, struct sr_sampler *sampler) {
    struct pace pace = {.random = {1}, .seconds = 1e-4};
    while (!has_seen_enough(run)) {
        run->transcript->count = 0;
        sr_target_thread_restart(run->target_thread);
        sr_sampler_reset(sampler);
        sr_target_thread_release(run->target_thread, pace.seconds);
        for (bool still = false; !still && !has_seen_enough(run);) {
            still = sr_target_thread_finished(run->target_thread) ==
                    sr_timeline_end(&run->subject.timeline);
            take_free_sample(run, sampler, &pace);
        }
    }
}

void sr_scenario_run_play(struct sr_scenario_run *run) {
    struct sr_error error;
    if (!can_copy(&error) || !sr_arena_reserve(&run->arena, &error))
        sr_worker_give_up(&error);
    sr_make_pauses_precise();
    build_timeline(run);
    struct sr_sampler *sampler = sr_sampler_new(run);
    /* Throughout, because TSan may report the unwinder's race from the target thread's side. */
    run->pulse->in_unwinder = true;
    run->target_thread = sr_target_thread_start(&run->arena, &run->subject.timeline);
    if (run->free_samples == 0)
        play_stepped(run, sampler);
    else
        play_freely(run, sampler);
    sr_sampler_free(sampler);
    sr_target_thread_stop(run->target_thread);
    run->pulse->in_unwinder = false;
    if (run->subject.setup->adapter->release != NULL)
        sr_tally_check_leaks(run->tally);
}
