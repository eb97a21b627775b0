/* The instructions and lines of a modelled function: a prelude that ends in RESUME, and then
 * statements of equal size, each with a call and a yield. */
#ifndef SR_CPYTHON_MODEL_BYTECODE_H
#define SR_CPYTHON_MODEL_BYTECODE_H

#include "cpython/model/state.h"

enum { SR_UNIT_SIZE = 2, SR_STATEMENT_UNITS = 8 };

/* Where in its statement a frame's instruction pointer rests. */
enum sr_position { SR_AT_START, SR_AT_C_CALL, SR_AT_INLINED_CALL, SR_AT_YIELD };

int32_t sr_bytecode_index(const struct sr_model *model, const struct sr_model_code *code,
                          uint32_t statement, enum sr_position position);
/* 0 for an instruction with no line. */
int32_t sr_bytecode_line(const struct sr_model_code *code, int32_t index);

/* Fills code->units * SR_UNIT_SIZE zeroed bytes. */
void sr_bytecode_fill_image(const struct sr_model *model, const struct sr_model_code *code,
                            uint8_t *units);
/* Appends co_linetable. For a variant this is what chooses the lines. */
void sr_bytecode_encode_lines(struct sr_model_code *code, struct sr_text *table);

#endif
