#include "base/slice.h"

#include <string.h>
#include <strings.h>

static void drop_front(struct sr_slice *slice, size_t count) {
    if (count > 0)
        slice->bytes += count;
    slice->length -= count;
}

/* Text pasted from a web page brings no-break spaces with it. */
static size_t blank_length_at(struct sr_slice slice, size_t at) {
    if (at < slice.length && (slice.bytes[at] == ' ' || slice.bytes[at] == '\t'))
        return 1;
    return at + 2 <= slice.length && memcmp(slice.bytes + at, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

struct sr_slice sr_slice_of(const char *text) {
    return (struct sr_slice){text, strlen(text)};
}

bool sr_slice_equal(struct sr_slice a, struct sr_slice b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

bool sr_slice_is(struct sr_slice slice, const char *keyword) {
    return slice.length == strlen(keyword) &&
           (slice.length == 0 || strncasecmp(slice.bytes, keyword, slice.length) == 0);
}

struct sr_slice sr_slice_trim(struct sr_slice slice) {
    for (size_t blank; (blank = blank_length_at(slice, 0)) > 0;)
        drop_front(&slice, blank);
    for (;;) {
        if (slice.length >= 1 && blank_length_at(slice, slice.length - 1) == 1)
            slice.length -= 1;
        else if (slice.length >= 2 && blank_length_at(slice, slice.length - 2) == 2)
            slice.length -= 2;
        else
            return slice;
    }
}

struct sr_slice sr_slice_split(struct sr_slice *rest, char separator) {
    struct sr_slice head = {rest->bytes, 0};
    while (head.length < rest->length && rest->bytes[head.length] != separator)
        head.length++;
    drop_front(rest, head.length + (head.length < rest->length));
    return head;
}

struct sr_slice sr_slice_word(struct sr_slice *rest) {
    *rest = sr_slice_trim(*rest);
    struct sr_slice word = {rest->bytes, 0};
    while (word.length < rest->length && blank_length_at(*rest, word.length) == 0)
        word.length++;
    drop_front(rest, word.length);
    return word;
}

static unsigned digit_value(char digit) {
    if (digit >= '0' && digit <= '9')
        return (unsigned)(digit - '0');
    unsigned lower = (unsigned char)digit | 0x20U;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

bool sr_slice_number(struct sr_slice slice, uint64_t *value) {
    bool negative = slice.length > 0 && slice.bytes[0] == '-';
    drop_front(&slice, negative);
    unsigned base = 10;
    if (slice.length > 2 && strncasecmp(slice.bytes, "0x", 2) == 0) {
        base = 16;
        drop_front(&slice, 2);
    }
    uint64_t total = 0;
    for (size_t i = 0; i < slice.length; i++) {
        unsigned digit = digit_value(slice.bytes[i]);
        if (digit >= base || total > (UINT64_MAX - digit) / base)
            return false;
        total = total * base + digit;
    }
    *value = negative ? 0 - total : total;
    return slice.length > 0;
}

struct sr_lines sr_lines_of(struct sr_slice text) {
    if (text.length >= 3 && memcmp(text.bytes, "\xef\xbb\xbf", 3) == 0)
        drop_front(&text, 3);
    return (struct sr_lines){.rest = text};
}

bool sr_lines_next(struct sr_lines *lines, struct sr_slice *line) {
    struct sr_slice *rest = &lines->rest;
    if (rest->length == 0)
        return false;
    *line = (struct sr_slice){rest->bytes, 0};
    while (line->length < rest->length && rest->bytes[line->length] != '\n' &&
           rest->bytes[line->length] != '\r')
        line->length++;
    drop_front(rest, line->length);
    drop_front(rest, rest->length > 0 && rest->bytes[0] == '\r');
    drop_front(rest, rest->length > 0 && rest->bytes[0] == '\n');
    lines->number++;
    return true;
}

bool sr_lines_next_content(struct sr_lines *lines, struct sr_slice *line) {
    while (sr_lines_next(lines, line)) {
        *line = sr_slice_trim(*line);
        for (size_t i = 0; i < line->length; i++)
            if (line->bytes[i] == '#' && (i == 0 || blank_length_at(*line, i - 1) == 1))
                line->length = i;
        *line = sr_slice_trim(*line);
        if (line->length > 0)
            return true;
    }
    return false;
}

size_t sr_utf8_sequence(struct sr_slice text, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text.length == 0)
        return 0;
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > text.length)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

bool sr_slice_is_ascii(struct sr_slice text) {
    uint8_t bits = 0;
    for (size_t i = 0; i < text.length; i++)
        bits |= (uint8_t)text.bytes[i];
    return bits < 0x80;
}

bool sr_utf8_valid(struct sr_slice text) {
    uint32_t code_point;
    if (sr_slice_is_ascii(text))
        return true;
    for (size_t length; (length = sr_utf8_sequence(text, &code_point)) > 0;)
        drop_front(&text, length);
    return text.length == 0;
}
