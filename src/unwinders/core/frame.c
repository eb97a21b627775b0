#include "unwinders/core/frame.h"

#include "bugs/bugs.h"
#include "unwinders/core/linetable.h"

static bool points_into(const struct sr_link *link, uint64_t instruction) {
    /* Up to 3.12 a frame starts one unit before its code. */
    uint64_t distance = instruction - (link->bytecode - SR_CODE_UNIT);
    return distance % SR_CODE_UNIT == 0 && distance / SR_CODE_UNIT <= link->code->header.units;
}

bool sr_frame_set_instruction(struct sr_link *link, uint64_t instruction) {
    if (!SR_BUG(LASTI_ARITHMETIC) && !points_into(link, instruction))
        return false;
    link->index = (int32_t)((int64_t)(instruction - link->bytecode) / SR_CODE_UNIT);
    return true;
}

/* On free-threaded 3.14, each thread may run its own copy of the bytecode. */
static bool find_thread_local_bytecode(struct sr_reader *reader, const struct sr_view *frame,
                                       struct sr_link *link) {
    uint64_t index = sr_take(reader, frame, SR_FRAME_TLBC_INDEX);
    uint64_t copies;
    uint64_t count;
    return sr_fetch(reader, link->code->address, SR_CODE_TLBC, &copies) &&
           sr_fetch(reader, copies, SR_TLBC_COUNT, &count) && index < count &&
           sr_fetch(reader, copies + index * sizeof(uint64_t), SR_TLBC_ENTRIES, &link->bytecode);
}

static bool locate_instruction(struct sr_reader *reader, const struct sr_view *frame,
                               struct sr_link *link) {
    link->instruction_claim = (uint32_t)reader->journal.claims.count;
    uint64_t instruction = sr_take(reader, frame, SR_FRAME_INSTRUCTION);
    link->bytecode = link->code->address + reader->layout.at[SR_CODE_BYTECODE];
    /* A new frame starts on the shared copy whatever its index says, so the pointer decides. */
    if (sr_layout_has(&reader->layout, SR_FRAME_TLBC_INDEX) && !points_into(link, instruction) &&
        !find_thread_local_bytecode(reader, frame, link))
        return false;
    return sr_frame_set_instruction(link, instruction);
}

static bool is_entry_owner(const struct sr_layout *layout, unsigned owner) {
    return owner >= SR_OWNER_ENTRY &&
           owner - SR_OWNER_ENTRY < sr_layout_traits(layout)->entry_owners;
}

bool sr_frame_decode(struct sr_reader *reader, struct sr_code_cache *codes,
                     const struct sr_view *frame, struct sr_link *link) {
    *link = (struct sr_link){.address = frame->address};
    link->owner = (uint8_t)sr_take(reader, frame, SR_FRAME_OWNER);
    link->previous = sr_take(reader, frame, SR_FRAME_PREVIOUS);
    link->entered_from_c = is_entry_owner(&reader->layout, link->owner);
    if (link->entered_from_c)
        return true;
    if (link->owner != SR_OWNER_THREAD && link->owner != SR_OWNER_GENERATOR)
        return false;

    uint64_t executable = sr_take(reader, frame, SR_FRAME_EXECUTABLE) & ~SR_TAG_BITS;
    if (SR_BUG(CLEARED_FRAME_AS_NATIVE) && executable == 0) {
        sr_journal_waive(&reader->journal, reader->journal.account);
        return link->entered_from_c = true;
    }
    /* 3.11 always enters a generator from C, and sets the flag only after publishing it. */
    if (sr_layout_has(&reader->layout, SR_FRAME_IS_ENTRY))
        link->entered_from_c =
            link->owner == SR_OWNER_GENERATOR || sr_take(reader, frame, SR_FRAME_IS_ENTRY) != 0;
    link->code = sr_code_cache_get(codes, reader, executable);
    return link->code != NULL && locate_instruction(reader, frame, link);
}
