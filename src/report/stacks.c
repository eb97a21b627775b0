#include "report/stacks.h"

#include <inttypes.h>

enum {
    EDGE_ROWS = 3,      /* shown at each end of a long run of rows */
    HISTORY_STACKS = 6, /* more than this and only the ends are listed */
    HISTORY_FRAMES = 5,
};

struct line {
    struct sr_slice name, file;
    int32_t number;
    bool native;
    bool loop; /* where a stack splits between the event loop and its task */
};

struct column {
    SR_ARRAY(struct line) lines; /* leaf first */
};

/* Either line may be null. */
struct pair {
    const struct line *truth, *reported;
    bool differs;
};

struct pairs {
    SR_ARRAY(struct pair) list;
};

static void gather_truth(struct column *column, const struct sr_truth *truth, uint32_t leaf,
                         const struct sr_dialect *dialect) {
    uint32_t omits = dialect->omits;
    for (uint32_t i = leaf; i != SR_NO_INDEX; i = truth->frames.items[i].caller) {
        const struct sr_true_frame *frame = &truth->frames.items[i];
        if (frame->code != SR_NO_INDEX) {
            const struct sr_true_code *code = &truth->codes.items[frame->code];
            struct sr_true_text name = omits & SR_OMITS_QUALIFIERS ? code->name : code->qualname;
            *SR_PUSH(column->lines) =
                (struct line){sr_truth_text(truth, name), sr_truth_text(truth, code->file),
                              omits & SR_OMITS_LINES ? 0 : frame->line, false,
                              code->loop && (dialect->shows & SR_SHOWS_LOOPS)};
        } else if (!(omits & SR_OMITS_NATIVE)) {
            *SR_PUSH(column->lines) = (struct line){.native = true};
        }
    }
}

static void gather_answer(struct column *column, const struct sr_answer *answer,
                          const struct sr_answer_stack *stack, const struct sr_dialect *dialect) {
    uint32_t omits = dialect->omits;
    for (uint32_t i = 0; i < stack->frame_count && !stack->declined; i++) {
        const struct sr_answer_frame *frame = &answer->frames[stack->first_frame + i];
        if (!frame->native)
            *SR_PUSH(column->lines) = (struct line){
                sr_answer_slice(answer, frame->name), sr_answer_slice(answer, frame->file),
                omits & SR_OMITS_LINES ? 0 : frame->line, false,
                frame->loop && (dialect->shows & SR_SHOWS_LOOPS)};
        else if (!(omits & SR_OMITS_NATIVE))
            *SR_PUSH(column->lines) = (struct line){.native = true};
    }
}

static bool same_line(const struct line *a, const struct line *b) {
    if (a == NULL || b == NULL || a->native || b->native)
        return a != NULL && b != NULL && a->native == b->native;
    return a->number == b->number && a->loop == b->loop && sr_slice_equal(a->name, b->name) &&
           sr_slice_equal(a->file, b->file);
}

static const struct line *line_at(const struct column *column, size_t i, size_t end) {
    return i < end ? &column->lines.items[i] : NULL;
}

/* Lines up what the two share at the leaf and at the root. The difference lies between. */
static void align(struct pairs *pairs, const struct column *truth, const struct column *reported) {
    size_t true_end = truth->lines.count;
    size_t reported_end = reported->lines.count;
    size_t shared_leaf = 0;
    while (same_line(line_at(truth, shared_leaf, true_end),
                     line_at(reported, shared_leaf, reported_end)))
        shared_leaf++;
    while (SR_MIN(true_end, reported_end) > shared_leaf &&
           same_line(&truth->lines.items[true_end - 1], &reported->lines.items[reported_end - 1])) {
        true_end--;
        reported_end--;
    }
    for (size_t i = 0; i < SR_MAX(true_end, reported_end); i++) {
        struct pair pair = {line_at(truth, i, true_end), line_at(reported, i, reported_end), false};
        pair.differs = !same_line(pair.truth, pair.reported);
        *SR_PUSH(pairs->list) = pair;
    }
    for (size_t i = true_end; i < truth->lines.count; i++)
        *SR_PUSH(pairs->list) =
            (struct pair){&truth->lines.items[i], &truth->lines.items[i], false};
}

/* `other` is the line beside it, or null. */
static void say_line(struct sr_text *text, const struct line *line, const struct line *other) {
    if (line == NULL)
        return;
    if (line->native) {
        sr_text_printf(text, "<native>");
        return;
    }
    if (other == NULL || other->native)
        other = line;
    sr_say_text_beside(text, line->name, other->name);
    sr_text_printf(text, "  ");
    sr_say_text_beside(text, line->file, other->file);
    if (line->number != 0)
        sr_text_printf(text, ":%" PRId32, line->number);
    if (line->loop)
        sr_text_printf(text, "  [event loop]");
}

static struct sr_stack_row *add_row(struct sr_story *story, bool differs) {
    struct sr_stack_row *row = SR_PUSH(story->rows);
    *row = (struct sr_stack_row){.differs = differs};
    return row;
}

static void add_fold(struct sr_story *story, const struct pair *pairs, size_t count, bool differs) {
    struct sr_stack_row *row = add_row(story, differs);
    size_t true_count = 0;
    size_t reported_count = 0;
    row->folded = true;
    for (size_t i = 0; i < count; i++) {
        true_count += pairs[i].truth != NULL;
        reported_count += pairs[i].reported != NULL;
    }
    if (true_count > 0)
        sr_text_printf(&row->truth, "... %zu more", true_count);
    if (reported_count > 0)
        sr_text_printf(&row->reported, "... %zu more", reported_count);
}

/* Stacks that differ in every other row would never fold, so a run ends only a few times. */
static size_t end_of_run(const struct pairs *pairs, size_t first, size_t runs_so_far) {
    size_t end = first + 1;
    while (end < pairs->list.count &&
           (runs_so_far >= EDGE_ROWS ||
            pairs->list.items[end].differs == pairs->list.items[first].differs))
        end++;
    return end;
}

static void add_rows(struct sr_story *story, const struct pairs *pairs, bool compare) {
    for (size_t first = 0, end = 0, runs = 0; first < pairs->list.count; first = end, runs++) {
        end = end_of_run(pairs, first, runs);
        for (size_t i = first; i < end; i++) {
            const struct pair *pair = &pairs->list.items[i];
            if (i == first + EDGE_ROWS && end - i > EDGE_ROWS + 1) {
                add_fold(story, pair, end - i - EDGE_ROWS, compare && pair->differs);
                i = end - EDGE_ROWS - 1;
                continue;
            }
            struct sr_stack_row *row = add_row(story, compare && pair->differs);
            say_line(&row->truth, pair->truth, pair->reported);
            say_line(&row->reported, pair->reported, pair->truth);
        }
    }
}

static void say_stack_briefly(const struct sr_target_view *view, struct sr_text *text,
                              uint32_t frame) {
    const struct sr_true_frame *frames = view->timeline->truth.frames.items;
    if (frame == SR_NO_INDEX)
        sr_text_printf(text, "(no frames)");
    for (int shown = 0; frame != SR_NO_INDEX && shown < HISTORY_FRAMES; shown++) {
        sr_say_code(view, text, frames[frame].code);
        if (frames[frame].line != 0)
            sr_text_printf(text, ":%" PRId32, frames[frame].line);
        frame = frames[frame].caller;
        if (frame != SR_NO_INDEX)
            sr_text_printf(text, " <- ");
    }
    sr_text_printf(text, frame != SR_NO_INDEX ? "...\n" : "\n");
}

static bool is_same_call(const struct sr_truth *truth, uint32_t a, uint32_t b) {
    return a != SR_NO_INDEX && b != SR_NO_INDEX && truth->frames.items[a].code != SR_NO_INDEX &&
           truth->frames.items[a].activation == truth->frames.items[b].activation;
}

/* A frame that only moves to another line is listed once, at its last. */
static void tell_history(struct sr_story *story, const struct sr_target_view *view,
                         const struct sr_strand *strand) {
    SR_ARRAY(uint32_t) leaves = {0};
    size_t count = 0;
    const struct sr_true_stack *stacks =
        sr_strand_stacks_in(strand, view->source->outcome->circumstances.window, &count);
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count ||
            !is_same_call(&view->timeline->truth, stacks[i].leaf, stacks[i + 1].leaf))
            *SR_PUSH(leaves) = stacks[i].leaf;
    for (size_t i = 0; i < leaves.count && leaves.count > 1; i++) {
        if (i == HISTORY_STACKS / 2 && leaves.count > HISTORY_STACKS + 1) {
            sr_text_printf(&story->history, "... %zu more\n", leaves.count - HISTORY_STACKS);
            i = leaves.count - HISTORY_STACKS / 2;
        }
        say_stack_briefly(view, &story->history, leaves.items[i]);
    }
    SR_RELEASE(leaves);
}

/* Says why a column is empty or short, where its frames do not. */
static void add_remarks(struct sr_story *story, const struct sr_judgement *judgement,
                        const struct sr_answer_stack *stack, const struct column *truth) {
    const char *absence =
        judgement->verdict == SR_PHANTOM ? "(it did not exist)" : "(not compared)";
    const char *true_remark = judgement->strand == SR_NO_INDEX ? absence
                              : truth->lines.count == 0        ? "(no frames)"
                                                               : "";
    const char *remark = judgement->verdict >= SR_CRASH ? "(the sample did not finish)"
                         : stack == NULL                ? "(not reported)"
                         : stack->declined              ? "(declined)"
                         : stack->cut                   ? "(marked as cut)"
                         : stack->frame_count == 0      ? "(no frames)"
                                                        : "";
    if (true_remark[0] == '\0' && remark[0] == '\0')
        return;
    bool fits = story->rows.count > 0 && true_remark[0] == '\0' &&
                story->rows.items[0].reported.length == 0;
    struct sr_stack_row *row = fits ? &story->rows.items[0] : add_row(story, false);
    sr_text_printf(&row->truth, "%s", true_remark);
    sr_text_printf(&row->reported, "%s", remark);
}

static void say_parent(const struct sr_target_view *view, struct sr_text *text, uint64_t parent) {
    uint32_t strand =
        sr_target_view_find_strand(view, parent, view->source->outcome->circumstances.window.last);
    sr_text_printf(text, "parent: ");
    if (parent == 0)
        sr_text_printf(text, "none");
    else if (strand == SR_NO_INDEX)
        sr_text_printf(text, "%#" PRIx64, parent);
    else
        sr_say_strand(view, text, strand);
}

static void add_name_and_parent(struct sr_story *story, const struct sr_target_view *view,
                                const struct sr_strand *strand,
                                const struct sr_answer_stack *stack) {
    const struct sr_outcome *outcome = view->source->outcome;
    if (strand->kind == SR_STRAND_TASK) {
        struct sr_slice name = sr_truth_text(&view->timeline->truth, strand->name);
        struct sr_slice reported = sr_answer_slice(&outcome->answer, stack->name);
        struct sr_stack_row *row = add_row(story, !sr_slice_equal(name, reported));
        sr_text_printf(&row->truth, "name: ");
        sr_say_text_beside(&row->truth, name, reported);
        sr_text_printf(&row->reported, "name: ");
        sr_say_text_beside(&row->reported, reported, name);
    }
    size_t count = 0;
    const struct sr_true_stack *stacks =
        sr_strand_stacks_in(strand, outcome->circumstances.window, &count);
    if (count == 0 || !(view->source->adapter->dialect.shows & SR_SHOWS_PARENTS))
        return;
    while (count > 1 && stacks[count - 1].parent != stack->parent)
        count--;
    struct sr_stack_row *row = add_row(story, stacks[count - 1].parent != stack->parent);
    say_parent(view, &row->truth, stacks[count - 1].parent);
    say_parent(view, &row->reported, stack->parent);
    if (row->differs && sr_slice_equal(sr_text_slice(&row->truth), sr_text_slice(&row->reported))) {
        sr_text_printf(&row->truth, " at %#" PRIx64, stacks[count - 1].parent);
        sr_text_printf(&row->reported, " at %#" PRIx64, stack->parent);
    }
}

void sr_stacks_tell(struct sr_story *story, const struct sr_target_view *view,
                    const struct sr_judgement *judgement) {
    const struct sr_truth *truth = &view->timeline->truth;
    const struct sr_answer *answer = &view->source->outcome->answer;
    const struct sr_answer_stack *stack =
        judgement->stack < answer->stack_count ? &answer->stacks[judgement->stack] : NULL;
    const struct sr_dialect *dialect = &view->source->adapter->dialect;
    struct column true_column = {0};
    struct column reported_column = {0};
    struct pairs pairs = {0};
    if (judgement->strand != SR_NO_INDEX) {
        const struct sr_strand *strand = &truth->strands.items[judgement->strand];
        sr_say_strand(view, &story->strand, judgement->strand);
        if (strand->kind == SR_STRAND_THREAD)
            sr_text_printf(&story->strand, " (id %" PRIu64 ")", strand->id);
        gather_truth(&true_column, truth, judgement->true_leaf, dialect);
        if (judgement->verdict < SR_CRASH)
            tell_history(story, view, strand);
    } else if (stack != NULL) {
        sr_text_printf(&story->strand, "the %s with id %" PRIu64, sr_strand_noun(stack->kind),
                       stack->id);
    } else {
        return;
    }
    if (stack != NULL)
        gather_answer(&reported_column, answer, stack, dialect);
    align(&pairs, &true_column, &reported_column);
    add_rows(story, &pairs, judgement->verdict < SR_CRASH);
    add_remarks(story, judgement, stack, &true_column);
    if (judgement->strand != SR_NO_INDEX && stack != NULL && !stack->declined &&
        stack->kind != SR_STRAND_THREAD)
        add_name_and_parent(story, view, &truth->strands.items[judgement->strand], stack);
    SR_RELEASE(true_column.lines);
    SR_RELEASE(reported_column.lines);
    SR_RELEASE(pairs.list);
}
