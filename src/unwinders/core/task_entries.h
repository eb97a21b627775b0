/* What the table of tasks and greenlets holds. */
#ifndef SR_UNWINDERS_CORE_TASK_ENTRIES_H
#define SR_UNWINDERS_CORE_TASK_ENTRIES_H

#include "unwinders/core/objects.h"
#include "unwinders/core/walk.h"

struct sr_task_table_thread {
    uint64_t address, tid;
    int64_t interpreter;
    bool walked; /* in this attempt, in search of a running task */
    struct sr_chain chain;
};

struct sr_task_table_entry {
    struct sr_task result;
    uint64_t row;    /* of a greenlet */
    uint64_t waiter; /* the future that a task waits for */
    /* The rest is for the reading of its stack. */
    uint64_t coroutine;
    uint64_t root; /* the generator that it starts in: the coroutine, or one that this wraps */
    sr_account account;
    size_t first_link, link_count, first_frame;
    struct sr_task_table_thread *runner;
    bool wanted, readable, finished;
    bool seen_alive; /* being in the table does not show that it has a stack */
};

/* A key, and the position of the entry that has it. */
struct sr_task_table_key {
    uint64_t key;
    size_t entry;
};

typedef SR_VECTOR(struct sr_task_table_key) sr_task_table_index;

/* All zeros is empty. */
struct sr_task_table {
    SR_VECTOR(struct sr_task_table_entry) entries;
    SR_VECTOR(struct sr_task_table_thread) threads;
    sr_addresses members;
    sr_task_table_index by_id, by_waiter;
};

#endif
