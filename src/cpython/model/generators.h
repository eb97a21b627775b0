/* Generators, on the current thread. Each function is one or more whole operations. */
#ifndef SR_CPYTHON_MODEL_GENERATORS_H
#define SR_CPYTHON_MODEL_GENERATORS_H

#include "cpython/model/state.h"

/* Calls a generator function from the running frame. */
void sr_generator_create(struct sr_model *model, struct sr_model_generator *generator,
                         struct sr_model_code *code);
/* Resumes it, and then whatever it delegates to. */
void sr_generator_resume(struct sr_model *model, struct sr_model_generator *generator,
                         enum sr_resume_via via);

/* These take the generator on top off the chain. */
void sr_generator_yield(struct sr_model *model);
void sr_generator_finish(struct sr_model *model, uint64_t frame_object);

/* throw() links a delegating generator without running it, and unlinks it afterwards. */
void sr_generator_link_for_throw(struct sr_model *model, struct sr_model_generator *generator);
void sr_generator_unlink_after_throw(struct sr_model *model, bool through_method, bool runs_next);

/* Clears and frees a generator that is not on any chain. */
void sr_generator_discard(struct sr_model *model, struct sr_model_generator *generator);

/* These are parts of operations. */

/* Puts what the generator on top is about to await on its value stack. */
void sr_generator_set_awaited(struct sr_model *model, uint64_t object);
/* Frees a generator that has finished. */
void sr_generator_free(struct sr_model *model, struct sr_model_generator *generator);
/* Stores gi_frame_state. */
void sr_generator_set_state(struct sr_model *model, struct sr_model_generator *generator,
                            enum sr_generator_state state);

#endif
