/* The target's allocators. Each hands a freed address to the very next request that fits, and
 * leaves the remains that the real one does. Mappings and pools share the low addresses, so either
 * can come to lie where a chunk was. C stacks lie above them all, as a thread's does its chunks. */
#ifndef SR_CPYTHON_MODEL_HEAP_H
#define SR_CPYTHON_MODEL_HEAP_H

#include "cpython/model/state.h"

void sr_model_heap_reset(struct sr_model *model);
void sr_model_heap_release(struct sr_model_heap *heap);
/* The free addresses, not counting holes. */
uint64_t sr_model_heap_room(const struct sr_model *model);

/* mmap and munmap. The lowest hole that fits is used. */
uint64_t sr_model_map(struct sr_model *model, uint64_t size);
void sr_model_unmap(struct sr_model *model, uint64_t address, uint64_t size);

/* The object allocator for Python objects, and malloc for the other kinds. The memory holds
 * whatever was there before. Freeing ends the object, and does nothing to an all-zero block. */
struct sr_block sr_model_allocate(struct sr_model *model, enum sr_kind kind, size_t size,
                                  uint32_t code);
void sr_model_deallocate(struct sr_model *model, struct sr_block *block);

/* An object of a type that only its type and some words matter for. `words` follow its header. */
struct sr_block sr_model_make_object(struct sr_model *model, enum sr_model_type type, size_t size,
                                     size_t offset, const uint64_t *words, size_t count);

/* A step: unmaps each pool of small objects that has none left, as pymalloc does an empty arena.
 * Returns why it cannot run, or null. */
const char *sr_step_trim(struct sr_model *model, const struct sr_step *step);
/* A step: the next objects of each size lie where the first ones do, but for one high bit. */
const char *sr_step_arena(struct sr_model *model, const struct sr_step *step);

#endif
