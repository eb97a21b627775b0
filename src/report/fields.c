#include "report/fields.h"

#include <string.h>

/* Sizes weigh most, since they bound copies. Links come next, then identities, then positions. */
static const struct sr_field_notes known[SR_FIELD_COUNT] = {
    [SR_FRAME_EXECUTABLE] = {"f_executable", 5, SR_MENTION_ALWAYS, false},
    [SR_FRAME_PREVIOUS] = {"previous", 5, SR_MENTION_ALWAYS, false},
    [SR_FRAME_FUNCTION] = {"f_funcobj", 0, SR_MENTION_ALONE, false},
    [SR_FRAME_INSTRUCTION] = {"instr_ptr", 2, SR_MENTION_ALONE, false},
    [SR_FRAME_TLBC_INDEX] = {"tlbc_index", 2, SR_MENTION_ALONE, true},
    [SR_FRAME_IS_ENTRY] = {"is_entry", 2, SR_MENTION_IF_SET, true},
    [SR_FRAME_OWNER] = {"owner", 2, SR_MENTION_ALONE, true},
    [SR_CHUNK_PREVIOUS] = {"previous", 2, SR_MENTION_IF_SET, false},
    [SR_CHUNK_LENGTH] = {"size", 6, SR_MENTION_ALWAYS, true},
    [SR_CHUNK_TOP] = {"top", 1, SR_MENTION_ALONE, true},
    [SR_RUNTIME_INTERPRETERS] = {"interpreters.head", 4, SR_MENTION_ALWAYS, false},
    [SR_RUNTIME_NEXT_ID] = {"next_id", 0, SR_MENTION_ALONE, true},
    [SR_INTERPRETER_NEXT] = {"next", 4, SR_MENTION_IF_SET, false},
    [SR_INTERPRETER_ID] = {"id", 1, SR_MENTION_ALONE, true},
    [SR_INTERPRETER_THREADS] = {"threads.head", 4, SR_MENTION_ALWAYS, false},
    [SR_INTERPRETER_CODE_GENERATION] = {"_code_object_generation", 1, SR_MENTION_IF_SET, true},
    [SR_THREAD_NEXT] = {"next", 4, SR_MENTION_IF_SET, false},
    [SR_THREAD_ID] = {"id", 1, SR_MENTION_ALONE, true},
    [SR_THREAD_PTHREAD] = {"thread_id", 2, SR_MENTION_ALONE, true},
    [SR_THREAD_NATIVE_ID] = {"native_thread_id", 2, SR_MENTION_ALONE, true},
    [SR_THREAD_CFRAME] = {"cframe", 5, SR_MENTION_ALWAYS, false},
    [SR_THREAD_CURRENT_FRAME] = {"current_frame", 5, SR_MENTION_ALWAYS, false},
    [SR_THREAD_ANCHOR] = {"last_profiled_frame", 3, SR_MENTION_IF_SET, false},
    [SR_THREAD_ANCHOR_SEQ] = {"last_profiled_frame_seq", 1, SR_MENTION_ALONE, true},
    [SR_THREAD_CHUNK] = {"datastack_chunk", 2, SR_MENTION_ALONE, false},
    [SR_THREAD_TOP] = {"datastack_top", 1, SR_MENTION_ALONE, false},
    [SR_THREAD_LIMIT] = {"datastack_limit", 0, SR_MENTION_ALONE, false},
    [SR_THREAD_CACHED_CHUNK] = {"datastack_cached_chunk", 0, SR_MENTION_ALONE, false},
    [SR_CFRAME_CURRENT_FRAME] = {"current_frame", 5, SR_MENTION_ALWAYS, false},
    [SR_OBJECT_REFCOUNT] = {"ob_refcnt", 1, SR_MENTION_ALONE, true},
    [SR_OBJECT_TYPE] = {"ob_type", 2, SR_MENTION_ALONE, false},
    [SR_CODE_UNITS] = {"ob_size", 2, SR_MENTION_ALONE, true},
    [SR_CODE_FIRST_LINE] = {"co_firstlineno", 2, SR_MENTION_ALONE, true},
    [SR_CODE_VERSION] = {"co_version", 2, SR_MENTION_ALONE, true},
    [SR_CODE_FILENAME] = {"co_filename", 3, SR_MENTION_ALONE, false},
    [SR_CODE_NAME] = {"co_name", 3, SR_MENTION_ALONE, false},
    [SR_CODE_QUALNAME] = {"co_qualname", 4, SR_MENTION_ALONE, false},
    [SR_CODE_LINETABLE] = {"co_linetable", 3, SR_MENTION_ALONE, false},
    [SR_CODE_FIRST_TRACEABLE] = {"_co_firsttraceable", 1, SR_MENTION_ALONE, true},
    [SR_CODE_TLBC] = {"co_tlbc", 3, SR_MENTION_ALONE, false},
    [SR_TLBC_COUNT] = {"size", 3, SR_MENTION_ALWAYS, true},
    [SR_STRING_LENGTH] = {"length", 3, SR_MENTION_ALWAYS, true},
    [SR_STRING_HASH] = {"hash", 0, SR_MENTION_ALONE, true},
    [SR_STRING_STATE] = {"state", 2, SR_MENTION_ALONE, true},
    [SR_LINETABLE_LENGTH] = {"length", 3, SR_MENTION_ALWAYS, true},
    [SR_GENERATOR_STATE] = {"gi_frame_state", 2, SR_MENTION_ALWAYS, true},
    [SR_THREAD_RUNNING_TASK] = {"asyncio_running_task", 3, SR_MENTION_IF_SET, false},
    [SR_TASK_STATE] = {"task_state", 2, SR_MENTION_ALONE, true},
    [SR_TASK_WAITER] = {"task_fut_waiter", 4, SR_MENTION_IF_SET, false},
    [SR_TASK_COROUTINE] = {"task_coro", 4, SR_MENTION_ALONE, false},
    [SR_TASK_NAME] = {"task_name", 3, SR_MENTION_ALONE, false},
    [SR_TASK_AWAITED_BY] = {"task_awaited_by", 3, SR_MENTION_IF_SET, false},
    [SR_NODE_NEXT] = {"next", 5, SR_MENTION_ALWAYS, false},
    [SR_SET_FILL] = {"fill", 1, SR_MENTION_ALONE, true},
    [SR_SET_USED] = {"used", 2, SR_MENTION_ALONE, true},
    [SR_SET_MASK] = {"mask", 6, SR_MENTION_ALWAYS, true},
    [SR_SET_TABLE] = {"table", 5, SR_MENTION_ALONE, false},
    [SR_INT_TAG] = {"lv_tag", 3, SR_MENTION_ALONE, true},
    [SR_AWAITED_OBJECT] = {"awaits", 4, SR_MENTION_ALWAYS, false},
    [SR_GREENLET_ID] = {"id", 2, SR_MENTION_ALONE, true},
    [SR_GREENLET_PARENT] = {"parent", 4, SR_MENTION_IF_SET, false},
    [SR_GREENLET_FRAME] = {"frame", 5, SR_MENTION_IF_SET, false},
    [SR_FRAME_OBJECT_BACK] = {"f_back", 4, SR_MENTION_ALWAYS, false},
    [SR_FRAME_OBJECT_FRAME] = {"f_frame", 4, SR_MENTION_ALWAYS, false},
};

struct sr_field_notes sr_field_notes(const struct sr_layout *layout, enum sr_field field) {
    struct sr_field_notes notes = known[field];
    if (notes.word == NULL) {
        const char *dot = strchr(sr_fields[field].name, '.');
        notes.word = dot == NULL ? sr_fields[field].name : dot + 1;
        notes.number = sr_fields[field].width != sizeof(uint64_t);
    }
    if (sr_layout_traits(layout)->frame_holds_only_code && field == SR_FRAME_EXECUTABLE)
        notes.word = "f_code";
    if (sr_layout_traits(layout)->instruction_is_last_done && field == SR_FRAME_INSTRUCTION)
        notes.word = "prev_instr";
    return notes;
}

uint64_t sr_contents_offset(const struct sr_layout *layout, enum sr_kind kind) {
    return kind == SR_KIND_STRING      ? (uint64_t)layout->at[SR_STRING_ASCII_DATA]
           : kind == SR_KIND_LINETABLE ? (uint64_t)layout->at[SR_LINETABLE_DATA]
                                       : UINT64_MAX;
}

bool sr_is_in_list_head(const struct sr_layout *layout, enum sr_kind kind, uint64_t offset) {
    enum sr_field head = kind == SR_KIND_THREAD ? SR_THREAD_TASKS : SR_INTERPRETER_TASKS;
    return sr_fields[head].kind == kind && sr_layout_has(layout, head) &&
           offset - (uint64_t)layout->at[head] < sizeof offset;
}
