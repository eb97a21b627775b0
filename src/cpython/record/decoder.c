#include "cpython/record/decoder.h"

#include "base/utf8.h"

enum {
    CODE_UNIT = 2,
    LONGEST_TEXT = 16 << 20, /* code points; far past any real name, and quick to give up on */
    MOST_COPIES = 1 << 16,   /* of one code's bytecode: one for each thread */
    MOST_BASES = 64,
};

uint64_t sr_decoder_word(const struct sr_decoder *decoder, uint64_t address) {
    return sr_memory_number(decoder->memory, address, SR_WORD);
}

uint64_t sr_decoder_field(const struct sr_decoder *decoder, uint64_t structure,
                          enum sr_field field) {
    if (!sr_layout_has(decoder->layout, field))
        return 0;
    return sr_memory_number(decoder->memory, structure + decoder->layout->at[field],
                            sr_fields[field].width);
}

bool sr_decoder_is_alive(const struct sr_decoder *decoder, uint64_t object) {
    uint32_t count = (uint32_t)sr_decoder_field(decoder, object, SR_OBJECT_REFCOUNT);
    if (!decoder->layout->free_threaded)
        return count != 0;
    /* The owner's count is followed by the other threads', whose low two bits are flags. */
    uint64_t shared = object + decoder->layout->at[SR_OBJECT_REFCOUNT] + sizeof count;
    return count == UINT32_MAX || count + ((int64_t)sr_decoder_word(decoder, shared) >> 2) > 0;
}

static bool is_named(const struct sr_decoder *decoder, uint64_t type, const char *type_name) {
    uint64_t name = sr_decoder_field(decoder, type, SR_TYPE_NAME), bytes = 0;
    for (size_t i = 0;; i++, bytes >>= 8) {
        if (i == 0 || (name + i) % SR_WORD == 0) /* an aligned word lies in one page */
            bytes = sr_decoder_word(decoder, (name + i) / SR_WORD * SR_WORD) >>
                    (name + i) % SR_WORD * 8;
        if ((char)bytes != type_name[i] || type_name[i] == '\0')
            return (char)bytes == type_name[i];
    }
}

bool sr_decoder_is_a(const struct sr_decoder *decoder, uint64_t object, const char *type_name) {
    return is_named(decoder, sr_decoder_field(decoder, object, SR_OBJECT_TYPE), type_name) &&
           sr_decoder_is_alive(decoder, object);
}

bool sr_decoder_descends_from(const struct sr_decoder *decoder, uint64_t object,
                              const char *type_name) {
    uint64_t type = sr_decoder_field(decoder, object, SR_OBJECT_TYPE);
    for (int bases = 0; type != 0 && bases < MOST_BASES; bases++) {
        if (is_named(decoder, type, type_name))
            return true;
        type = sr_decoder_field(decoder, type, SR_TYPE_BASE);
    }
    return false;
}

static bool find_index(const struct sr_decoder *decoder, uint64_t bytecode,
                       struct sr_decoded_frame *frame) {
    int64_t offset =
        (int64_t)(sr_decoder_field(decoder, frame->address, SR_FRAME_INSTRUCTION) - bytecode);
    int64_t units = (int64_t)sr_decoder_field(decoder, frame->code, SR_CODE_UNITS);
    frame->index = (int32_t)(offset / CODE_UNIT);
    return bytecode != 0 && offset % CODE_UNIT == 0 && offset >= -CODE_UNIT &&
           offset / CODE_UNIT < units;
}

static bool locate_instruction(const struct sr_decoder *decoder, struct sr_decoded_frame *frame) {
    const struct sr_layout *layout = decoder->layout;
    if (!sr_layout_has(layout, SR_CODE_TLBC))
        return find_index(decoder, frame->code + layout->at[SR_CODE_BYTECODE], frame);
    uint64_t copies = sr_decoder_field(decoder, frame->code, SR_CODE_TLBC);
    uint64_t count =
        SR_MIN(sr_decoder_field(decoder, copies, SR_TLBC_COUNT), (uint64_t)MOST_COPIES);
    for (uint64_t i = 0; i < count; i++)
        if (find_index(decoder, sr_decoder_field(decoder, copies + i * SR_WORD, SR_TLBC_ENTRIES),
                       frame)) {
            frame->halfway |= i != sr_decoder_field(decoder, frame->address, SR_FRAME_TLBC_INDEX);
            return true;
        }
    return false;
}

static uint32_t frame_size(const struct sr_decoder *decoder, uint64_t code) {
    if (sr_layout_has(decoder->layout, SR_CODE_FRAMESIZE))
        return (uint32_t)sr_decoder_field(decoder, code, SR_CODE_FRAMESIZE) * SR_WORD;
    uint64_t slots = sr_decoder_field(decoder, code, SR_CODE_NLOCALSPLUS) +
                     sr_decoder_field(decoder, code, SR_CODE_STACKSIZE);
    return (uint32_t)(slots * SR_WORD + decoder->layout->at[SR_FRAME_LOCALSPLUS]);
}

bool sr_decode_frame(const struct sr_decoder *decoder, uint64_t address,
                     struct sr_decoded_frame *frame) {
    const struct sr_layout *layout = decoder->layout;
    const struct sr_traits *traits = sr_layout_traits(layout);
    uint64_t owner = sr_decoder_field(decoder, address, SR_FRAME_OWNER);
    uint64_t executable = sr_decoder_field(decoder, address, SR_FRAME_EXECUTABLE) & ~UINT64_C(3);
    *frame = (struct sr_decoded_frame){
        .address = address, .previous = sr_decoder_field(decoder, address, SR_FRAME_PREVIOUS)};
    if (address % SR_WORD != 0)
        return false;
    if (owner >= SR_OWNER_ENTRY) {
        frame->from_c = true;
        frame->size = (uint32_t)layout->at[SR_FRAME_SIZE];
        return owner - SR_OWNER_ENTRY < traits->entry_owners &&
               sr_decoder_is_a(decoder, executable,
                               traits->entry_has_trampoline ? "code" : "NoneType");
    }
    if (owner == SR_OWNER_FRAME_OBJECT || !sr_decoder_is_a(decoder, executable, "code"))
        return false;
    frame->code = executable;
    frame->size = frame_size(decoder, executable);
    frame->first_traceable =
        (int32_t)sr_decoder_field(decoder, executable, SR_CODE_FIRST_TRACEABLE);
    frame->from_c = sr_decoder_field(decoder, address, SR_FRAME_IS_ENTRY) != 0;
    if (owner == SR_OWNER_GENERATOR) {
        uint64_t executing = traits->generator_states == SR_STATES_FROM_ZERO ? 4 : 0;
        frame->generator = address - layout->at[SR_GENERATOR_FRAME];
        frame->halfway =
            sr_decoder_field(decoder, frame->generator, SR_GENERATOR_STATE) != executing;
        frame->from_c = !traits->inlines_generators;
    }
    return locate_instruction(decoder, frame);
}

struct cursor {
    const struct sr_decoder *decoder;
    uint64_t next, end;
};

static unsigned peek_byte(const struct cursor *cursor) {
    return cursor->next < cursor->end
               ? (unsigned)sr_memory_number(cursor->decoder->memory, cursor->next, 1)
               : 0;
}

static int32_t take_signed_varint(struct cursor *cursor) {
    uint64_t value = 0;
    unsigned byte = 0x40;
    for (unsigned shift = 0; shift <= 30 && (byte & 0x40); shift += 6, cursor->next++) {
        byte = peek_byte(cursor);
        value |= (uint64_t)(byte & 0x3f) << shift;
    }
    return (int32_t)(value & 1 ? -(value >> 1) : value >> 1);
}

/* Only an entry's first byte has its top bit set, so the columns can be skipped unread. */
int32_t sr_decoder_line(const struct sr_decoder *decoder, uint64_t code, int32_t index,
                        struct sr_line_entry *last) {
    enum { FIRST_ONE_LINE_FORM = 10, NO_COLUMNS_FORM = 13, LONG_FORM = 14, NO_LOCATION_FORM = 15 };
    uint64_t table = sr_decoder_field(decoder, code, SR_CODE_LINETABLE);
    uint64_t data = table + decoder->layout->at[SR_LINETABLE_DATA];
    struct cursor cursor = {decoder, data,
                            data + sr_decoder_field(decoder, table, SR_LINETABLE_LENGTH)};
    int64_t first_line = (int32_t)sr_decoder_field(decoder, code, SR_CODE_FIRST_LINE);
    if (index < 0)
        return (int32_t)first_line;
    if (index < last->instructions)
        *last = (struct sr_line_entry){0};
    int64_t line = first_line + last->lines;
    cursor.next += last->offset;
    for (int64_t covered = last->instructions; cursor.next < cursor.end;) {
        unsigned head = peek_byte(&cursor), form = head >> 3 & 15;
        cursor.next++;
        if (head < 0x80)
            continue;
        *last = (struct sr_line_entry){cursor.next - 1 - data, covered, line - first_line};
        if (form == NO_COLUMNS_FORM || form == LONG_FORM)
            line += take_signed_varint(&cursor);
        else if (form >= FIRST_ONE_LINE_FORM && form < NO_COLUMNS_FORM)
            line += form - FIRST_ONE_LINE_FORM;
        covered += (head & 7) + 1;
        if (index < covered)
            return form == NO_LOCATION_FORM ? 0 : (int32_t)line;
    }
    return 0;
}

uint32_t sr_decoder_text(const struct sr_decoder *decoder, uint64_t string, struct sr_text *text) {
    const int32_t *at = decoder->layout->at;
    uint64_t state = sr_decoder_field(decoder, string, SR_STRING_STATE) >> at[SR_STRING_KIND_BIT];
    uint64_t length =
        SR_MIN(sr_decoder_field(decoder, string, SR_STRING_LENGTH), (uint64_t)LONGEST_TEXT);
    size_t unit = state & 7;
    bool compact = state & 8, ascii = state & 16;
    uint64_t data = compact ? string + at[ascii ? SR_STRING_ASCII_DATA : SR_STRING_COMPACT_DATA]
                            : sr_decoder_field(decoder, string, SR_STRING_DATA_POINTER);
    for (uint64_t i = 0; i < length; i++) {
        uint32_t point = (uint32_t)sr_memory_number(decoder->memory, data + i * unit, unit);
        sr_text_append_code_point(text, sr_is_surrogate(point) ? SR_REPLACEMENT_CHARACTER : point);
    }
    return (uint32_t)(compact ? data + (length + 1) * unit - string : (uint64_t)at[SR_STRING_SIZE]);
}
