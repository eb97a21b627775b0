/* Writes an outline's functions. Private to src/cpython/program. */
#ifndef SR_CPYTHON_PROGRAM_FUNCTIONS_H
#define SR_CPYTHON_PROGRAM_FUNCTIONS_H

#include "cpython/program/outline.h"

/* The statements before which a thread lets the main one run, in order. They move no line. */
struct sr_pauses {
    uint32_t *items;
    size_t count, capacity;
};

/* Appends each `def`, from that line of the program on, and sets the statements' lines. */
void sr_write_functions(struct sr_outline *outline, const struct sr_actions *actions,
                        const struct sr_pauses *pauses, int32_t line, struct sr_text *text);
/* Appends the lines that give the functions their code and their turns. */
void sr_write_function_setup(const struct sr_outline *outline, const struct sr_actions *actions,
                             struct sr_text *text);

#endif
