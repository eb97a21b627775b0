/* Reading twice. Each value that the core relies on is a *claim* on the target's memory, charged
 * to an *account*: a thread's stack, a code object, the lists. Verifying reads them all again.
 *
 * If the target moved once, then one of the two readings was wholly before or wholly after the
 * move. So claims that both readings agree on were all true at one instant.
 *
 * A word that is read once, in the *middle* between the readings, belongs with them too: if the
 * move came before it, the second reading is wholly after, and otherwise the first is wholly
 * before. Two kinds are read there. A *loose* claim takes what the middle reading finds. A
 * *recalled* one comes from an earlier attempt, and is read after the loose ones, so that a counter
 * which has not risen vouches for them too. */
#ifndef SR_UNWINDERS_CORE_JOURNAL_H
#define SR_UNWINDERS_CORE_JOURNAL_H

#include <stackrace/unwind.h>
#include <string.h>

#include "unwinders/core/readahead.h"
#include "unwinders/core/watch.h"

/* A little-endian number of up to 8 bytes. */
static inline uint64_t sr_load(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    if (size == sizeof value)
        memcpy(&value, bytes, sizeof value);
    else if (size == sizeof(uint32_t))
        memcpy(&value, bytes, sizeof(uint32_t));
    else
        for (size_t i = 0; i < size; i++)
            value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

typedef uint32_t sr_account;

struct sr_claim {
    uint64_t address;
    uint64_t value; /* up to 8 bytes, or an offset into `blocks` */
    uint32_t size;
    sr_account account;
    uint32_t span;
};

struct sr_loose_claim {
    size_t claim;
    uint32_t middle_span;
};

enum sr_claim_status { SR_HELD, SR_BROKEN, SR_WAIVED };

/* All zeros, with `heap` set, is ready for sr_journal_restart. */
struct sr_journal {
    struct sr_heap *heap;
    struct sr_watch watch;
    sr_account account; /* new claims are charged to it */
    bool exhausted;     /* memory ran out, so nothing can be verified */
    bool any_broken;    /* the second reading found that the target had moved */
    size_t recalled;    /* the first claims, which had no first reading */
    /* For how many more attempts loose claims get a middle reading where that costs time. */
    unsigned restless;
    SR_VECTOR(struct sr_loose_claim) loose;
    SR_VECTOR(uint8_t) statuses;
    SR_VECTOR(struct sr_claim) claims;
    SR_VECTOR(uint8_t) blocks;
    SR_VECTOR(struct sr_span) spans;
    struct sr_buffer second_reading;
};

void sr_journal_restart(struct sr_journal *journal);
void sr_journal_free(struct sr_journal *journal);

/* Opens an account and makes it current. */
sr_account sr_journal_open(struct sr_journal *journal);

static inline void sr_journal_claim(struct sr_journal *journal, uint64_t address, uint64_t value,
                                    size_t size) {
    struct sr_claim *claim = SR_VECTOR_PUSH(journal->heap, journal->claims);
    journal->exhausted |= claim == NULL;
    if (claim != NULL)
        *claim = (struct sr_claim){address, value, (uint32_t)size, journal->account, 0};
}

/* A sample of very many stacks would run out of memory, so once this is true the stacks that are
 * left wait for another attempt. */
static inline bool sr_journal_is_full(const struct sr_journal *journal) {
    return journal->claims.count >= 1 << 17;
}

void sr_journal_claim_block(struct sr_journal *journal, uint64_t address, const void *bytes,
                            size_t size);

/* Makes the attempt's first claims from an earlier attempt's, of at most 8 bytes each. They are
 * checked by the middle reading alone. */
void sr_journal_recall(struct sr_journal *journal, const struct sr_claim *claims, size_t count);
/* Gives the recalled claims a first reading after all. True if they agree, or there are none. */
bool sr_journal_read_recalled(struct sr_journal *journal, struct sr_readahead *ahead);

/* Lets claim number `claim`, of at most 8 bytes, change. It then takes the middle reading's value.
 */
void sr_journal_loosen(struct sr_journal *journal, size_t claim);

/* The account holds whatever the second reading says. For bug switches only. */
void sr_journal_waive(struct sr_journal *journal, sr_account account);

void sr_journal_verify(struct sr_journal *journal, struct sr_readahead *ahead);
/* After sr_journal_verify: whether every claim of the account held. */
bool sr_journal_held(const struct sr_journal *journal, sr_account account);

#endif
