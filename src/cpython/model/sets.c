#include "cpython/model/sets.h"

#include <string.h>

#include "cpython/model/heap.h"

enum { ENTRY_SIZE = 2 * SR_WORD, SMALL_SLOTS = 8 };

static uint64_t hash_of(uint64_t key) {
    return key >> 4;
}

static uint64_t entry_address(const struct sr_model *model, const struct sr_model_set *set,
                              size_t slot) {
    uint64_t table = set->table.address != 0
                         ? set->table.address
                         : set->block.address + sr_at(model, SR_SET_SMALL_TABLE);
    return table + slot * ENTRY_SIZE;
}

static size_t find_slot(const struct sr_model_set *set, uint64_t hash, uint64_t key) {
    size_t slot = hash % set->keys.count;
    while (set->keys.items[slot] != key)
        slot = (slot + 1) % set->keys.count;
    return slot;
}

static void put_entry(struct sr_model *model, struct sr_model_set *set, uint64_t key) {
    uint64_t hash = hash_of(key);
    size_t slot = find_slot(set, hash, 0);
    set->keys.items[slot] = key;
    sr_put_bytes(model, entry_address(model, set, slot), &key, SR_WORD);
    sr_put_bytes(model, entry_address(model, set, slot) + SR_WORD, &hash, SR_WORD);
}

static void clear_keys(struct sr_model_set *set, size_t slots) {
    SR_RESERVE(set->keys, slots);
    set->keys.count = slots;
    memset(set->keys.items, 0, slots * sizeof(uint64_t));
}

void sr_set_make(struct sr_model *model, struct sr_model_set *set) {
    *set = (struct sr_model_set){
        sr_model_allocate(model, SR_KIND_SET, sr_at(model, SR_SET_SIZE), SR_NO_INDEX),
        .keys = set->keys};
    clear_keys(set, SMALL_SLOTS);
    sr_image_start_object(model, set->block.size, SR_TYPE_SET);
    sr_image_set(model, SR_SET_MASK, SMALL_SLOTS - 1);
    sr_image_set(model, SR_SET_TABLE, entry_address(model, set, 0));
    sr_image_put(model, set->block.address);
}

/* The new table is published empty. From 3.13 its mask comes first, and overruns the old one. */
static void resize(struct sr_model *model, struct sr_model_set *set) {
    struct sr_model_set old = *set;
    size_t slots = 2 * (size_t)SMALL_SLOTS;
    while (slots <= set->used * 4)
        slots *= 2;
    set->keys = (__typeof__(set->keys)){0};
    clear_keys(set, slots);
    set->table = sr_model_allocate(model, SR_KIND_OBJECT, slots * ENTRY_SIZE, SR_NO_INDEX);
    sr_image_start(model, set->table.size);
    sr_image_put(model, set->table.address);
    if (model->traits->set_mask_first)
        sr_put(model, set->block.address, SR_SET_MASK, slots - 1);
    sr_put(model, set->block.address, SR_SET_TABLE, set->table.address);
    if (!model->traits->set_mask_first)
        sr_put(model, set->block.address, SR_SET_MASK, slots - 1);
    sr_put(model, set->block.address, SR_SET_FILL, set->fill = set->used);
    for (size_t i = 0; i < old.keys.count; i++) {
        uint64_t key = old.keys.items[i];
        if (key != 0 && key != model->async->dummy_key)
            put_entry(model, set, key);
    }
    sr_model_deallocate(model, &old.table);
    SR_RELEASE(old.keys);
}

void sr_set_add(struct sr_model *model, struct sr_model_set *set, uint64_t key) {
    sr_put(model, set->block.address, SR_SET_FILL, ++set->fill);
    sr_put(model, set->block.address, SR_SET_USED, ++set->used);
    put_entry(model, set, key);
    if (set->fill * 5 >= (set->keys.count - 1) * 3)
        resize(model, set);
}

void sr_set_discard(struct sr_model *model, struct sr_model_set *set, uint64_t key) {
    size_t slot = find_slot(set, hash_of(key), key);
    uint64_t entry[] = {model->async->dummy_key, UINT64_MAX};
    set->keys.items[slot] = entry[0];
    sr_put_bytes(model, entry_address(model, set, slot), entry, sizeof entry);
    sr_put(model, set->block.address, SR_SET_USED, --set->used);
}
