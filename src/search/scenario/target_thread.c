#include "search/scenario/target_thread.h"

#include <errno.h>
#include <string.h>

#include "run/isolate/worker.h"
#include "search/scenario/handoff.h"
#include "search/scenario/pause.h"
#include "search/scenario/thread.h"

enum order { MOVE, RESTART, RUN_FREELY, QUIT };

enum { ODDS = 4 }; /* each free run draws how many steps in this many have a pause */

struct sr_mutator {
    struct sr_arena *arena;
    const struct sr_timeline *timeline;
    pthread_t thread;
    uint32_t orders; /* given so far; the giver's own */
    struct sr_baton order, argument, given, obeyed;
    struct sr_baton begun, finished;
    struct sr_random random;
};

static void require(bool mapped) {
    struct sr_error error;
    if (mapped)
        return;
    sr_lack(&error, "cannot map the target's memory (%s): free some", strerror(errno));
    sr_worker_give_up(&error);
}

static void play_to(struct sr_mutator *mutator, sr_instant goal) {
    const struct sr_timeline *timeline = mutator->timeline;
    goal = SR_MIN(goal, sr_timeline_end(timeline));
    for (sr_instant now = sr_baton_get(&mutator->finished); now < goal; now++) {
        sr_baton_set(&mutator->begun, now + 1);
        atomic_thread_fence(memory_order_release);
        require(sr_arena_apply(mutator->arena, timeline, &timeline->events.items[now]));
        sr_baton_set(&mutator->finished, now + 1);
    }
}

static void play_opening(struct sr_mutator *mutator) {
    require(sr_arena_clear(mutator->arena, mutator->timeline));
    sr_baton_set(&mutator->begun, 0);
    sr_baton_set(&mutator->finished, 0);
    play_to(mutator, mutator->timeline->start);
}

static void pause_at(struct sr_mutator *mutator, sr_instant instant, double sample_seconds) {
    play_to(mutator, instant);
    sr_pause(sr_random_pause(&mutator->random, sample_seconds));
}

static void run_freely(struct sr_mutator *mutator, double sample_seconds) {
    const struct sr_timeline *timeline = mutator->timeline;
    struct sr_random *random = &mutator->random;
    uint64_t between_steps = 1 + sr_random_below(random, ODDS);
    uint64_t inside_steps = sr_random_below(random, ODDS);
    for (size_t i = 0; i < timeline->step_starts.count; i++) {
        sr_instant start = timeline->step_starts.items[i];
        sr_instant end = i + 1 < timeline->step_starts.count ? timeline->step_starts.items[i + 1]
                                                             : sr_timeline_end(timeline);
        if (start == end)
            continue;
        if (sr_random_below(random, ODDS) < between_steps)
            pause_at(mutator, start, sample_seconds);
        if (sr_random_below(random, ODDS) < inside_steps)
            pause_at(mutator, start + (sr_instant)sr_random_below(random, end - start),
                     sample_seconds);
    }
    play_to(mutator, SR_FOREVER);
}

static void *obey(void *context) {
    struct sr_mutator *mutator = context;
    for (uint32_t number = 1;; number++) {
        sr_baton_await(&mutator->given, number);
        uint32_t argument = sr_baton_get(&mutator->argument);
        switch ((enum order)sr_baton_get(&mutator->order)) {
        case MOVE:
            play_to(mutator, argument);
            break;
        case RESTART:
            play_opening(mutator);
            break;
        case RUN_FREELY:
            run_freely(mutator, argument / 1e9);
            break;
        case QUIT:
            return NULL;
        }
        sr_baton_pass(&mutator->obeyed, number);
    }
}

static void await_last_order(struct sr_mutator *mutator) {
    sr_baton_await(&mutator->obeyed, mutator->orders);
}

static void give(struct sr_mutator *mutator, enum order order, uint32_t argument) {
    await_last_order(mutator);
    sr_baton_set(&mutator->order, order);
    sr_baton_set(&mutator->argument, argument);
    sr_baton_pass(&mutator->given, ++mutator->orders);
}

struct sr_mutator *sr_mutator_start(struct sr_arena *arena, const struct sr_timeline *timeline) {
    struct sr_mutator *mutator = sr_alloc(sizeof *mutator);
    mutator->arena = arena;
    mutator->timeline = timeline;
    sr_arena_prepare(arena, timeline);
    mutator->thread = sr_thread_start("mutator", obey, mutator);
    sr_mutator_restart(mutator);
    return mutator;
}

void sr_mutator_stop(struct sr_mutator *mutator) {
    give(mutator, QUIT, 0);
    pthread_join(mutator->thread, NULL);
    sr_arena_release(mutator->arena);
    free(mutator);
}

void sr_mutator_move(struct sr_mutator *mutator, sr_instant instant) {
    give(mutator, MOVE, instant);
    await_last_order(mutator);
}

void sr_mutator_restart(struct sr_mutator *mutator) {
    give(mutator, RESTART, 0);
    await_last_order(mutator);
}

void sr_mutator_release(struct sr_mutator *mutator, double sample_seconds) {
    give(mutator, RUN_FREELY, (uint32_t)(SR_MIN(sample_seconds, 1.0) * 1e9));
}

sr_instant sr_mutator_finished(const struct sr_mutator *mutator) {
    return sr_baton_get(&mutator->finished);
}

sr_instant sr_mutator_begun(const struct sr_mutator *mutator) {
    atomic_thread_fence(memory_order_seq_cst); /* after the copy that it bounds */
    return sr_baton_get(&mutator->begun);
}

void sr_mutator_finish_in_child(struct sr_mutator *mutator) {
    /* Half an event cannot be finished: nothing says whether an addition has been made. */
    if (sr_mutator_begun(mutator) != sr_mutator_finished(mutator))
        play_opening(mutator);
    play_to(mutator, SR_FOREVER);
}
