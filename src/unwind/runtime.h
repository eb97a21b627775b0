/* Reads _PyRuntime: its offset table and its list of interpreters. */
#ifndef SR_UNWIND_RUNTIME_H
#define SR_UNWIND_RUNTIME_H

#include "unwind/code_cache.h"

struct sr_interpreter {
    uint64_t address, first_thread;
    int64_t id;
    uint64_t code_generation;
};

/* All zeros is ready for use. */
struct sr_runtime {
    bool corrected; /* the layout has been through the offset table */
    SR_VECTOR(struct sr_interpreter) interpreters;
    uint64_t next_id;
    bool whole; /* the last reading reached the main interpreter */
};

/* From 3.13, corrects the reader's layout by the target's own table. It reads the table once.
 * False if the table is unreadable, is of another series or holds unsafe values. */
bool sr_runtime_correct_layout(struct sr_runtime *runtime, struct sr_reader *reader);

/* Reads the list anew, charging its links to the current account, and starts an attempt of the
 * code cache. The cache is emptied if any interpreter may have freed code since the last call. */
void sr_runtime_read(struct sr_runtime *runtime, struct sr_reader *reader,
                     struct sr_code_cache *codes);

#endif
