/* The unwinder under test in the embedded scenarios. Like a profiler that holds the GIL, it walks
 * PyFrameObjects. */
#ifndef SR_SEARCH_SCENARIO_EMBEDDED_WALKER_H
#define SR_SEARCH_SCENARIO_EMBEDDED_WALKER_H

#include <Python.h>

#include "engine/oracle/answer.h"

/* Adds `first`, which it borrows, and its callers to the answer's last stack. */
void sr_walk_frame_objects(PyFrameObject *first, struct sr_answer *answer);

/* The UTF-8 of a str, for as long as the str lives. */
struct sr_slice sr_text_of_str(PyObject *str);

#endif
