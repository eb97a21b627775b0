#include "cpython/program/marks.h"

/* A thread comes to another stack. */
struct stack_change {
    sr_instant instant;
    uint32_t strand, stack;
};

struct mark_finder {
    const struct sr_truth *truth;
    SR_ARRAY(struct stack_change) changes; /* in order of time */
    size_t next;
    const struct sr_true_frame *last; /* where the last statement ran */
    sr_instant last_instant;
};

static int compare_changes(const void *left, const void *right) {
    const struct stack_change *a = left, *b = right;
    if (a->instant != b->instant)
        return a->instant < b->instant ? -1 : 1;
    return (a->stack > b->stack) - (a->stack < b->stack);
}

static void list_changes(struct mark_finder *finder) {
    for (uint32_t i = 0; i < finder->truth->strands.count; i++) {
        const struct sr_strand *strand = &finder->truth->strands.items[i];
        for (uint32_t j = 0; strand->kind == SR_STRAND_THREAD && j < strand->stacks.count; j++)
            *SR_PUSH(finder->changes) =
                (struct stack_change){strand->stacks.items[j].period.first, i, j};
    }
    if (finder->changes.count > 0)
        qsort(finder->changes.items, finder->changes.count, sizeof *finder->changes.items,
              compare_changes);
}

/* Moves an instant that lies inside an operation to one of its ends. */
static sr_instant leave_operation(const struct sr_strand *strand, sr_instant instant, bool onward) {
    size_t low = 0;
    for (size_t high = strand->operations.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strand->operations.items[middle].last <= instant)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == strand->operations.count || strand->operations.items[low].first >= instant)
        return instant;
    return onward ? strand->operations.items[low].last : strand->operations.items[low].first;
}

/* Where a base starts a statement, the model's thread has no frame. So has the real one, just
 * before C resumes the base, unless the statement follows another with no yield between them. */
static sr_instant find_frameless_instant(const struct mark_finder *finder,
                                         struct stack_change change, sr_instant otherwise) {
    const struct sr_strand *strand = &finder->truth->strands.items[change.strand];
    for (uint32_t i = change.stack; i-- > 0;) {
        const struct sr_true_stack *stack = &strand->stacks.items[i];
        sr_instant instant = leave_operation(strand, stack->period.last, false);
        if (instant < finder->last_instant)
            break;
        if (stack->leaf == SR_NO_INDEX && instant >= stack->period.first)
            return instant;
    }
    return otherwise;
}

static bool runs_statement(const struct mark_finder *finder, const struct sr_true_frame *frame,
                           const struct sr_text *name, int32_t line) {
    const struct sr_truth *truth = finder->truth;
    bool is_last = finder->last != NULL && finder->last->activation == frame->activation &&
                   finder->last->line == frame->line;
    return frame->line == line && frame->code != SR_NO_INDEX && !is_last &&
           sr_slice_equal(sr_truth_text(truth, truth->codes.items[frame->code].name),
                          sr_text_slice(name));
}

/* SR_FOREVER if it never starts. */
static sr_instant find_statement(struct mark_finder *finder, const struct sr_outline *outline,
                                 const struct sr_statement *statement) {
    const struct sr_body *body = &outline->bodies.items[statement->body];
    while (finder->next < finder->changes.count) {
        struct stack_change change = finder->changes.items[finder->next++];
        const struct sr_strand *strand = &finder->truth->strands.items[change.strand];
        uint32_t leaf = strand->stacks.items[change.stack].leaf;
        if (leaf == SR_NO_INDEX ||
            !runs_statement(finder, &finder->truth->frames.items[leaf],
                            &outline->lives.items[body->life].name, statement->line))
            continue;
        sr_instant instant = leave_operation(strand, change.instant, true);
        sr_instant start = outline->functions.items[body->function].code == SR_BASE_CODE
                               ? find_frameless_instant(finder, change, instant)
                               : instant;
        finder->last = &finder->truth->frames.items[leaf];
        finder->last_instant = instant;
        return start;
    }
    return SR_FOREVER;
}

const struct sr_action *sr_find_marks(struct sr_real_run *run) {
    const struct sr_program *program = &run->program;
    struct mark_finder finder = {.truth = &run->recording.timeline.truth};
    bool found = true;
    list_changes(&finder);
    SR_RELEASE(run->marks);
    uint32_t action = 0;
    for (uint32_t i = 0; i < program->outline.statements.count && found; i++) {
        const struct sr_statement *statement = &program->outline.statements.items[i];
        if (statement->action == SR_NO_INDEX) {
            if (i == 0) /* it sets the thread up, and the case starts after that */
                find_statement(&finder, &program->outline, statement);
            continue;
        }
        sr_instant instant = find_statement(&finder, &program->outline, statement);
        for (; action < statement->action; action++)
            if (program->actions.items[action].kind == SR_DO_POKE)
                *SR_PUSH(run->marks) = (struct sr_real_mark){action, SR_NO_INDEX, instant};
        *SR_PUSH(run->marks) = (struct sr_real_mark){action, i, instant};
        found = instant != SR_FOREVER;
    }
    SR_RELEASE(finder.changes);
    return found ? NULL : &program->actions.items[action];
}
