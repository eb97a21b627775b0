/* Follows the lists of interpreters and thread states, and writes each thread's strand. */
#ifndef SR_CPYTHON_RECORD_THREAD_LIST_H
#define SR_CPYTHON_RECORD_THREAD_LIST_H

#include "cpython/record/chain.h"

/* A thread state, from when it is listed until it is unlisted. */
struct sr_member {
    struct sr_followed_chain chain;
    uint64_t interpreter; /* its address */
    uint32_t strand;      /* SR_NO_INDEX while it has no native id */
    uint32_t unproven;    /* the leaf of an SR_CHAIN_STARTING that is not yet in the strand */
    bool has_unproven;
    bool busy; /* its strand is in an operation */
    bool touched, listed;
};

/* Set the first member, and zero the rest. */
struct sr_thread_list {
    struct sr_object_index *object_index;
    SR_ARRAY(struct sr_member) members; /* a watcher is a position here */
    SR_ARRAY(uint32_t) present;         /* the members that are still followed */
    SR_ARRAY(uint64_t) interpreters;
    struct sr_address_map watches;
    bool looked;      /* the latest event may have changed a member */
    bool editing;     /* its lists are in an operation */
    bool hiding;      /* which hides members that have not ended */
    unsigned editors; /* the kinds of list that are in one, the tasks' among them */
};

/* Call it at the start with a null event, and then after each event has been applied. */
void sr_thread_list_follow(struct sr_thread_list *thread_list, const struct sr_event *event);

/* Writes the truth's list operations, which must not overlap. After the latest event one kind of
 * list has `changed`, or is still `editing`. *was_editing is that kind's own, and starts false. */
void sr_thread_list_note_edit(struct sr_thread_list *thread_list, bool *was_editing, bool editing,
                              bool changed);

/* Operations that are under way stay open. */
void sr_thread_list_release(struct sr_thread_list *thread_list);

#endif
