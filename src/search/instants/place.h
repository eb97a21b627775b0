/* Where a program is at an instant, in its own words. */
#ifndef SR_SEARCH_INSTANTS_PLACE_H
#define SR_SEARCH_INSTANTS_PLACE_H

#include "engine/timeline/timeline.h"

/* All zeros is no place. Long names are cut. They may hold any bytes but zero. */
struct sr_program_place {
    uint64_t thread;               /* its native id, or 0 */
    char function[256], file[512]; /* of its innermost Python frame; empty if it has none */
    int32_t line;
};

/* At the window's start. It is of `strand` if that is a thread, and otherwise of the thread that
 * made the last store by the window's end. */
struct sr_program_place sr_program_place_at(const struct sr_timeline *timeline, uint32_t strand,
                                            struct sr_period window);
/* Appends "thread 4242, in f at app.py:12". */
void sr_program_place_describe(const struct sr_program_place *place, struct sr_text *text);

#endif
