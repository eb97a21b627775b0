/* Holds the truth to what the program says of itself. docs/internals/recording.md has the forms. */
#ifndef SR_CPYTHON_RECORD_ACCOUNTS_H
#define SR_CPYTHON_RECORD_ACCOUNTS_H

#include "cpython/record/thread_list.h"
#include "cpython/record/trace.h"

/* Gives the timeline the symbol "greenlets", from the first account that has such a table. */
void sr_accounts_add_symbols(struct sr_trace *trace);

/* The thread list and the truth must have been followed up to the account's instant. */
bool sr_account_check(const struct sr_account *account, const struct sr_trace *trace,
                      const struct sr_thread_list *thread_list, struct sr_error *error);

#endif
