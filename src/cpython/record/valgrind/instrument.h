/* Adds the calls that count a block's instructions and log its stores. */
#ifndef SR_CPYTHON_RECORD_VALGRIND_INSTRUMENT_H
#define SR_CPYTHON_RECORD_VALGRIND_INSTRUMENT_H

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

/* The block must keep every register up to date at each access to memory. */
IRSB *sr_instrument(const IRSB *block);

#endif
