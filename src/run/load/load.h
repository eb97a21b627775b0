/* From any file that a user may name to a subject. */
#ifndef SR_RUN_LOAD_LOAD_H
#define SR_RUN_LOAD_LOAD_H

#include "run/subject/subject.h"

/* Fills a subject that has its setup, and must be released even after a failure. The file is told
 * by content:
 *   - A `.case`. A step that cannot run is an error. So is text that only looks like a case.
 *   - A recording or a core file, which gets an empty schedule.
 *   - Anything else is a fuzzer's input. It is run in a sandbox for the target that it
 *     names and then for the others, and the first that gives a finding is kept. An
 *     archive or another known format is an error, and so is more than a fuzzer would run.
 * A case for a built-in build that the adapter lacks runs on one that it has. Any other build that
 * it lacks is an error, and so is a file that has changed since a case named it. A case for
 * real CPython needs a Python of its own series, and a program that can be recorded. */
bool sr_subject_load(struct sr_subject *subject, const char *path, struct sr_error *error);

#endif
