/* Records many small programs, each in a fork of one interpreter that has already started.
 *
 * A program runs as __main__, and opens and closes its window as any other does. With the option
 * `whole`, the window is all of it. The interpreter's own loop lies under it on every stack, as one
 * frame of the file "<string>". */
#ifndef SR_CPYTHON_RECORD_CAPTURE_WARM_H
#define SR_CPYTHON_RECORD_CAPTURE_WARM_H

#include "cpython/record/capture/options.h"
#include "cpython/record/recording.h"

struct sr_warm_python;

/* The options are copied, and what they point to must last. Their `argv` is the interpreter and its
 * own options, and `after` must be 0. The Python text `prelude` runs once, before any fork: give it
 * the slow imports. It must leave no thread running. Until the result is freed, the caller must
 * have no other child processes. Null on failure. */
struct sr_warm_python *sr_warm_python_new(const struct sr_record_options *options,
                                          const char *prelude, struct sr_error *error);
void sr_warm_python_free(struct sr_warm_python *python);

/* As sr_record. `name` is the program's file in its stacks and in sys.argv, and need not exist.
 * After a failure, the next program can still be recorded. */
bool sr_warm_python_record(struct sr_warm_python *python, const char *name, struct sr_slice program,
                           struct sr_recording *recording, struct sr_record_report *report,
                           struct sr_error *error);

#endif
