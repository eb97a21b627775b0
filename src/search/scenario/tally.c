#include "search/scenario/tally.h"

#include <stdio.h>

enum { SHOWN_FRAMES = 8 };

/* Null without LeakSanitizer. */
__attribute__((weak)) int __lsan_do_recoverable_leak_check(void);

/* Null unless this is the first breach. */
static struct sr_breach *claim(struct sr_tally *tally, enum sr_verdict verdict,
                               const char *reason) {
    if (atomic_exchange_explicit(&tally->found, true, memory_order_relaxed))
        return NULL;
    struct sr_breach *breach = &tally->breach;
    breach->verdict = verdict;
    breach->sample = sr_tally_add(&tally->samples, 0);
    snprintf(breach->reason, sizeof breach->reason, "%s", reason != NULL ? reason : "");
    return breach;
}

/* An empty name with `native` set is a marker. */
static void append_frame(struct sr_text *text, size_t depth, bool native, struct sr_slice name,
                         int32_t line) {
    const char *separator = depth > 0 ? " < " : "";
    if (depth == SHOWN_FRAMES)
        sr_text_printf(text, "%s...", separator);
    else if (native)
        sr_text_printf(text, "%s<native>", separator);
    else
        sr_text_printf(text, "%s%.*s:%d", separator, SR_SLICE_ARGS(name), line);
}

static void keep(char *field, struct sr_text *text, const char *if_empty) {
    snprintf(field, SR_TALLY_TEXT, "%s", text->length > 0 ? text->bytes : if_empty);
    sr_text_release(text);
}

static void describe_truth(struct sr_breach *breach, const struct sr_truth *truth,
                           const struct sr_judgement *judgement) {
    struct sr_text text = {0};
    uint32_t index = judgement->true_leaf;
    for (size_t depth = 0; index != SR_NO_INDEX && depth <= SHOWN_FRAMES; depth++) {
        const struct sr_true_frame *frame = &truth->frames.items[index];
        bool native = frame->code == SR_NO_INDEX;
        append_frame(&text, depth, native,
                     native ? sr_slice_of("")
                            : sr_truth_text(truth, truth->codes.items[frame->code].qualname),
                     frame->line);
        index = frame->caller;
    }
    keep(breach->truth, &text, judgement->strand == SR_NO_INDEX ? "no such thread" : "no frames");
}

static void describe_answer(struct sr_breach *breach, const struct sr_answer *answer,
                            const struct sr_judgement *judgement) {
    struct sr_text text = {0};
    const struct sr_answer_stack *stack =
        judgement->stack != SR_NO_INDEX ? &answer->stacks[judgement->stack] : NULL;
    if (stack == NULL || stack->declined) {
        keep(breach->reported, &text, stack == NULL ? "no such thread" : "unreadable");
        return;
    }
    for (size_t depth = 0; depth < stack->frame_count && depth <= SHOWN_FRAMES; depth++) {
        const struct sr_answer_frame *frame = &answer->frames[stack->first_frame + depth];
        append_frame(&text, depth, frame->native, sr_answer_slice(answer, frame->name),
                     frame->line);
    }
    keep(breach->reported, &text, "no frames");
}

bool sr_tally_accept(struct sr_tally *tally, const struct sr_subject *subject,
                     enum sr_verdict verdict, const char *reason) {
    struct sr_identity identity = sr_identity_of(verdict, reason);
    const struct sr_acceptance *entry = NULL;
    for (int suffixed = 0; suffixed <= 1 && entry == NULL; suffixed++) {
        char name[SR_TALLY_TEXT];
        snprintf(name, sizeof name, "%s%s", sr_text_string(&subject->path),
                 suffixed ? ".case" : "");
        entry = sr_accepted_find(subject->setup->accepted, &identity, tally->python, name,
                                 &subject->test_case);
    }
    if (entry != NULL)
        atomic_store_explicit(&tally->accepted, entry, memory_order_relaxed);
    return entry != NULL;
}

void sr_tally_judge(struct sr_tally *tally, struct sr_oracle *oracle,
                    const struct sr_subject *subject, const struct sr_answer *answer,
                    const struct sr_circumstances *circumstances) {
    const struct sr_setup *setup = subject->setup;
    const struct sr_truth *truth = &subject->timeline.truth;
    if (answer->overflowed) {
        sr_tally_fault(tally, SR_BLOAT, "the answer is too large to judge");
        return;
    }
    size_t count = 0;
    const struct sr_judgement *judgements =
        sr_oracle_judge(oracle, truth, answer, &setup->adapter->dialect, circumstances, &count);
    sr_tally_add(&tally->raced, circumstances->advances > 0);
    for (size_t i = 0; i < count; i++) {
        const struct sr_judgement *judgement = &judgements[i];
        sr_tally_add(&tally->verdicts[judgement->verdict], 1);
        if (!sr_is_breach(setup->adapter->promises, setup->strict, judgement->verdict,
                          circumstances->advances) ||
            sr_tally_accept(tally, subject, judgement->verdict, judgement->reason))
            continue;
        struct sr_breach *breach = claim(tally, judgement->verdict, judgement->reason);
        if (breach != NULL) {
            describe_truth(breach, truth, judgement);
            describe_answer(breach, answer, judgement);
        }
    }
}

void sr_tally_fault(struct sr_tally *tally, enum sr_verdict verdict, const char *reason) {
    sr_tally_add(&tally->verdicts[verdict], 1);
    claim(tally, verdict, reason);
}

void sr_tally_check_leaks(struct sr_tally *tally) {
    if (__lsan_do_recoverable_leak_check != NULL && __lsan_do_recoverable_leak_check() != 0)
        sr_tally_fault(tally, SR_BLOAT, "LeakSanitizer found memory that nothing refers to");
}
