/* What the model did for a case, with each step spelled out: one call for each of its `times`,
 * and the code, generator or event loop that it made on the way. It is enough to write a program
 * from, so nothing else has to know the model's rules. */
#ifndef SR_CPYTHON_MODEL_ACTION_H
#define SR_CPYTHON_MODEL_ACTION_H

#include "engine/case/case.h"
#include "engine/timeline/truth.h"

/* After each kind, what its `subject` and `manner` are. A code or a generator is its slot. */
enum sr_action_kind {
    SR_DO_CALL,    /* the code; an sr_call_via */
    SR_DO_MISCALL, /* the code */
    SR_DO_RETURN,  /* 0, or 1 + the code of a finalizer */
    SR_DO_RAISE,   /* whether an exception would pass to the frame below */
    SR_DO_STEP,    /* how many lines */
    SR_DO_DEFINE,  /* the code; whether the step is its own, and so has its operands */
    SR_DO_FREE,    /* the code */
    SR_DO_KEEP,    /* the code, which lives on when new code takes its name */
    SR_DO_CHURN,   /* how many codes */
    SR_DO_CREATE,  /* the generator's code */
    SR_DO_RESUME,  /* the generator's code; an sr_resume_via */
    SR_DO_YIELD,
    SR_DO_THROW,          /* the generator's code; that of the last one that it delegates to */
    SR_DO_CLOSE,          /* the generator's code */
    SR_DO_DROP_GENERATOR, /* its code */
    SR_DO_START_THREAD,   /* the thread; its interpreter */
    SR_DO_SWITCH_THREAD,  /* the thread */
    SR_DO_END_THREAD,
    SR_DO_END_INTERPRETER, /* the interpreter */
    SR_DO_LOOP,            /* an sr_loop_kind */
    SR_DO_TASK,            /* the first one's number; how many */
    SR_DO_RUN,             /* the task's number; whether it awaits a task that has not finished */
    SR_DO_AWAIT,           /* the code */
    SR_DO_SUSPEND,         /* the first awaited task's number; how many */
    SR_DO_LEAVE_GROUP,     /* the task that has just returned had unfinished ones in its group */
    SR_DO_DROP_TASK,       /* its number */
    SR_DO_GREENLET,        /* its number; whether it is new */
    SR_DO_TRIM,
    SR_DO_ARENA,
    SR_DO_PROCESS,
    SR_DO_POKE, /* the timeline's object, and the one whose address is added; or none */
    SR_DO_STOP, /* the last action of every case */
};

/* An event loop's own function, in place of a slot. */
enum { SR_LOOP_CODE = SR_CODES };

struct sr_action {
    enum sr_action_kind kind;
    uint32_t subject, manner;
    uint32_t step;      /* its position in the case */
    sr_instant instant; /* before its first store */
    /* Who does it. Threads count from 1 and interpreters from 0, in the order that they start. */
    uint32_t thread, interpreter, greenlet;
    uint32_t activation; /* of the running frame, or 0 if there is none */
    uint32_t code;       /* of that frame */
};

struct sr_actions {
    struct sr_action *items;
    size_t count, capacity;
};

/* Appends the name that the model gives the code of a `code` step, the `life`th time from 1. */
void sr_model_code_name(struct sr_text *name, const uint64_t *operands, unsigned life);
/* Appends the path of its file, without the padding. A lone surrogate stands as U+FFFD. */
void sr_model_code_file(struct sr_text *file, const uint64_t *operands);
/* The code point that a `task` step puts in a name, or 0. */
uint32_t sr_model_task_character(const uint64_t *operands);

#endif
