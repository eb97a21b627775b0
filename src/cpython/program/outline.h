/* A case's actions as Python statements, sorted into the functions that run them.
 *
 * A *body* is what one frame does from its call to its end. A function with several bodies chooses
 * among them by counting its calls. A thread or a greenlet has a body too, its *base*, for what it
 * does while it has no frame. */
#ifndef SR_CPYTHON_PROGRAM_OUTLINE_H
#define SR_CPYTHON_PROGRAM_OUTLINE_H

#include "cpython/model/action.h"
#include "cpython/record/address_map.h"

/* What the program must have besides its statements. template.txt calls each by a word. */
enum sr_program_need {
    SR_NEEDS_TASKS = 1 << 0,
    SR_NEEDS_GREENLETS = 1 << 1,
    SR_NEEDS_INTERPRETERS = 1 << 2,
    SR_NEEDS_NAMES = 1 << 3,
    SR_NEEDS_RAISES = 1 << 4,
    SR_NEEDS_FINALIZERS = 1 << 5,
    SR_NEEDS_DELEGATES = 1 << 6,
    SR_NEEDS_RUNS = 1 << 7,
    SR_NEEDS_GROUPS = 1 << 8,
    SR_NEEDS_TEXTS = 1 << 9,
    SR_NEEDS_PADDING = 1 << 10,
    SR_NEEDS_HUGE_NUMBERS = 1 << 11,
    SR_NEEDS_COLLECTS = 1 << 12, /* only the collector frees code */
};

struct sr_statement {
    struct sr_text text;
    const char *catches; /* the exceptions to ignore, or null */
    uint32_t body;
    uint32_t next;   /* in its body, or SR_NO_INDEX */
    uint32_t action; /* or SR_NO_INDEX, if it only tidies up */
    int32_t line;    /* once the program is written: the one that its frame shows */
};

struct sr_body {
    uint32_t function;
    uint32_t first, last; /* statements, or SR_NO_INDEX */
    uint32_t life;        /* of its code */
};

/* One code object of a function. */
struct sr_code_life {
    struct sr_text name;
    int32_t first_line; /* or 0 for that of the `def` */
};

enum { SR_BASE_CODE = SR_LOOP_CODE + 1 };

struct sr_function {
    char name[32];
    uint32_t code; /* a slot, SR_LOOP_CODE or SR_BASE_CODE */
    uint32_t interpreter;
    SR_ARRAY(uint32_t) bodies; /* in the order that they start */
};

/* What a slot's functions have in common. */
struct sr_code_use {
    bool is_fresh; /* its code is made as the program runs, since some code is freed */
    bool takes_argument, is_initializer, is_finalizer, is_throw_method;
    uint32_t life;       /* the latest */
    struct sr_text make; /* the arguments of make() after the function, unless it is fresh */
};

/* All zeros is empty. */
struct sr_outline {
    SR_ARRAY(struct sr_statement) statements; /* in the order that they run */
    SR_ARRAY(struct sr_body) bodies;
    SR_ARRAY(struct sr_function) functions;
    SR_ARRAY(struct sr_code_life) lives;
    struct sr_code_use uses[SR_BASE_CODE + 1];
    SR_ARRAY(bool) alive; /* by thread, as the steps end */
    unsigned needs;
    const char *departure; /* the first way in which CPython departs from the model, or null */
};

/* Each gives a position in `functions`. The second adds the function only if it is new. */
uint32_t sr_outline_add_function(struct sr_outline *outline, uint32_t code, uint32_t interpreter);
uint32_t sr_outline_function(struct sr_outline *outline, uint32_t code, uint32_t interpreter);
void sr_outline_release(struct sr_outline *outline);

#endif
