#include "cpython/record/accounts.h"

#include <inttypes.h>
#include <string.h>

static void append_true_text(struct sr_text *text, const struct sr_truth *truth,
                             struct sr_true_text part) {
    struct sr_slice slice = sr_truth_text(truth, part);
    sr_text_append(text, slice.bytes, slice.length);
    sr_text_append(text, "\t", 1);
}

/* As an account has it: without native markers, and without the frame that gives it. */
static void describe_frames(const struct sr_truth *truth, uint32_t leaf, uint32_t giver,
                            struct sr_text *text) {
    for (; leaf != SR_NO_INDEX; leaf = truth->frames.items[leaf].caller) {
        const struct sr_true_frame *frame = &truth->frames.items[leaf];
        if (frame->code == SR_NO_INDEX || frame->activation == giver)
            continue;
        append_true_text(text, truth, truth->codes.items[frame->code].qualname);
        append_true_text(text, truth, truth->codes.items[frame->code].file);
        sr_text_printf(text, "%" PRId32 "\n", frame->line);
    }
}

static bool is_present(const struct sr_strand *strand, enum sr_strand_kind kind) {
    return strand->kind == kind && strand->stacks.count > 0 &&
           SR_LAST(strand->stacks).period.last == SR_FOREVER;
}

static void name_task(const struct sr_truth *truth, const struct sr_strand *task,
                      struct sr_text *text) {
    struct sr_slice parent = sr_slice_of("");
    for (size_t i = 0; i < truth->strands.count; i++)
        if (truth->strands.items[i].id == task->parent &&
            is_present(&truth->strands.items[i], SR_STRAND_TASK))
            parent = sr_truth_text(truth, truth->strands.items[i].name);
    append_true_text(text, truth, task->name);
    sr_text_append(text, parent.bytes, parent.length);
}

static void describe_strand(const struct sr_truth *truth, const struct sr_strand *strand,
                            uint32_t giver, struct sr_text *text) {
    if (strand->kind == SR_STRAND_TASK)
        name_task(truth, strand, text);
    else
        sr_text_printf(text, "%" PRIu64 "\t%" PRIu64, strand->id, strand->parent);
    sr_text_append(text, "\n", 1);
    describe_frames(truth, SR_LAST(strand->stacks).leaf, giver, text);
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(sr_text_string(left), sr_text_string(right));
}

static void describe_all(const struct sr_truth *truth, enum sr_strand_kind kind, uint32_t giver,
                         struct sr_text *text) {
    SR_ARRAY(struct sr_text) parts = {0};
    for (size_t i = 0; i < truth->strands.count; i++)
        if (is_present(&truth->strands.items[i], kind))
            describe_strand(truth, &truth->strands.items[i], giver, SR_PUSH(parts));
    if (parts.count > 0)
        qsort(parts.items, parts.count, sizeof *parts.items, compare_texts);
    for (size_t i = 0; i < parts.count; i++) {
        sr_text_append(text, parts.items[i].bytes, parts.items[i].length);
        sr_text_release(&parts.items[i]);
    }
    SR_RELEASE(parts);
}

/* The activation of the stack's top function. */
static uint32_t find_giver(const struct sr_truth *truth, uint32_t leaf) {
    const struct sr_true_frame *frame = &truth->frames.items[leaf];
    return (frame->code == SR_NO_INDEX ? &truth->frames.items[frame->caller] : frame)->activation;
}

static bool refuse_account(struct sr_slice told, struct sr_slice decoded, struct sr_error *error) {
    struct sr_slice theirs, ours;
    do {
        theirs = sr_slice_split(&told, '\n');
        ours = sr_slice_split(&decoded, '\n');
    } while (sr_slice_equal(theirs, ours) && told.length + decoded.length > 0);
    return sr_fail(error,
                   "the recorded truth differs from the interpreter's account: it has '%.*s' "
                   "where the interpreter has '%.*s'; does the layout fit this build?",
                   (int)SR_MIN(ours.length, 300), ours.bytes, (int)SR_MIN(theirs.length, 300),
                   theirs.bytes);
}

struct told {
    enum sr_strand_kind kind;
    uint64_t table;        /* of greenlets */
    struct sr_slice lines; /* after any heading */
};

/* A frame's line has two tabs, so it is never taken for a heading. */
static struct told read_account(const struct sr_trace *trace, const struct sr_account *account) {
    struct sr_slice whole = {sr_text_string(&trace->account_text) + account->lines.offset,
                             account->lines.length};
    struct told told = {.lines = whole};
    struct sr_slice heading = sr_slice_split(&told.lines, '\n');
    if (sr_slice_equal(heading, sr_slice_of("tasks")))
        told.kind = SR_STRAND_TASK;
    else if (sr_slice_equal(sr_slice_split(&heading, ' '), sr_slice_of("greenlets")) &&
             sr_slice_number(heading, &told.table))
        told.kind = SR_STRAND_GREENLET;
    else
        told = (struct told){SR_STRAND_THREAD, .lines = whole};
    return told;
}

void sr_accounts_add_symbols(struct sr_trace *trace) {
    uint64_t table = 0;
    for (size_t i = 0; i < trace->accounts.count && table == 0; i++)
        table = read_account(trace, &trace->accounts.items[i]).table;
    if (table != 0)
        sr_timeline_add_symbol(&trace->timeline, "greenlets", table);
}

bool sr_account_check(const struct sr_account *account, const struct sr_trace *trace,
                      const struct sr_thread_list *thread_list, struct sr_error *error) {
    const struct sr_truth *truth = &trace->timeline.truth;
    struct told told = read_account(trace, account);
    if (told.kind == SR_STRAND_GREENLET && told.lines.length == 0)
        return true; /* it only names the table */
    struct sr_text decoded = {0};
    bool agrees = false;
    for (size_t i = 0; i < thread_list->present.count && !agrees; i++) {
        const struct sr_member *member = &thread_list->members.items[thread_list->present.items[i]];
        if (member->strand == SR_NO_INDEX ||
            truth->strands.items[member->strand].id != account->tid ||
            member->chain.state == SR_CHAIN_BROKEN || member->chain.leaf == SR_NO_INDEX)
            continue;
        uint32_t giver = find_giver(truth, member->chain.leaf);
        sr_text_clear(&decoded);
        if (told.kind == SR_STRAND_THREAD)
            describe_frames(truth, member->chain.leaf, giver, &decoded);
        else
            describe_all(truth, told.kind, giver, &decoded);
        agrees = sr_slice_equal(told.lines, sr_text_slice(&decoded));
    }
    if (!agrees)
        refuse_account(told.lines, sr_text_slice(&decoded), error);
    sr_text_release(&decoded);
    return agrees;
}
