/* Code objects: their making, their thread-local copies and their freeing. */
#ifndef SR_CPYTHON_MODEL_CODE_H
#define SR_CPYTHON_MODEL_CODE_H

#include "cpython/model/state.h"

/* Forgets the last run's. */
void sr_codes_reset(struct sr_model *model);

/* The code in that slot, which is made with the default operands if it does not exist. */
struct sr_model_code *sr_code_need(struct sr_model *model, size_t slot);
/* New code with the default operands. Any that had its name lives on, and is never freed. */
struct sr_model_code *sr_code_need_new(struct sr_model *model, size_t slot);

/* Makes one of the interpreter's own codes, which never start and so are never shown. */
void sr_code_make_hidden(struct sr_model *model, struct sr_model_code *code, const char *name);

/* Makes a method of the standard library. `name` is qualified. */
void sr_code_make_library(struct sr_model *model, struct sr_model_code *code, const char *name,
                          const char *file);

/* The address of the bytecode that the thread with this index runs, or 0 if it has none yet. */
uint64_t sr_code_bytecode(const struct sr_model *model, const struct sr_model_code *code,
                          uint32_t thread_index);
void sr_code_make_copy(struct sr_model *model, struct sr_model_code *code, uint32_t thread_index);

/* Steps. Each returns why it cannot run, or null. */
const char *sr_step_code(struct sr_model *model, const struct sr_step *step);
const char *sr_step_free(struct sr_model *model, const struct sr_step *step);
const char *sr_step_churn(struct sr_model *model, const struct sr_step *step);

#endif
