/* Keeps the list of what the model's steps did, from which a case's program is written. */
#ifndef SR_CPYTHON_MODEL_ACTION_LOG_H
#define SR_CPYTHON_MODEL_ACTION_LOG_H

#include "cpython/model/state.h"

/* Lists what the current frame is about to do, if the caller asked for actions. */
void sr_note_action(struct sr_model *model, enum sr_action_kind kind, size_t subject,
                    size_t manner);

#endif
