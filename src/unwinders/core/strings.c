#include "unwinders/core/strings.h"

#include "base/utf8.h"
#include "bugs/bugs.h"

/* The bits of PyASCIIObject.state, from the layout's kind bit. */
enum { KIND_MASK = 7, COMPACT = 1 << 3, ASCII = 1 << 4 };

static size_t encode(uint64_t code_point, char *out) {
    if (code_point > 0x10ffff || sr_is_surrogate(code_point))
        code_point = SR_REPLACEMENT_CHARACTER;
    return sr_utf8_encode((uint32_t)code_point, out);
}

/* Those at the start, which are their own UTF-8. */
static size_t count_ascii(const uint8_t *units, size_t length) {
    size_t count = 0;
    while (length - count >= sizeof(uint64_t) &&
           (sr_load(units + count, sizeof(uint64_t)) & UINT64_C(0x8080808080808080)) == 0)
        count += sizeof(uint64_t);
    while (count < length && units[count] < 0x80)
        count++;
    return count;
}

static bool find_data(struct sr_reader *reader, uint64_t address, uint64_t state, uint64_t *data) {
    if ((state & COMPACT) == 0)
        return sr_fetch(reader, address, SR_STRING_DATA_POINTER, data);
    bool ascii = (state & ASCII) != 0 || SR_BUG(NON_ASCII_NAME);
    *data = address + reader->layout.at[ascii ? SR_STRING_ASCII_DATA : SR_STRING_COMPACT_DATA];
    return true;
}

bool sr_string_read(struct sr_reader *reader, uint64_t address, sr_utf8 *text) {
    static const enum sr_field fields[] = {SR_STRING_LENGTH, SR_STRING_STATE, SR_NO_FIELD};
    struct sr_view string;
    if (!sr_view_fields(reader, fields, address, &string))
        return false;
    uint64_t length = sr_take(reader, &string, SR_STRING_LENGTH);
    uint64_t state =
        sr_take(reader, &string, SR_STRING_STATE) >> reader->layout.at[SR_STRING_KIND_BIT];
    size_t width = state & KIND_MASK;
    uint64_t data;
    if (length > SR_MAX_STRING || (width != 1 && width != 2 && width != 4) ||
        !find_data(reader, address, state, &data))
        return false;

    const uint8_t *units = sr_take_block(reader, SR_KIND_STRING, data, length * width);
    if (units == NULL ||
        !SR_VECTOR_RESERVE(&reader->heap, *text, text->count + length * SR_UTF8_LONGEST + 1))
        return false;
    size_t plain = width == 1 ? count_ascii(units, length) : 0;
    memcpy(text->items + text->count, units, plain);
    text->count += plain;
    for (size_t i = plain; i < length; i++)
        text->count += encode(sr_load(units + i * width, width), text->items + text->count);
    text->items[text->count++] = '\0';
    return true;
}
