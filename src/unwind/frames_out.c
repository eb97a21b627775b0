#include "unwind/frames_out.h"

bool sr_frames_append(sr_frames *frames, struct sr_heap *heap, const sr_links *links, size_t first,
                      size_t count) {
    static const char native_name[] = "<native>";
    static const struct sr_frame native = {native_name, "", sizeof native_name - 1, 0, 0, true};
    if (!SR_VECTOR_RESERVE(heap, *frames, frames->count + 2 * count))
        return false;
    bool below_c = false;
    for (size_t i = first; i < first + count; i++) {
        const struct sr_link *link = &links->items[i];
        if (sr_frame_is_shown(link)) {
            struct sr_code *code = link->code;
            if (below_c)
                frames->items[frames->count++] = native;
            frames->items[frames->count++] = (struct sr_frame){code->data,
                                                               sr_code_file(code),
                                                               code->name_length,
                                                               code->file_length,
                                                               sr_code_line(code, link->index),
                                                               false};
            below_c = false;
        }
        below_c |= link->entered_from_c;
    }
    return true;
}
