/* A hash table from addresses to numbers. Entries are replaced, never removed. */
#ifndef SR_CPYTHON_RECORD_ADDRESS_MAP_H
#define SR_CPYTHON_RECORD_ADDRESS_MAP_H

#include <stdint.h>

#include "base/array.h"

struct sr_address_entry {
    uint64_t address, value;
};

/* All zeros is an empty map. */
struct sr_address_map {
    SR_ARRAY(struct sr_address_entry) slots;
    size_t used;
};

/* 0 for an address that was never put. Address 0 cannot be put. */
uint64_t sr_address_map_get(const struct sr_address_map *map, uint64_t address);
void sr_address_map_put(struct sr_address_map *map, uint64_t address, uint64_t value);
void sr_address_map_release(struct sr_address_map *map);

#endif
