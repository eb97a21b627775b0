#include "cpython/model/strings.h"

#include <string.h>

#include "base/copy.h"
#include "base/utf8.h"
#include "cpython/model/heap.h"

/* PyASCIIObject.state, from its kind on. READY exists only in 3.11. */
enum { COMPACT = 1 << 3, ASCII = 1 << 4, READY = 1 << 5 };

static uint32_t take_code_point(struct sr_slice *utf8, const struct sr_string_form *form) {
    uint32_t code_point = (uint8_t)utf8->bytes[0];
    size_t length = code_point < 0x80 ? 1 : sr_utf8_sequence(*utf8, &code_point);
    *utf8 = (struct sr_slice){utf8->bytes + length, utf8->length - length};
    return code_point == SR_REPLACEMENT_CHARACTER && form->surrogate != 0 ? form->surrogate
                                                                          : code_point;
}

static void set_characters(struct sr_model *model, size_t offset, struct sr_slice utf8,
                           size_t width, const struct sr_string_form *form) {
    if (width == 1 && sr_slice_is_ascii(utf8)) {
        memcpy(model->image.bytes + offset, utf8.bytes, utf8.length);
        return;
    }
    for (; utf8.length > 0; offset += width) {
        uint32_t code_point = take_code_point(&utf8, form);
        sr_copy_own(model->image.bytes + offset, &code_point, width);
    }
}

/* Names are mostly interned, and so hashed. Above the flags that readers need are one for a static
 * string, and padding, which keeps what the allocator left there. */
static void vary_header(struct sr_model *model, uint64_t state, uint64_t noise) {
    enum { FLAG_BITS = 5, INTERNED = 1 };
    uint64_t padding = (noise & 2) != 0 ? noise >> 32 << FLAG_BITS : 0;
    sr_image_set(model, SR_OBJECT_REFCOUNT, 1 + (noise >> 40 >> (noise >> 8) % 24));
    sr_image_set(model, SR_STRING_HASH, noise);
    sr_image_set(model, SR_STRING_STATE,
                 (state | padding) << sr_at(model, SR_STRING_KIND_BIT) | (noise & INTERNED));
}

struct sr_block sr_model_make_string(struct sr_model *model, struct sr_slice utf8, uint32_t code,
                                     struct sr_string_form form) {
    struct sr_block *data = form.data;
    size_t length = sr_slice_is_ascii(utf8) ? utf8.length : 0;
    uint32_t bits = 0;
    for (struct sr_slice rest = {utf8.bytes, utf8.length - length}; rest.length > 0; length++)
        bits |= take_code_point(&rest, &form);
    size_t width = bits <= 0xff ? 1 : bits <= 0xffff ? 2 : 4;
    size_t data_size = (length + 1) * width;
    uint64_t state = width | (bits < 0x80 ? ASCII : 0) | (data == NULL ? COMPACT : 0) |
                     (model->traits->string_ready_bit ? READY : 0);

    if (data != NULL) {
        *data = sr_model_allocate(model, SR_KIND_STRING, data_size, code);
        sr_image_start(model, data_size);
        set_characters(model, 0, utf8, width, &form);
        sr_image_put(model, data->address);
    }
    size_t header = sr_at(model, bits < 0x80 ? SR_STRING_ASCII_DATA : SR_STRING_COMPACT_DATA);
    size_t size = data == NULL ? header + data_size : sr_at(model, SR_STRING_SIZE);
    struct sr_block string = sr_model_allocate(model, SR_KIND_STRING, size, code);
    sr_image_start_object(model, size, SR_TYPE_STRING);
    sr_image_set(model, SR_STRING_LENGTH, length);
    sr_image_set(model, SR_STRING_HASH, UINT64_MAX);
    sr_image_set(model, SR_STRING_STATE, state << sr_at(model, SR_STRING_KIND_BIT));
    if (form.noise != 0)
        vary_header(model, state, form.noise);
    if (data == NULL) {
        set_characters(model, header, utf8, width, &form);
    } else {
        /* ASCII data doubles as the UTF-8 form, whose length and pointer follow PyASCIIObject. */
        uint64_t utf8_form[] = {length, data->address};
        if (bits < 0x80)
            memcpy(model->image.bytes + header, utf8_form, sizeof utf8_form);
        sr_image_set(model, SR_STRING_DATA_POINTER, data->address);
    }
    sr_image_put(model, string.address);
    return string;
}
