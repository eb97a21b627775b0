/* The event loop's own frames.
 *
 * With `frames=one` a loop is one frame. With `frames=all` it is like the real one: it has an
 * object of its own, asyncio's rests in _run_once, and that steps each task inside a Handle._run.
 */
#ifndef SR_CPYTHON_MODEL_LOOP_H
#define SR_CPYTHON_MODEL_LOOP_H

#include "cpython/model/async_state.h"

#define SR_LOOP_IS_BUSY "only the event loop itself can step a task, and it is in a call"

/* True too if the thread has no loop yet. */
bool sr_loop_can_run_handle(const struct sr_model *model);
/* Starts a loop unless the thread has one. Returns why it cannot, or null. */
const char *sr_loop_need(struct sr_model *model, bool for_handle);

/* Around a step of a task. They do nothing where the loop has no such frame. */
void sr_loop_enter_handle(struct sr_model *model);
void sr_loop_leave_handle(struct sr_model *model);
/* Returns from run_forever, which is passive and on top. */
void sr_loop_end(struct sr_model *model);

/* A step. Returns why it cannot run, or null. */
const char *sr_step_loop(struct sr_model *model, const struct sr_step *step);

#endif
