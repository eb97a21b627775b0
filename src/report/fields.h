/* What a story knows about each field. Private to src/report. */
#ifndef SR_REPORT_FIELDS_H
#define SR_REPORT_FIELDS_H

#include "layout/layout.h"

enum sr_field_mention {
    SR_MENTION_ALONE,  /* only when a read takes nothing else */
    SR_MENTION_IF_SET, /* in any read that finds it non-zero */
    SR_MENTION_ALWAYS,
};

enum { SR_MAX_WEIGHT = 6 };

struct sr_field_notes {
    const char *word; /* its name in CPython's source */
    unsigned weight;  /* how badly an outdated value misleads an unwinder, up to SR_MAX_WEIGHT */
    enum sr_field_mention mention;
    bool number; /* not a pointer */
};

/* Any field has an answer: those with no entry get their layout name and a weight of 0. */
struct sr_field_notes sr_field_notes(const struct sr_layout *layout, enum sr_field field);

/* Where the text of a string or the entries of a line table begin. UINT64_MAX for other kinds. */
uint64_t sr_contents_offset(const struct sr_layout *layout, enum sr_kind kind);

/* The head of a list of tasks lies inside its thread state or its interpreter, and is no field. */
bool sr_is_in_list_head(const struct sr_layout *layout, enum sr_kind kind, uint64_t offset);

#endif
