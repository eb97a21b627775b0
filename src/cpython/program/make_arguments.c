#include "cpython/program/make_arguments.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "cpython/model/action.h"

enum { MODEL_SLOTS = 6 }; /* the locals and the stack of a frame with no extra bytes */

/* The step's character is escaped, since it may not be printable or have a form in UTF-8. */
static void append_literal(struct sr_text *arguments, uint64_t character, struct sr_slice text) {
    uint64_t shown = sr_is_surrogate(character) ? SR_REPLACEMENT_CHARACTER : character;
    sr_text_printf(arguments, "\"");
    for (size_t length; text.length > 0; text.bytes += length, text.length -= length) {
        uint32_t code_point;
        length = sr_utf8_sequence(text, &code_point);
        if (code_point == shown)
            sr_text_printf(arguments, "\\U%08" PRIx64, character);
        else
            sr_text_append(arguments, text.bytes, length);
    }
    sr_text_printf(arguments, "\"");
}

static void append_text_argument(struct sr_text *arguments, const uint64_t *operands,
                                 uint64_t padding, const char *text) {
    bool apart = operands[SR_DEFINE_TEXT] == SR_TEXT_NON_COMPACT;
    uint64_t character = operands[SR_DEFINE_CHARACTER];
    sr_text_printf(arguments, "%s", apart ? "Text(" : "");
    if (padding > 0 && character != 0 && !sr_is_surrogate(character))
        sr_text_printf(arguments, "chr(%#" PRIx64 ") * %" PRIu64 " + \"L\" + ", character,
                       padding - 1);
    else if (padding > 0)
        sr_text_printf(arguments, "\"o\" * %" PRIu64 " + ", padding);
    append_literal(arguments, character, sr_slice_of(text));
    sr_text_printf(arguments, "%s", apart ? ")" : "");
}

void sr_append_make_arguments(struct sr_text *arguments, const uint64_t *operands,
                              const char *name) {
    uint64_t padding = operands[SR_DEFINE_PADDING];
    struct sr_text text = {0};
    append_text_argument(arguments, operands, 0, name);
    if (operands[SR_DEFINE_EXTRA_BYTES] >= SR_WORD)
        sr_text_printf(arguments, ", slots=%" PRIu64,
                       MODEL_SLOTS + operands[SR_DEFINE_EXTRA_BYTES] / SR_WORD);
    if (operands[SR_DEFINE_EXTRA_LINES] > 0)
        sr_text_printf(arguments, ", lines=%" PRIu64, operands[SR_DEFINE_EXTRA_LINES]);
    if (operands[SR_DEFINE_FIRST_LINE] > 1)
        sr_text_printf(arguments, ", co_firstlineno=%" PRIu64, operands[SR_DEFINE_FIRST_LINE]);
    if (padding > 0) {
        sr_text_printf(&text, ".%s", name);
        sr_text_printf(arguments, ", co_qualname=");
        append_text_argument(arguments, operands, padding, text.bytes);
    }
    if (padding > 0 || operands[SR_DEFINE_TEXT] != SR_TEXT_ASCII || operands[SR_DEFINE_FILE] > 1 ||
        operands[SR_DEFINE_CHARACTER] != 0) {
        sr_text_clear(&text);
        sr_model_code_file(&text, operands);
        sr_text_printf(arguments, ", co_filename=");
        append_text_argument(arguments, operands, padding, text.bytes);
    }
    sr_text_release(&text);
}
