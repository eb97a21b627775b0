/* Cuts a long recording down to what a case needs: the stores in and around its samples, and the
 * pages in and around what the unwinder read. */
#ifndef SR_SEARCH_SHRINK_CUT_H
#define SR_SEARCH_SHRINK_CUT_H

#include "run/subject/hit.h"
#include "run/subject/subject.h"

/* The subject's own schedule gives the hit. Saves a cut of its recording as a new file in `folder`,
 * and makes *cut, which is all zeros, the same case on that file. Release it either way.
 *
 * False, with nothing saved, if there is no recording, if it is small or a cut already, if the hit
 * does not recur on a cut, or if the file cannot be written. The case then needs the whole. */
bool sr_cut_recording(struct sr_subject *subject, const struct sr_hit *hit, const char *folder,
                      struct sr_subject *cut);

#endif
