/* A story as text. */
#ifndef SR_REPORT_TERMINAL_H
#define SR_REPORT_TERMINAL_H

#include "report/story_parts.h"

/* Appends the story as plain lines, with ANSI colours if asked. */
void sr_story_write_text(const struct sr_story *story, bool colour, struct sr_text *text);

#endif
