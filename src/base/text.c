#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/copy.h"
#include "base/utf8.h"

static char *extend(struct sr_text *text, size_t length) {
    text->bytes = sr_grow(text->bytes, &text->capacity, text->length + length + 1, 1);
    text->length += length;
    text->bytes[text->length] = '\0';
    return text->bytes + text->length - length;
}

void sr_text_append(struct sr_text *text, const void *bytes, size_t length) {
    sr_copy_own(extend(text, length), bytes, length);
}

void sr_text_printf(struct sr_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    va_start(arguments, format);
    vsnprintf(extend(text, (size_t)length), (size_t)length + 1, format, arguments);
    va_end(arguments);
}

void sr_text_append_code_point(struct sr_text *text, uint32_t code_point) {
    char bytes[SR_UTF8_LONGEST];
    sr_text_append(text, bytes, sr_utf8_encode(code_point, bytes));
}

static bool steers_terminal(uint32_t code_point) {
    return code_point < 0x20 || (code_point >= 0x7f && code_point <= 0x9f) ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

void sr_text_append_printable(struct sr_text *text, struct sr_slice untrusted) {
    extend(text, 0);
    while (untrusted.length > 0) {
        uint32_t code_point = 0;
        size_t length = sr_utf8_sequence(untrusted, &code_point);
        if (length == 0 || steers_terminal(code_point)) {
            sr_text_printf(text, "\\x%02x", (uint8_t)untrusted.bytes[0]);
            length = 1;
        } else {
            sr_text_append(text, untrusted.bytes, length);
        }
        untrusted.bytes += length;
        untrusted.length -= length;
    }
}

void sr_text_append_shell_word(struct sr_text *text, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (word[0] != '\0' && word[strspn(word, plain)] == '\0') {
        sr_text_append(text, word, strlen(word));
        return;
    }
    sr_text_append(text, "'", 1);
    for (; *word != '\0'; word++) {
        if (*word == '\'')
            sr_text_printf(text, "'\\''");
        else if ((uint8_t)*word < 0x20 || *word == 0x7f)
            sr_text_printf(text, "'$'\\x%02x''", (uint8_t)*word);
        else
            sr_text_append(text, word, 1);
    }
    sr_text_append(text, "'", 1);
}

char *sr_slice_copy(struct sr_slice slice) {
    char *copy = sr_alloc(slice.length + 1);
    return slice.length == 0 ? copy : memcpy(copy, slice.bytes, slice.length);
}

const char *sr_text_string(const struct sr_text *text) {
    return text->bytes == NULL ? "" : text->bytes;
}

struct sr_slice sr_text_slice(const struct sr_text *text) {
    return (struct sr_slice){sr_text_string(text), text->length};
}

void sr_text_clear(struct sr_text *text) {
    text->length = 0;
    if (text->bytes != NULL)
        text->bytes[0] = '\0';
}

void sr_text_release(struct sr_text *text) {
    free(text->bytes);
    *text = (struct sr_text){0};
}
