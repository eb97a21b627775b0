/* Reads _PyRuntime: its offset tables and its lists of interpreters and threads. */
#ifndef SR_UNWINDERS_CORE_RUNTIME_H
#define SR_UNWINDERS_CORE_RUNTIME_H

#include "unwinders/core/code_cache.h"

struct sr_interpreter {
    uint64_t address, first_thread;
    int64_t id;
    uint64_t code_generation;
};

enum { SR_CLAIMS_OF_ONE_INTERPRETER = 7 }; /* at most, with the runtime's */

/* All zeros is ready for use. */
struct sr_runtime {
    bool corrected, asyncio_corrected; /* the layout has been through each offset table */
    SR_VECTOR(struct sr_interpreter) interpreters;
    uint64_t next_id;
    bool last_made_seen; /* the interpreter before next_id has been in the list */
    bool whole;          /* the last reading reached the main interpreter */
    sr_account links, generations;
    /* There is one interpreter, and the last reading held and found nothing new. */
    bool steady;
    struct sr_claim claims[SR_CLAIMS_OF_ONE_INTERPRETER]; /* of that reading */
    size_t claim_count;
};

/* From 3.13, corrects the reader's layout by the target's own table. It reads the table once.
 * False if the table is unreadable, is of another series or holds unsafe values. */
bool sr_runtime_correct_layout(struct sr_runtime *runtime, struct sr_reader *reader);

/* The same for the table of the asyncio module, which is at `address` or, with 0, is unknown. */
bool sr_runtime_correct_asyncio(struct sr_runtime *runtime, struct sr_reader *reader,
                                uint64_t address);

/* Makes an attempt's first claims: reads the list, charging its links to the current account, and
 * starts an attempt of the code cache. The cache is emptied if any interpreter may have freed code
 * since the last call. */
void sr_runtime_read(struct sr_runtime *runtime, struct sr_reader *reader,
                     struct sr_code_cache *codes);
/* Call it after the second reading. */
void sr_runtime_end_attempt(struct sr_runtime *runtime, const struct sr_journal *journal);

/* Gets a view of the whole thread state, and may open accounts. Returns false to give up. */
typedef bool sr_thread_visitor(void *context, const struct sr_interpreter *interpreter,
                               struct sr_view *thread, uint64_t tid);

/* Visits each thread that has started, charging the lists to the current account. Returns whether
 * every list was whole. */
bool sr_runtime_visit_threads(const struct sr_runtime *runtime, struct sr_reader *reader,
                              sr_thread_visitor *visit, void *context);

#endif
