#include "unwinders/core/output.h"

#include "bugs/bugs.h"

/* Another function can come to run at the same address and offset, so only the code can say. */
static bool is_loop(struct sr_output *output, const struct sr_link *link) {
    if (SR_BUG(LOOP_FRAME_IDENTITY_STALE) && link->address == output->last_loop.address &&
        link->index == output->last_loop.index)
        return true;
    if (SR_BUG(LOOP_FRAME_IDENTITY_STALE) && link->code->runs_loop)
        output->last_loop = *link;
    return link->code->runs_loop;
}

static struct sr_frame frame_of(struct sr_output *output, const struct sr_link *link) {
    struct sr_code *code = link->code;
    return (struct sr_frame){
        .name = code->data,
        .file = sr_code_file(code),
        .name_length = code->name_length,
        .file_length = code->file_length,
        .line = sr_code_line(code, link->index),
        .loop = output->marks_loops && is_loop(output, link),
    };
}

bool sr_output_append(struct sr_output *output, struct sr_heap *heap, const sr_links *links,
                      size_t first, size_t count) {
    static const char native_name[] = "<native>";
    static const struct sr_frame native = {native_name, "", sizeof native_name - 1, .native = true};
    if (!SR_VECTOR_RESERVE(heap, output->frames, output->frames.count + 2 * count))
        return false;
    bool below_c = false;
    for (size_t i = first; i < first + count; i++) {
        const struct sr_link *link = &links->items[i];
        if (sr_frame_is_shown(link)) {
            if (below_c)
                output->frames.items[output->frames.count++] = native;
            output->frames.items[output->frames.count++] = frame_of(output, link);
            below_c = false;
        }
        below_c |= link->entered_from_c;
    }
    return true;
}

size_t sr_output_room(const struct sr_output *output, size_t pending) {
    size_t used = output->frames.count + pending;
    size_t room = used < SR_MAX_SAMPLE_FRAMES ? SR_MAX_SAMPLE_FRAMES - used : 0;
    return room < SR_MAX_FRAMES ? room : SR_MAX_FRAMES;
}
