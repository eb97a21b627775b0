#include "engine/runner/schedule_cursor.h"

size_t sr_schedule_next_sample(const struct sr_schedule *schedule, size_t from) {
    while (from < schedule->cues.count && schedule->cues.items[from].action != SR_CUE_SAMPLE)
        from++;
    return SR_MIN(from, schedule->cues.count);
}

void sr_schedule_cursor_start(struct sr_schedule_cursor *cursor, const struct sr_schedule *schedule,
                              size_t sample) {
    *cursor = (struct sr_schedule_cursor){0};
    if (sample >= schedule->cues.count)
        return;
    cursor->cues = &schedule->cues.items[sample + 1];
    cursor->cue_count = sr_schedule_next_sample(schedule, sample + 1) - sample - 1;
    for (size_t i = 0; i < cursor->cue_count; i++)
        cursor->needs_kinds |= cursor->cues[i].kind != SR_KIND_NONE;
}

static void add_move(struct sr_access_plan *plan, const struct sr_cue *cue, uint64_t address,
                     size_t length) {
    size_t offset = length == 0 ? 0 : cue->bytes % length;
    offset -= SR_MIN(offset, (address + offset) % sizeof(uint64_t));
    if (plan->move_count == SR_MOVES_PER_ACCESS)
        return;
    size_t at = plan->move_count++;
    for (; at > 0 && plan->moves[at - 1].offset > offset; at--)
        plan->moves[at] = plan->moves[at - 1];
    plan->moves[at] = (struct sr_move){offset, cue->instant};
}

void sr_schedule_cursor_next(struct sr_schedule_cursor *cursor, enum sr_kind kind, uint64_t address,
                             size_t length, struct sr_access_plan *plan) {
    cursor->counts[SR_KIND_NONE]++;
    cursor->counts[kind] += kind != SR_KIND_NONE;
    plan->length = length;
    plan->move_count = 0;
    for (size_t i = 0; i < cursor->cue_count; i++) {
        const struct sr_cue *cue = &cursor->cues[i];
        if ((cue->kind != kind && cue->kind != SR_KIND_NONE) ||
            cue->nth != cursor->counts[cue->kind])
            continue;
        cursor->fired++;
        if (cue->action == SR_CUE_ADVANCE)
            add_move(plan, cue, address, length);
        else
            plan->length = cue->action == SR_CUE_FAIL ? 0 : SR_MIN(plan->length, cue->bytes);
    }
}
