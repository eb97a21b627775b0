#include "engine/runner/schedule_cursor.h"

size_t sr_schedule_next_sample(const struct sr_schedule *schedule, size_t from) {
    while (from < schedule->cues.count && schedule->cues.items[from].action != SR_CUE_SAMPLE)
        from++;
    return SR_MIN(from, schedule->cues.count);
}

void sr_prompter_start(struct sr_prompter *prompter, const struct sr_schedule *schedule,
                       size_t sample) {
    *prompter = (struct sr_prompter){0};
    if (sample >= schedule->cues.count)
        return;
    prompter->cues = &schedule->cues.items[sample + 1];
    prompter->cue_count = sr_schedule_next_sample(schedule, sample + 1) - sample - 1;
    for (size_t i = 0; i < prompter->cue_count; i++)
        prompter->needs_kinds |= prompter->cues[i].kind != SR_KIND_NONE;
}

static void add_move(struct sr_fate *fate, const struct sr_cue *cue, uint64_t address,
                     size_t length) {
    size_t offset = length == 0 ? 0 : cue->bytes % length;
    offset -= SR_MIN(offset, (address + offset) % sizeof(uint64_t));
    if (fate->move_count == SR_MOVES_PER_ACCESS)
        return;
    size_t at = fate->move_count++;
    for (; at > 0 && fate->moves[at - 1].offset > offset; at--)
        fate->moves[at] = fate->moves[at - 1];
    fate->moves[at] = (struct sr_move){offset, cue->instant};
}

void sr_prompter_next(struct sr_prompter *prompter, enum sr_kind kind, uint64_t address,
                      size_t length, struct sr_fate *fate) {
    prompter->counts[SR_KIND_NONE]++;
    prompter->counts[kind] += kind != SR_KIND_NONE;
    fate->length = length;
    fate->move_count = 0;
    for (size_t i = 0; i < prompter->cue_count; i++) {
        const struct sr_cue *cue = &prompter->cues[i];
        if ((cue->kind != kind && cue->kind != SR_KIND_NONE) ||
            cue->nth != prompter->counts[cue->kind])
            continue;
        prompter->fired++;
        if (cue->action == SR_CUE_ADVANCE)
            add_move(fate, cue, address, length);
        else
            fate->length = cue->action == SR_CUE_FAIL ? 0 : SR_MIN(fate->length, cue->bytes);
    }
}
