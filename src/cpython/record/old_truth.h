/* Corrects the truth in a version 1 recording of a program that uses greenlets.
 *
 * Such a file may keep a thread on the greenlet that it left, until the next one runs bytecode. Its
 * stores are right, so the threads' stacks can be worked out again. */
#ifndef SR_CPYTHON_RECORD_OLD_TRUTH_H
#define SR_CPYTHON_RECORD_OLD_TRUTH_H

#include "cpython/record/recording.h"

/* It changes nothing else, so a stored case still names the same instants and objects. */
void sr_correct_old_truth(struct sr_recording *recording);

#endif
