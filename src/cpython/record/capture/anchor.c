#include "cpython/record/capture/anchor.h"

#include <sys/ptrace.h>

#include "cpython/live/remote.h"

enum { ZERO_FLAG = 1 << 6 };

/* A thread state is known by the pointer to its own base frame. */
static bool is_thread_state(const struct sr_anchor_update *update, uint64_t address) {
    const int32_t *at = update->timeline->layout.at;
    uint64_t base = address + at[SR_THREAD_BASE_FRAME_STORAGE];
    return sr_mirror_word(update->mirror, address + at[SR_THREAD_BASE_FRAME]) == base &&
           (uint8_t)sr_mirror_word(update->mirror, base + at[SR_FRAME_OWNER]) == SR_OWNER_ENTRY &&
           sr_mirror_word(update->mirror, base + at[SR_FRAME_PREVIOUS]) == 0 &&
           sr_mirror_word(update->mirror, base + at[SR_FRAME_STACKPOINTER]) ==
               base + at[SR_FRAME_LOCALSPLUS];
}

void sr_anchor_append(struct sr_timeline *timeline, uint32_t strand, enum sr_event_kind kind,
                      uint64_t address, uint64_t value) {
    *SR_PUSH(timeline->events) = (struct sr_event){.kind = (uint8_t)kind,
                                                   .address = address,
                                                   .value = value,
                                                   .size = SR_WORD,
                                                   .strand = strand,
                                                   .guarded = kind != SR_EVENT_TEST};
}

bool sr_anchor_refuse_load(struct sr_error *error) {
    return sr_fail(error, "this build loads last_profiled_frame before it compares it, which the "
                          "recorder cannot follow; use an optimised build");
}

bool sr_anchor_after_read(struct sr_anchor_update *update, const struct sr_instruction *instruction,
                          const struct user_regs_struct *before, struct user_regs_struct *after,
                          struct sr_error *error) {
    const struct sr_layout *layout = &update->timeline->layout;
    if (!sr_layout_has(layout, SR_THREAD_ANCHOR))
        return true;
    uint64_t anchor = sr_instruction_extent(instruction, before, after).address;
    if (!is_thread_state(update, anchor - layout->at[SR_THREAD_ANCHOR]))
        return true;
    if (instruction->effect != SR_EFFECT_COMPARE)
        return sr_anchor_refuse_load(error);
    update->thread_state = anchor - layout->at[SR_THREAD_ANCHOR];
    update->stores_left = 2;
    sr_anchor_append(update->timeline, update->strand, SR_EVENT_TEST, anchor,
                     sr_register_value(before, instruction->other));
    after->eflags |= ZERO_FLAG;
    ptrace(PTRACE_SETREGS, update->tid, 0, after);
    return true;
}

bool sr_anchor_after_store(struct sr_anchor_update *update, struct sr_extent extent) {
    const int32_t *at = update->timeline->layout.at;
    bool ours = false;
    for (uint64_t word = extent.address;
         word < extent.address + extent.size && update->stores_left > 0; word += SR_WORD) {
        bool counts = word == update->thread_state + at[SR_THREAD_ANCHOR_SEQ];
        uint64_t value = 0;
        if (!counts && word != update->thread_state + at[SR_THREAD_ANCHOR])
            continue;
        uint64_t old = sr_mirror_word(update->mirror, word);
        sr_remote_read(update->tid, word, &value, sizeof value);
        sr_anchor_append(update->timeline, update->strand, counts ? SR_EVENT_ADD : SR_EVENT_STORE,
                         word, counts ? value - old : value);
        ptrace(PTRACE_POKEDATA, update->tid, word, old);
        update->stores_left--;
        ours = true;
    }
    return ours;
}
