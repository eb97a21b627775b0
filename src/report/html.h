/* Stories as one page. It has no script and loads nothing, and its policy forbids both. */
#ifndef SR_REPORT_HTML_H
#define SR_REPORT_HTML_H

#include "report/story_parts.h"

/* Appends one self-contained page, with no script, that holds all the stories. `remarks` are
 * printable lines to stand above them. */
void sr_stories_write_html(const struct sr_story *stories, size_t count,
                           const struct sr_text *remarks, struct sr_text *page);

#endif
