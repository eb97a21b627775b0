/* Makes threads take short turns while they are recorded. Valgrind alone would let one run for
 * millions of instructions. Only the thread that holds Valgrind's lock calls these. */
#ifndef SR_CPYTHON_RECORD_VALGRIND_TURNS_H
#define SR_CPYTHON_RECORD_VALGRIND_TURNS_H

#include <pub_tool_basics.h>

enum sr_turn_state { SR_TURN_GONE, SR_TURN_READY, SR_TURN_IN_CALL, SR_TURN_WAITING };

void sr_turns_note(ThreadId thread, enum sr_turn_state state);
/* After a fork, in the child. */
void sr_turns_keep_only(ThreadId thread);
/* Threads race where they start and meet, so call this there: turns are then at their shortest. */
void sr_turns_stir(void);

/* Call the rest only as the thread is about to run the program's code. */
void sr_turns_limit(ThreadId thread);
/* In place of that: it gives way for as long as the thread that ran last has not come to wait. */
void sr_turns_queue(ThreadId thread);
/* It returns to Valgrind before it has run anything. */
void sr_turns_end_now(ThreadId thread);

#endif
