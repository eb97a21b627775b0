#include "cpython/record/address_map.h"

/* One multiplication is hash enough, and several maps are asked about every store. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static struct sr_address_entry *find_slot(const struct sr_address_map *map, uint64_t address) {
    size_t mask = map->slots.count - 1;
    for (size_t i = (address * GOLDEN_RATIO >> 32) & mask;; i = (i + 1) & mask)
        if (map->slots.items[i].address == address || map->slots.items[i].address == 0)
            return &map->slots.items[i];
}

static void grow(struct sr_address_map *map) {
    struct sr_address_map grown = {.used = map->used};
    grown.slots.count = grown.slots.capacity = SR_MAX(map->slots.count * 2, (size_t)256);
    grown.slots.items = sr_alloc(grown.slots.count * sizeof(struct sr_address_entry));
    for (size_t i = 0; i < map->slots.count; i++)
        if (map->slots.items[i].address != 0)
            *find_slot(&grown, map->slots.items[i].address) = map->slots.items[i];
    free(map->slots.items);
    *map = grown;
}

uint64_t sr_address_map_get(const struct sr_address_map *map, uint64_t address) {
    return map->slots.count == 0 ? 0 : find_slot(map, address)->value;
}

void sr_address_map_put(struct sr_address_map *map, uint64_t address, uint64_t value) {
    if (address == 0)
        return;
    if (map->used * 2 >= map->slots.count)
        grow(map);
    struct sr_address_entry *slot = find_slot(map, address);
    map->used += slot->address == 0;
    *slot = (struct sr_address_entry){address, value};
}

void sr_address_map_release(struct sr_address_map *map) {
    SR_RELEASE(map->slots);
    map->used = 0;
}
