/* The target of a scenario: a thread that plays a timeline in real memory. One thread gives it
 * orders, and any may ask how far it is. TSan sees no order between it and them, so only it may
 * touch that memory. It never allocates, so a fork cannot catch it holding a lock. */
#ifndef SR_SEARCH_SCENARIO_TARGET_THREAD_H
#define SR_SEARCH_SCENARIO_TARGET_THREAD_H

#include "search/scenario/arena.h"

struct sr_target_thread;

/* The arena and the timeline must outlast it. It stands at the timeline's start. */
struct sr_target_thread *sr_target_thread_start(struct sr_arena *arena,
                                                const struct sr_timeline *timeline);
void sr_target_thread_stop(struct sr_target_thread *target_thread);

/* Both return when it is there. An earlier instant leaves it where it is. */
void sr_target_thread_move(struct sr_target_thread *target_thread, sr_instant instant);
void sr_target_thread_restart(struct sr_target_thread *target_thread);

/* Lets it run to the end, and returns at once. Like a real program it runs in bursts, and between
 * them sleeps at random for about as long as `sample_seconds`. It knows nothing of the schedule. */
void sr_target_thread_release(struct sr_target_thread *target_thread, double sample_seconds);

/* Every event before the first has been applied, and none from the second on has been begun. */
sr_instant sr_target_thread_finished(const struct sr_target_thread *target_thread);
sr_instant sr_target_thread_begun(const struct sr_target_thread *target_thread);

/* In the child of a fork, where its thread is gone: the caller plays the rest of the timeline. */
void sr_target_thread_finish_in_child(struct sr_target_thread *target_thread);

#endif
