#include "search/scenario/target_thread.h"

#include <errno.h>
#include <string.h>

#include "run/isolate/worker.h"
#include "search/scenario/handoff.h"
#include "search/scenario/pause.h"
#include "search/scenario/thread.h"

enum order { MOVE, RESTART, RUN_FREELY, QUIT };

enum { ODDS = 4 }; /* each free run draws how many steps in this many have a pause */

struct sr_target_thread {
    struct sr_arena *arena;
    const struct sr_timeline *timeline;
    pthread_t thread;
    uint32_t orders; /* given so far; the giver's own */
    struct sr_handoff order, argument, given, obeyed;
    struct sr_handoff begun, finished;
    struct sr_random random;
};

static void require(bool mapped) {
    struct sr_error error;
    if (mapped)
        return;
    sr_lack(&error, "cannot map the target's memory (%s): free some", strerror(errno));
    sr_worker_give_up(&error);
}

static void play_to(struct sr_target_thread *target_thread, sr_instant goal) {
    const struct sr_timeline *timeline = target_thread->timeline;
    goal = SR_MIN(goal, sr_timeline_end(timeline));
    for (sr_instant now = sr_handoff_get(&target_thread->finished); now < goal; now++) {
        sr_handoff_set(&target_thread->begun, now + 1);
        atomic_thread_fence(memory_order_release);
        require(sr_arena_apply(target_thread->arena, timeline, &timeline->events.items[now]));
        sr_handoff_set(&target_thread->finished, now + 1);
    }
}

static void play_opening(struct sr_target_thread *target_thread) {
    require(sr_arena_clear(target_thread->arena, target_thread->timeline));
    sr_handoff_set(&target_thread->begun, 0);
    sr_handoff_set(&target_thread->finished, 0);
    play_to(target_thread, target_thread->timeline->start);
}

static void pause_at(struct sr_target_thread *target_thread, sr_instant instant,
                     double sample_seconds) {
    play_to(target_thread, instant);
    sr_pause(sr_random_pause(&target_thread->random, sample_seconds));
}

static void run_freely(struct sr_target_thread *target_thread, double sample_seconds) {
    const struct sr_timeline *timeline = target_thread->timeline;
    struct sr_random *random = &target_thread->random;
    uint64_t between_steps = 1 + sr_random_below(random, ODDS);
    uint64_t inside_steps = sr_random_below(random, ODDS);
    for (size_t i = 0; i < timeline->step_starts.count; i++) {
        sr_instant start = timeline->step_starts.items[i];
        sr_instant end = i + 1 < timeline->step_starts.count ? timeline->step_starts.items[i + 1]
                                                             : sr_timeline_end(timeline);
        if (start == end)
            continue;
        if (sr_random_below(random, ODDS) < between_steps)
            pause_at(target_thread, start, sample_seconds);
        if (sr_random_below(random, ODDS) < inside_steps)
            pause_at(target_thread, start + (sr_instant)sr_random_below(random, end - start),
                     sample_seconds);
    }
    play_to(target_thread, SR_FOREVER);
}

static void *obey(void *context) {
    struct sr_target_thread *target_thread = context;
    for (uint32_t number = 1;; number++) {
        sr_handoff_await(&target_thread->given, number);
        uint32_t argument = sr_handoff_get(&target_thread->argument);
        switch ((enum order)sr_handoff_get(&target_thread->order)) {
        case MOVE:
            play_to(target_thread, argument);
            break;
        case RESTART:
            play_opening(target_thread);
            break;
        case RUN_FREELY:
            run_freely(target_thread, argument / 1e9);
            break;
        case QUIT:
            return NULL;
        }
        sr_handoff_pass(&target_thread->obeyed, number);
    }
}

static void await_last_order(struct sr_target_thread *target_thread) {
    sr_handoff_await(&target_thread->obeyed, target_thread->orders);
}

static void give(struct sr_target_thread *target_thread, enum order order, uint32_t argument) {
    await_last_order(target_thread);
    sr_handoff_set(&target_thread->order, order);
    sr_handoff_set(&target_thread->argument, argument);
    sr_handoff_pass(&target_thread->given, ++target_thread->orders);
}

struct sr_target_thread *sr_target_thread_start(struct sr_arena *arena,
                                                const struct sr_timeline *timeline) {
    struct sr_target_thread *target_thread = sr_alloc(sizeof *target_thread);
    target_thread->arena = arena;
    target_thread->timeline = timeline;
    sr_arena_prepare(arena, timeline);
    target_thread->thread = sr_thread_start("target", obey, target_thread);
    sr_target_thread_restart(target_thread);
    return target_thread;
}

void sr_target_thread_stop(struct sr_target_thread *target_thread) {
    give(target_thread, QUIT, 0);
    pthread_join(target_thread->thread, NULL);
    sr_arena_release(target_thread->arena);
    free(target_thread);
}

void sr_target_thread_move(struct sr_target_thread *target_thread, sr_instant instant) {
    give(target_thread, MOVE, instant);
    await_last_order(target_thread);
}

void sr_target_thread_restart(struct sr_target_thread *target_thread) {
    give(target_thread, RESTART, 0);
    await_last_order(target_thread);
}

void sr_target_thread_release(struct sr_target_thread *target_thread, double sample_seconds) {
    give(target_thread, RUN_FREELY, (uint32_t)(SR_MIN(sample_seconds, 1.0) * 1e9));
}

sr_instant sr_target_thread_finished(const struct sr_target_thread *target_thread) {
    return sr_handoff_get(&target_thread->finished);
}

sr_instant sr_target_thread_begun(const struct sr_target_thread *target_thread) {
    atomic_thread_fence(memory_order_seq_cst); /* after the copy that it bounds */
    return sr_handoff_get(&target_thread->begun);
}

void sr_target_thread_finish_in_child(struct sr_target_thread *target_thread) {
    /* Half an event cannot be finished: nothing says whether an addition has been made. */
    if (sr_target_thread_begun(target_thread) != sr_target_thread_finished(target_thread))
        play_opening(target_thread);
    play_to(target_thread, SR_FOREVER);
}
