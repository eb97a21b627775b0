/* The interpreter's own account of itself, which the walker is judged against. It comes from the
 * attributes that Python code sees. All of it needs the GIL. */
#ifndef SR_SEARCH_SCENARIO_EMBEDDED_ACCOUNT_H
#define SR_SEARCH_SCENARIO_EMBEDDED_ACCOUNT_H

#include <Python.h>

#include "engine/timeline/truth.h"

/* Replaces *truth with one strand that has this frame's stack at instant 0. It runs no bytecode,
 * so the GIL cannot pass to another thread meanwhile. */
void sr_account_of_stack(PyObject *frame, uint64_t id, struct sr_truth *truth);

/* Collects garbage, and returns how many frame objects outlive their frames all the same. It takes
 * them off the collector's lists, through which LeakSanitizer would find them reachable. */
size_t sr_account_of_lingering_frames(void);

#endif
