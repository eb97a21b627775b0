#include "run/identity/cause.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

void sr_cause_set_function(struct sr_cause *cause, const char *name) {
    (void)snprintf(cause->function, sizeof cause->function, "%s", name);
    for (char *at = cause->function; *at != '\0'; at++)
        if (at[0] == ':' && at[1] == ':' && at[2] != '\0' && at[2] != ':')
            at++;
        else if (!isalnum((unsigned char)*at))
            *at = '_';
}

/* What a case needs of the target's movement. */
enum timing { STILL, EARLIER_SAMPLE, MID_OPERATION, RACE, FAULT };

static enum timing timing_of(const struct sr_pattern *steps) {
    struct sr_pattern inside = {{{SR_OP_SAMPLE, 1 + SR_SAMPLE_STORES, 0}}, 1};
    if (sr_pattern_has(steps, SR_OP_FAIL) || sr_pattern_has(steps, SR_OP_CUT) ||
        sr_pattern_has(steps, SR_OP_KILL))
        return FAULT;
    if (sr_pattern_has(steps, SR_OP_ADVANCE))
        return RACE;
    if (sr_pattern_includes(steps, &inside))
        return MID_OPERATION;
    return sr_pattern_has(steps, SR_OP_SAMPLE) ? EARLIER_SAMPLE : STILL;
}

/* The words for what else it needs. */
struct demands {
    const char *words[SR_PATTERN_TERMS];
    size_t count;
};

static void add_demands(struct demands *demands, const struct sr_pattern *steps, bool operands) {
    for (size_t i = 0; i < steps->count; i++) {
        struct sr_term term = steps->terms[i];
        const struct sr_op_info *op = &sr_ops[term.op];
        bool is_plain = term.op == SR_OP_CALL || term.op == SR_OP_RETURN || term.op == SR_OP_STEP;
        if (op->role != SR_ROLE_SCHEDULE && (term.operand != 0) == operands &&
            (operands || !is_plain))
            demands->words[demands->count++] =
                operands ? op->operands[term.operand - 1].key : op->name;
    }
}

/* Beside another operand, a count mostly just warms a call up. */
static void drop_counts(struct demands *demands) {
    size_t kept = 0;
    for (size_t i = 0; i < demands->count; i++)
        if (strcmp(demands->words[i], "times") != 0)
            demands->words[kept++] = demands->words[i];
    if (kept > 0)
        demands->count = kept;
}

/* On a still target, an operand that survived shrinking is the value that is misread. Otherwise it
 * mostly just puts one object where another was, and so do calls and returns. */
static struct demands demands_of(const struct sr_pattern *steps) {
    struct demands demands = {0};
    if (timing_of(steps) == STILL)
        add_demands(&demands, steps, true);
    drop_counts(&demands);
    if (demands.count == 0)
        add_demands(&demands, steps, false);
    return demands;
}

static bool share_a_demand(const struct demands *a, const struct demands *b) {
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            if (strcmp(a->words[i], b->words[j]) == 0)
                return true;
    return false;
}

static bool are_known_and_equal(const char *a, const char *b) {
    return a[0] != '\0' && strcmp(a, b) == 0;
}

static bool is_same_wrong_answer(const struct sr_cause *a, const struct sr_cause *b) {
    enum timing timing = timing_of(&a->steps);
    struct demands ours = demands_of(&a->steps), theirs = demands_of(&b->steps);
    bool shared = share_a_demand(&ours, &theirs);
    if (timing != timing_of(&b->steps))
        return false;
    /* To decline is another mistake than to answer wrongly, but a stale cache can do either. */
    if ((a->identity.verdict == SR_LOST) != (b->identity.verdict == SR_LOST))
        return timing == EARLIER_SAMPLE && shared;
    if (shared ||
        (are_known_and_equal(a->function, b->function) && strcmp(a->field, b->field) == 0))
        return true;
    /* A race that plain calls can give is open to every other step too. */
    if (timing == RACE)
        return ours.count == 0 || theirs.count == 0;
    return ours.count + theirs.count == 0 &&
           (timing != STILL || sr_identity_equal(&a->identity, &b->identity));
}

static bool has_only_greenlets(const struct sr_pattern *steps) {
    return (sr_pattern_has(steps, SR_OP_GREENLET) || sr_pattern_has(steps, SR_OP_GREENLETS)) &&
           !sr_pattern_has(steps, SR_OP_TASK) && !sr_pattern_has(steps, SR_OP_RUN);
}

static bool has_tasks(const struct sr_pattern *steps) {
    return sr_pattern_has(steps, SR_OP_TASK) || sr_pattern_has(steps, SR_OP_RUN);
}

/* Its frames tell a crash. A hang has only the read that it repeats. */
static bool is_same_failure(const struct sr_cause *a, const struct sr_cause *b) {
    bool same_function = are_known_and_equal(a->function, b->function);
    bool same_field = are_known_and_equal(a->field, b->field);
    bool same_identity = sr_identity_equal(&a->identity, &b->identity);
    if ((has_only_greenlets(&a->steps) && has_tasks(&b->steps)) ||
        (has_only_greenlets(&b->steps) && has_tasks(&a->steps)))
        return false;
    if (a->identity.verdict == SR_CRASH)
        return same_identity || sr_identity_same_stray_access(&a->identity, &b->identity) ||
               (same_function && same_field);
    if (a->field[0] != '\0' && b->field[0] != '\0')
        return same_field;
    return same_function || (same_identity && strcmp(a->function, b->function) == 0);
}

bool sr_cause_same(const struct sr_cause *a, const struct sr_cause *b) {
    if (sr_is_wrong_answer(a->identity.verdict) && sr_is_wrong_answer(b->identity.verdict))
        return is_same_wrong_answer(a, b);
    return a->identity.verdict == b->identity.verdict && is_same_failure(a, b);
}
