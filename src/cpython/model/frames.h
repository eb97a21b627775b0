/* The parts that calls and generators share: frames, the chain and its truth. They act on the
 * current thread, inside an operation that the caller has begun. */
#ifndef SR_CPYTHON_MODEL_FRAMES_H
#define SR_CPYTHON_MODEL_FRAMES_H

#include "cpython/model/bytecode.h"

/* Pushes a frame on the data stack and fills it. It is not linked. */
struct sr_model_frame sr_frame_push(struct sr_model *model, struct sr_model_code *code);
/* The same, in room that the data stack has given. */
struct sr_model_frame sr_frame_build(struct sr_model *model, struct sr_model_code *code,
                                     uint64_t address);
/* Writes all of a frame's fields at `address`, as _PyFrame_Copy does. */
void sr_frame_copy_to(struct sr_model *model, const struct sr_model_frame *frame, uint64_t address,
                      uint64_t previous);
/* From 3.14, nulls the function and the executable. */
void sr_frame_clear(struct sr_model *model, const struct sr_model_frame *frame);
void sr_frame_pop(struct sr_model *model, const struct sr_model_frame *frame);
/* The same, for a caller that pops the data stack itself. */
void sr_frame_end(struct sr_model *model, const struct sr_model_frame *frame);

/* Makes the PyFrameObject of a live frame. */
struct sr_block sr_frame_make_object(struct sr_model *model, const struct sr_model_frame *frame);

/* A reference as a frame holds it: from 3.14 it may be tagged. */
uint64_t sr_frame_reference(const struct sr_model *model, uint64_t object, bool immortal);

/* Adds a level above the top one, and its frame to the true stack. It makes no store. */
void sr_level_push(struct sr_model *model, enum sr_level_kind kind,
                   const struct sr_model_frame *frame, struct sr_model_generator *generator);
struct sr_level sr_level_pop(struct sr_model *model);
/* Whether the top level is running Python. */
bool sr_level_is_running(const struct sr_model *model);

/* Stores the top level's frame as the thread's current one. */
void sr_chain_publish(struct sr_model *model);
/* Stores the `previous` of the top level's frame. */
void sr_chain_link(struct sr_model *model);
/* 3.15: if the anchor is on `frame`, moves it to `caller`. */
void sr_chain_move_anchor(struct sr_model *model, uint64_t frame, uint64_t caller);

/* Move the top level's instruction pointer. They do nothing unless it is running. */
void sr_frame_go_to_index(struct sr_model *model, int32_t index);
void sr_frame_go_to(struct sr_model *model, enum sr_position position);
/* Runs the top level's RESUME, and goes on to the start of its statement. */
void sr_frame_resume(struct sr_model *model);

#endif
