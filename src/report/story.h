/* The story of one run, in CPython's words: what the target did, what the unwinder read, which
 * read and store are to blame, and how the answer differs from the truth.
 *
 * It is made from the timeline and the outcome, so it serves for recordings and for a crash in
 * mid-sample. Only the source's `experiment` runs the unwinder. All of its text is printable UTF-8.
 */
#ifndef SR_REPORT_STORY_H
#define SR_REPORT_STORY_H

#include "report/story_parts.h"

/* Fills *story, which borrows nothing from the source. */
void sr_story_tell(struct sr_story *story, const struct sr_story_source *source);
void sr_story_release(struct sr_story *story);

/* Appends each line as printable text, for one of a story's parts. */
void sr_story_copy_lines(struct sr_text *text, struct sr_slice untrusted);

#endif
