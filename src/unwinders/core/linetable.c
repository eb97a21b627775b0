#include "unwinders/core/linetable.h"

#include <stdbool.h>

#include "bugs/bugs.h"

enum { ENTRY_START = 0x80, VARINT_CONTINUES = 0x40, VARINT_BITS = 6 };
enum { FIRST_ONE_LINE_FORM = 10, NO_COLUMNS_FORM = 13, LONG_FORM = 14, NO_LINE_FORM = 15 };

struct cursor {
    const uint8_t *next, *end;
};

/* Arithmetic on lines is unsigned, so that a garbage table wraps and does not overflow. */
static uint32_t take_signed_varint(struct cursor *cursor) {
    uint32_t value = 0;
    for (unsigned shift = 0; cursor->next < cursor->end || SR_BUG(LINETABLE_VARINT_OVERRUN);
         shift += VARINT_BITS) {
        uint32_t byte = *cursor->next++;
        if (shift < 32)
            value |= (byte & (VARINT_CONTINUES - 1)) << shift;
        if ((byte & VARINT_CONTINUES) == 0)
            break;
    }
    return (value & 1) != 0 ? 0 - (value >> 1) : value >> 1;
}

static uint32_t take_line_delta(struct cursor *cursor, unsigned form) {
    if (form == NO_COLUMNS_FORM || form == LONG_FORM)
        return take_signed_varint(cursor);
    return form >= FIRST_ONE_LINE_FORM && form < NO_COLUMNS_FORM ? form - FIRST_ONE_LINE_FORM : 0;
}

int32_t sr_linetable_line(const uint8_t *table, size_t length, int32_t first_line, int32_t offset) {
    struct cursor cursor = {table, table + length};
    uint32_t line = (uint32_t)first_line;
    int64_t covered = 0;
    if (offset < 0)
        return first_line;
    while (cursor.next < cursor.end) {
        unsigned head = *cursor.next++;
        unsigned form = head >> 3 & 15;
        line += take_line_delta(&cursor, form);
        covered += (int64_t)((head & 7) + 1) * SR_CODE_UNIT;
        if (offset < covered)
            return form == NO_LINE_FORM ? 0 : (int32_t)line;
        while (cursor.next < cursor.end && (*cursor.next & ENTRY_START) == 0)
            cursor.next++; /* columns */
    }
    return 0;
}
