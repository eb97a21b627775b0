/* Walks the schedules of one racing sample, depth first. Private to sr_explore.
 *
 * A node is a schedule, and its children add one later advance. The reads of a node's run say
 * which children differ, so the caller runs each node before it asks for the next:
 *   - An advance goes before a word only if it changes that word. Otherwise it could wait for the
 *     next word. The sample's last word takes every advance, as those widen the window.
 *   - An advance, or a start, goes one event further only if that event changes a byte that the
 *     run read afterwards, or reaches a truth change.
 *
 * By use, only the words that the unwinder looked at count. It may look at a word long after it
 * read it, and because of a later advance. So a word is charged to the node at whose instant it was
 * read, whichever descendant looked at it, and that node gains a place for an advance.
 *
 * A walk holds no pointers, so it can lie in shared memory and outlive a child that crashes. */
#ifndef SR_SEARCH_EXPLORE_SCHEDULE_TREE_H
#define SR_SEARCH_EXPLORE_SCHEDULE_TREE_H

#include "engine/runner/runner.h"
#include "search/explore/stage.h"

/* Of one run. A schedule with more is not extended, and the exploration is then incomplete. */
enum { SR_TREE_READS = 1 << 18 };

/* What all the walks of an exploration have in common. */
struct sr_tree {
    const struct sr_timeline *timeline;
    const struct sr_schedule *own; /* the case's schedule, whose samples warm the caches */
    const bool *truth_changes, *idle_stores;
    uint32_t span; /* or 0 */
    bool tears, by_use;
    bool whole_steps; /* an advance goes on to the end of a program step */
};

struct sr_tree_read {
    uint64_t address;
    uint32_t length, copied;
    uint32_t last_word; /* the newest of the node's `words` in this read, or SR_NO_INDEX */
};

struct sr_tree_word {
    uint32_t read, byte; /* an index among all the node's `reads` */
    uint32_t earlier;    /* the word before it in the same read's list */
};

struct sr_tree_node {
    uint32_t read, byte; /* where its own cue acts: an index among the racing sample's reads */
    uint32_t word;       /* the parent's word that gave that place, or SR_NO_INDEX */
    sr_instant instant;
    sr_instant tears_from;  /* an advance to before this could as well come before the whole read */
    bool abandoned;         /* its reads are too many to follow */
    bool wrote;             /* the unwinder did, so no store is known to be idle */
    uint32_t warming_reads; /* the first of `reads`: those of a sample that moves with the start */
    uint32_t read_count, word_count;
    struct sr_tree_read reads[SR_TREE_READS];
    struct sr_tree_word words[SR_TREE_READS];
};

/* Set `stage`, and zero the rest. */
struct sr_tree_walk {
    struct sr_period starts;
    bool warm;
    sr_instant warm_at; /* for a warming sample in place of the usual ones; or SR_FOREVER */
    struct sr_explore_stage stage;
    bool begun, overflowed;
    sr_instant horizon;
    uint32_t racing_sample, first_noted_sample; /* from 1 */
    uint32_t depth;
    struct sr_tree_node path[]; /* one more than the stage's depth */
};

void sr_tree_begin(struct sr_tree_walk *walk, struct sr_period starts, bool warm,
                   sr_instant warm_at);
/* Moves to the next node. False after the last. */
bool sr_tree_next(const struct sr_tree *tree, struct sr_tree_walk *walk);
/* Whether the node is one of the stage's schedules, and not only on the way to them. */
bool sr_tree_at_leaf(const struct sr_tree_walk *walk);
/* The `bytes` of the node's cue. */
uint32_t sr_tree_cue_bytes(const struct sr_tree_node *node);
/* Replaces *schedule with the node's. */
void sr_tree_schedule(const struct sr_tree *tree, struct sr_tree_walk *walk,
                      struct sr_schedule *schedule);

/* For each access of the node's run. Returns its index among the node's reads, or SR_NO_INDEX if
 * it does not depend on the schedule. */
uint32_t sr_tree_note_access(struct sr_tree_walk *walk, const struct sr_access *access);
bool sr_tree_goes_by_use(const struct sr_tree *tree, const struct sr_tree_walk *walk);
/* By use: the run looked at the word at this byte of that read. */
void sr_tree_note_word(struct sr_tree_walk *walk, uint32_t read, uint32_t byte);
/* The node's run was a hang, so its reads mean nothing and it gets no children. */
void sr_tree_abandon_node(struct sr_tree_walk *walk);

#endif
