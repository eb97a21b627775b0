#include "cpython/model/state.h"

#include <string.h>

#include "base/copy.h"

static uint32_t current_strand(const struct sr_model *model) {
    return model->thread == NULL ? SR_NO_INDEX : model->thread->strand;
}

void sr_put_event(struct sr_model *model, struct sr_event event) {
    event.strand = current_strand(model);
    *SR_PUSH(model->timeline->events) = event;
}

void sr_put(struct sr_model *model, uint64_t address, enum sr_field field, uint64_t value) {
    if (!sr_has(model, field))
        return;
    uint32_t size = sr_fields[field].width;
    if (size < sizeof value)
        value &= (UINT64_C(1) << size * 8) - 1;
    sr_put_event(model, (struct sr_event){address + sr_at(model, field), value, size,
                                          .field = (uint16_t)field});
}

void sr_put_bytes(struct sr_model *model, uint64_t address, const void *bytes, size_t size) {
    sr_timeline_store(model->timeline, current_strand(model), address, bytes, size);
}

void sr_put_pair(struct sr_model *model, uint64_t address, enum sr_field first,
                 uint64_t first_value, enum sr_field second, uint64_t second_value) {
    uint64_t pair[] = {first_value, second_value};
    if (sr_at(model, second) == sr_at(model, first) + SR_WORD) {
        sr_put_bytes(model, address + sr_at(model, first), pair, sizeof pair);
        SR_LAST(model->timeline->events).field = (uint16_t)first;
    } else {
        sr_put(model, address, first, first_value);
        sr_put(model, address, second, second_value);
    }
}

void sr_image_start(struct sr_model *model, size_t size) {
    /* The slack lets a field at the end of an odd layout's structure be set safely. */
    enum { SLACK = 4096 };
    struct sr_text *image = &model->image;
    image->bytes = sr_grow(image->bytes, &image->capacity, size + SLACK, 1);
    image->length = size;
    memset(image->bytes, 0, size);
}

void sr_image_start_object(struct sr_model *model, size_t size, enum sr_model_type type) {
    sr_image_start(model, size);
    sr_image_set(model, SR_OBJECT_REFCOUNT, 1);
    sr_image_set(model, SR_OBJECT_TYPE, model->types[type]);
}

void sr_image_set(struct sr_model *model, enum sr_field field, uint64_t value) {
    if (sr_has(model, field))
        sr_copy_own(model->image.bytes + sr_at(model, field), &value,
                    SR_MIN(sr_fields[field].width, sizeof value));
}

void sr_image_put(struct sr_model *model, uint64_t address) {
    sr_put_bytes(model, address, model->image.bytes, model->image.length);
}

struct sr_block sr_block_begin(struct sr_model *model, enum sr_kind kind, uint64_t address,
                               size_t size, uint32_t code) {
    return (struct sr_block){address, (uint32_t)size,
                             sr_timeline_add_object(model->timeline, kind, address, size, code)};
}

void sr_object_end(struct sr_model *model, uint32_t object) {
    if (object != SR_NO_INDEX)
        model->timeline->objects.items[object].life.last = sr_timeline_end(model->timeline);
}

void sr_thread_release(struct sr_model_thread *thread) {
    SR_RELEASE(thread->levels);
    SR_RELEASE(thread->chunks);
    SR_RELEASE(thread->c_slots);
}

void sr_code_release(struct sr_model_code *code) {
    SR_RELEASE(code->copies);
    SR_RELEASE(code->lines);
}

void sr_code_clear(struct sr_model_code *code, uint32_t slot) {
    SR_SHED(code->copies);
    SR_SHED(code->lines);
    *code = (struct sr_model_code){slot, .lines = code->lines, .copies = code->copies};
}

void sr_list_operation_begin(struct sr_model *model) {
    *SR_PUSH(model->timeline->truth.list_operations) =
        (struct sr_period){sr_timeline_end(model->timeline), SR_FOREVER};
}

void sr_list_operation_end(struct sr_model *model) {
    SR_LAST(model->timeline->truth.list_operations).last = sr_timeline_end(model->timeline);
}
