/* The tool's side of the channel. Only the thread that holds Valgrind's lock calls these. */
#ifndef SR_CPYTHON_RECORD_VALGRIND_LOG_H
#define SR_CPYTHON_RECORD_VALGRIND_LOG_H

#include <pub_tool_basics.h>

#include "cpython/record/valgrind/channel.h"

extern struct sr_channel sr_channel;

/* Stops until the recorder has heard. It does nothing in a process that is not being recorded,
 * unless the recorder has asked for a pause. */
void sr_log_send(enum sr_message message);
/* Sends the pause that is due, if any. */
void sr_log_pause_if_due(void);

/* What follows is by this thread. Call it on that thread. */
void sr_log_act_as(ThreadId thread);
/* Valgrind reuses its numbers for threads. */
void sr_log_forget_thread(ThreadId thread);

/* Logs what is now in memory there. */
void sr_log_memory(Addr address, SizeT size);
/* The same for a short range that may not have changed. It stops at the end of the page. */
void sr_log_contents(Addr address, SizeT size);
void sr_log_value(enum sr_log_kind kind, Addr address, ULong value, SizeT size);

/* The places in a thread's row of sr_channel.unlogged. */
enum { SR_UNLOGGED_STRING, SR_UNLOGGED_TID, SR_FIRST_UNLOGGED_RESULT };

/* Instrumented code calls the rest. `ahead` counts the instructions, this one included, that
 * sr_channel.status does not yet have. */

/* After a store. */
void sr_log_store(Addr address, SizeT size, ULong ahead);
/* The same but faster, for one word. */
void sr_log_word(Addr address, ULong ahead);
/* After each element of a repeated string instruction. They are logged together, at the last. */
void sr_log_element(Addr address, SizeT size, ULong remaining);
/* In place of loading a word that may be an anchor, to compare it with `other`. */
ULong sr_log_comparison(Addr address, ULong other);
/* Before any other load of such a word. */
void sr_log_load(Addr address);

#endif
