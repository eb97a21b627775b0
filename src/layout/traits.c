#include "layout/traits.h"

#include <stddef.h>

/* Each list is the one before it, then what changed: the later initializer wins. */
#pragma GCC diagnostic ignored "-Woverride-init"

/* clang-format off */
#define AS_3_11                                         \
    .known = true,                                      \
    .cframes = true,                                    \
    .generator_holds_code = true,                       \
    .frame_holds_only_code = true,                      \
    .instruction_is_last_done = true,                   \
    .caches_after_call = 4,                             \
    .may_publish_unlinked = true,                       \
    .publishes_limit_first = true,                      \
    .generator_states = SR_STATES_ONE_SUSPENDED,        \
    .pop_after_create = SR_POP_LIMIT_LATE,              \
    .resume_links_first = true,                         \
    .return_completes_first = true,                     \
    .saves_sent_value_from_c = true,                    \
    .awaited_from_top = 1,                              \
    .publishes_thread_first = true,                     \
    .interpreter_id_first = true,                       \
    .attributes = SR_ATTRIBUTES_OWN_POINTER,            \
    .string_ready_bit = true

#define AS_3_12 AS_3_11,                                \
    .code_versions = true,                              \
    .code_watchers = true,                              \
    .generator_holds_code = false,                      \
    .caches_after_call = 3,                             \
    .publishes_before_link = true,                      \
    .publishes_empty_cframe = true,                     \
    .entry_owners = 1,                                  \
    .entry_has_trampoline = true,                       \
    .inlines_generators = true,                         \
    .inlines_generator_loops = true,                    \
    .pop_after_create = SR_POP_USUAL,                   \
    .resume_links_first = false,                        \
    .yield_unlinks_first = true,                        \
    .return_completes_first = false,                    \
    .close_clears_unstarted = true,                     \
    .publishes_thread_first = false,                    \
    .thread_status_bits = true,                         \
    .interpreter_id_first = false,                      \
    .interpreter_next_first = true,                     \
    .attributes = SR_ATTRIBUTES_TAGGED_POINTER,         \
    .string_ready_bit = false,                          \
    .tagged_ints = true,                                \
    .eager_tasks = true,                                \
    .numbered_tasks = true

#define AS_3_13 AS_3_12,                                \
    .cframes = false,                                   \
    .debug_offsets = true,                              \
    .frame_holds_only_code = false,                     \
    .instruction_is_last_done = false,                  \
    .caches_after_call = 0,                             \
    .may_publish_unlinked = false,                      \
    .publishes_before_link = false,                     \
    .publishes_limit_first = false,                     \
    .publishes_empty_cframe = false,                    \
    .entry_has_trampoline = false,                      \
    .init_shim = true,                                  \
    .inlines_constructors = true,                       \
    .constructor_moves_top_once = true,                 \
    .generator_states = SR_STATES_TWO_SUSPENDED,        \
    .yield_unlinks_first = false,                       \
    .close_clears_suspended = true,                     \
    .interpreter_id_first = true,                       \
    .interpreter_next_first = false,                    \
    .attributes = SR_ATTRIBUTES_INLINE,                 \
    .set_mask_first = true

/* It does not specialise. */
#define AS_3_13T AS_3_13,                               \
    .publishes_limit_first = true,                      \
    .inlines_constructors = false,                      \
    .inlines_generator_loops = false

#define AS_3_14 AS_3_13,                                \
    .code_generations = true,                           \
    .task_lists = true,                                 \
    .stack_refs = true,                                 \
    .frame_init_sets_previous = true,                   \
    .clears_dead_frames = true,                         \
    .entry_owners = 2,                                  \
    .constructor_moves_top_once = false,                \
    .throw_links_for_methods = true,                    \
    .pop_after_create = SR_POP_CHUNK_TOP_LIMIT,         \
    .saves_sent_value_inline = true,                    \
    .interpreter_id_first = false

#define AS_3_15 AS_3_14,                                \
    .base_frames = true,                                \
    .anchors = true,                                    \
    .entry_owners = 1,                                  \
    .generator_states = SR_STATES_FROM_ZERO,            \
    .generator_state_is_lock = true,                    \
    .saves_sent_value_from_c = false,                   \
    .saves_sent_value_inline = false,                   \
    .awaited_from_top = 2,                              \
    .ships_tachyon = true

enum { GIL, FREE_THREADED };

/* By minor version. */
static const struct sr_traits rows[][2] = {
    [11][GIL]           = {AS_3_11},
    [12][GIL]           = {AS_3_12},
    [13][GIL]           = {AS_3_13},
    [13][FREE_THREADED] = {AS_3_13T},
    [14][GIL]           = {AS_3_14},
    [14][FREE_THREADED] = {AS_3_14, .thread_local_bytecode = true,
                           .pop_after_create = SR_POP_CHUNK_LIMIT_TOP},
    [15][GIL]           = {AS_3_15},
    [15][FREE_THREADED] = {AS_3_15, .thread_local_bytecode = true},
};
/* clang-format on */

enum { OLDEST = 11, NEWEST = sizeof rows / sizeof rows[0] - 1 };

static size_t minor_of(uint32_t version) {
    return version >> 16 & 0xff;
}

const struct sr_traits *sr_traits_of(uint32_t version, bool free_threaded) {
    size_t minor = minor_of(version) > NEWEST ? NEWEST : minor_of(version);
    for (; minor >= OLDEST; minor--)
        if (rows[minor][free_threaded].known)
            return &rows[minor][free_threaded];
    return &rows[OLDEST][GIL];
}

bool sr_traits_are_known(uint32_t version, bool free_threaded) {
    return version >> 24 == 3 && minor_of(version) <= NEWEST &&
           rows[minor_of(version)][free_threaded].known;
}

bool sr_version_is_too_old(uint32_t version) {
    return version >> 16 < (3 << 8 | OLDEST);
}
