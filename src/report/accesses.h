/* One read or one store, in words. Private to src/report. */
#ifndef SR_REPORT_ACCESSES_H
#define SR_REPORT_ACCESSES_H

#include "report/target_view.h"

/* "chunk 1 header, size 16384". The view stands at the moment. `focus` picks one byte of a read
 * that may span several objects, or is 0. */
void sr_say_access(struct sr_target_view *view, struct sr_text *text,
                   const struct sr_moment *moment, uint64_t focus);

/* Whether the copy itself crashed, as when it overflows its buffer. The view stands there. */
bool sr_died_in_copy(struct sr_target_view *view, const struct sr_access *access);

/* A byte of the target, as the view has it now. */
struct sr_place {
    const struct sr_object *object; /* or null */
    enum sr_field field;            /* SR_NO_FIELD if it is in none, or is not mapped */
    uint64_t value;                 /* of the field */
};

struct sr_place sr_place_at(struct sr_target_view *view, uint64_t address);
/* "size 16384", "previous -> frame of f". The place must have a field. */
void sr_say_field(struct sr_target_view *view, struct sr_text *text, struct sr_place place);

/* "chunk 1: size = 32768". Moves the view past the event. `focus` picks one byte of a wide store,
 * or is 0. */
void sr_say_event(struct sr_target_view *view, struct sr_text *text, uint32_t event,
                  uint64_t focus);

#endif
