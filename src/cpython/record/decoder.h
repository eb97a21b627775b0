/* The reference decoder: reads CPython's structures from memory that holds still. It is plain on
 * purpose, and shares no decoding with the core, whose answers it judges. */
#ifndef SR_CPYTHON_RECORD_DECODER_H
#define SR_CPYTHON_RECORD_DECODER_H

#include "engine/timeline/memory.h"

struct sr_decoder {
    struct sr_memory *memory;
    const struct sr_layout *layout;
};

/* Both give 0 where nothing is mapped, and for a field that the build lacks. */
uint64_t sr_decoder_word(const struct sr_decoder *decoder, uint64_t address);
uint64_t sr_decoder_field(const struct sr_decoder *decoder, uint64_t structure,
                          enum sr_field field);

/* Whether anything still refers to the Python object. */
bool sr_decoder_is_alive(const struct sr_decoder *decoder, uint64_t object);
/* Whether it is a living object whose type has this short name. */
bool sr_decoder_is_a(const struct sr_decoder *decoder, uint64_t object, const char *type_name);
/* Whether its type, or a base of that, has the name. It may be dying. */
bool sr_decoder_descends_from(const struct sr_decoder *decoder, uint64_t object,
                              const char *type_name);

struct sr_decoded_frame {
    uint64_t address, previous;
    uint64_t code;      /* 0 for an entry frame */
    uint64_t generator; /* that it lies in, or 0 */
    uint32_t size;      /* with its locals and its value stack */
    int32_t index;      /* of its instruction, from -1 */
    int32_t first_traceable;
    bool from_c;  /* C code runs beneath it; for an entry frame, that is all that it means */
    bool halfway; /* its generator is not running, or it is between two copies of its bytecode */
};

/* False if no frame that could be running lies there. */
bool sr_decode_frame(const struct sr_decoder *decoder, uint64_t address,
                     struct sr_decoded_frame *frame);

/* Whether Python itself would show the frame in a traceback. */
static inline bool sr_decoder_is_complete(const struct sr_decoded_frame *frame) {
    return frame->code != 0 && (frame->generator != 0 || frame->index >= frame->first_traceable);
}

/* An entry of one code's line table. All zeros is the first. */
struct sr_line_entry {
    uint64_t offset;
    int64_t instructions, lines; /* that the earlier entries cover, and move on by */
};

/* 0 if the instruction has no line. It goes on from *last if it can, and leaves that at the
 * instruction's entry, so that a long function costs one pass. */
int32_t sr_decoder_line(const struct sr_decoder *decoder, uint64_t code, int32_t index,
                        struct sr_line_entry *last);

/* Appends a str as UTF-8, and returns the size of its object. */
uint32_t sr_decoder_text(const struct sr_decoder *decoder, uint64_t string, struct sr_text *text);

#endif
