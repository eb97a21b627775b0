/* The kinds of step that a case has, without their order, their names or their numbers.
 *
 *     call+code.text=latin1+sample.stores
 *
 * A term is OP, for any such step; OP.KEY, for one whose operand is not the default; or
 * OP.KEY=WORD. A case matches if it has a step for each term. */
#ifndef SR_ENGINE_CASE_PATTERN_H
#define SR_ENGINE_CASE_PATTERN_H

#include "base/text.h"
#include "engine/case/case.h"

enum { SR_PATTERN_TERMS = 24 };

struct sr_term {
    uint8_t op;
    uint8_t operand; /* from 1, or 0 for the operation alone */
    uint16_t word;   /* the operand's value plus 1, or 0 for any but the default */
};

/* All zeros is empty, and matches every case. */
struct sr_pattern {
    struct sr_term terms[SR_PATTERN_TERMS];
    size_t count;
};

/* The first terms of the case, which so matches it. */
struct sr_pattern sr_pattern_of(const struct sr_case *test_case);
bool sr_pattern_matches(const struct sr_pattern *pattern, const struct sr_case *test_case);

bool sr_pattern_has(const struct sr_pattern *pattern, enum sr_op op);
/* Whether each term of `part` is one of `whole`. */
bool sr_pattern_includes(const struct sr_pattern *whole, const struct sr_pattern *part);

void sr_pattern_write(struct sr_text *text, const struct sr_pattern *pattern);
/* False at the first term that is *wrong, or one too many. */
bool sr_pattern_parse(struct sr_slice text, struct sr_pattern *pattern, struct sr_slice *wrong);

#endif
