/* How each series of CPython behaves, where its layout's fields do not say. Code asks for a trait,
 * and never compares versions. The values are in traits.c. */
#ifndef SR_LAYOUT_TRAITS_H
#define SR_LAYOUT_TRAITS_H

#include <stdbool.h>
#include <stdint.h>

/* The numbering of gi_frame_state. */
enum sr_generator_states {
    SR_STATES_ONE_SUSPENDED, /* 0 is executing, and a plain yield has the state of an await */
    SR_STATES_TWO_SUSPENDED, /* 0 is executing, and each of those has its own */
    SR_STATES_FROM_ZERO,     /* 0 is created, and none is negative */
};

/* Where an instance keeps the values of its attributes, until it has a dict. */
enum sr_attributes {
    SR_ATTRIBUTES_OWN_POINTER,    /* a word before the header points to them */
    SR_ATTRIBUTES_TAGGED_POINTER, /* the dict's word points one byte short of them */
    SR_ATTRIBUTES_INLINE,         /* after the header and a word of counts */
};

/* The order in which a thread goes back to its previous chunk: the compiler's choice. */
enum sr_pop_order {
    SR_POP_USUAL,      /* the chunk and the top together, then the limit */
    SR_POP_LIMIT_LATE, /* the same, but the limit only after the current frame */
    SR_POP_CHUNK_TOP_LIMIT,
    SR_POP_CHUNK_LIMIT_TOP,
};

struct sr_traits {
    bool known;

    /* These decide which fields a layout has. Elsewhere, ask sr_layout_has. */
    bool cframes, debug_offsets, code_versions, code_generations, thread_local_bytecode;
    bool base_frames, anchors, task_lists, generator_holds_code;

    bool code_watchers; /* a profiler can ask to be told when code is freed */

    /* Frames */
    bool stack_refs;               /* references are tagged, and the stack's top is a pointer */
    bool frame_holds_only_code;    /* f_code, and not f_executable */
    bool instruction_is_last_done; /* prev_instr, and not instr_ptr */
    uint8_t caches_after_call;     /* which that pointer has passed while the callee runs */
    bool frame_init_sets_previous;
    bool clears_dead_frames;
    bool may_publish_unlinked;   /* the current frame may hold its last occupant's `previous` */
    bool publishes_before_link;  /* and always does, in a generic call or an inlined resume */
    bool publishes_limit_first;  /* of a new chunk: the compiler's choice */
    bool publishes_empty_cframe; /* before it writes anything there */
    uint8_t entry_owners;        /* how many values of `owner` mark an entry frame; may be 0 */
    bool entry_has_trampoline;   /* an entry frame holds a code object, and not None */
    bool init_shim;              /* there is a code object for the frame below __init__ */
    bool inlines_constructors;   /* and warm calls use it */
    bool constructor_moves_top_once;

    /* Generators */
    enum sr_generator_states generator_states;
    enum sr_pop_order pop_after_create; /* every other pop is usual */
    bool generator_state_is_lock; /* set to executing before all else, and back after all else */
    bool inlines_generators;      /* or else every resume comes from C */
    bool inlines_generator_loops;
    bool resume_links_first; /* before it sets the state */
    bool yield_unlinks_first;
    bool return_completes_first;  /* the state is "completed" before it is "cleared" */
    bool throw_links_for_methods; /* and not only on the way to another generator */
    bool close_clears_unstarted;  /* and does not run it */
    bool close_clears_suspended;
    bool saves_sent_value_from_c; /* a resume stores the depth that includes the value */
    bool saves_sent_value_inline;
    uint8_t awaited_from_top; /* the awaited object's place in the value stack; 1 is the top */

    /* Threads and interpreters */
    bool publishes_thread_first; /* before it fills the state in */
    bool thread_status_bits;     /* more of them than "initialized" */
    bool interpreter_id_first;   /* this and the next are the compiler's choice */
    bool interpreter_next_first;

    /* Objects and asyncio */
    enum sr_attributes attributes;
    bool string_ready_bit;
    bool tagged_ints;    /* the count of digits shares its word with the sign */
    bool set_mask_first; /* a resize stores the mask before the table */
    bool eager_tasks;    /* with which _all_tasks became _scheduled_tasks */
    bool numbered_tasks; /* a task that was given no name holds only its number */
    bool ships_tachyon;
};

/* `version` is a PY_VERSION_HEX. A series with no row gets the nearest row, so that its layout can
 * be made and checked. Run nothing on such a series. */
const struct sr_traits *sr_traits_of(uint32_t version, bool free_threaded);
bool sr_traits_are_known(uint32_t version, bool free_threaded);
/* Older than every row. */
bool sr_version_is_too_old(uint32_t version);

#endif
