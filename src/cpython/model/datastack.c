#include "cpython/model/datastack.h"

#include "cpython/model/heap.h"

/* DATA_STACK_CHUNK_SIZE, and MINIMUM_OVERHEAD words beyond the frame. */
enum { CHUNK_SIZE = 16 << 10, CHUNK_OVERHEAD = 1000 * SR_WORD };

static uint64_t data_of(const struct sr_model *model, const struct sr_model_chunk *chunk) {
    return chunk->block.address + sr_at(model, SR_CHUNK_DATA);
}

static void unmap_chunk(struct sr_model *model, struct sr_block *chunk) {
    if (chunk->address == 0)
        return;
    sr_object_end(model, chunk->object);
    sr_model_unmap(model, chunk->address, chunk->size);
    *chunk = (struct sr_block){0};
}

static struct sr_block obtain_chunk(struct sr_model *model, uint32_t size, uint64_t previous) {
    struct sr_model_thread *thread = model->thread;
    struct sr_block chunk = thread->cached_chunk;
    if (chunk.size >= size) {
        thread->cached_chunk = (struct sr_block){0};
        sr_put(model, thread->block.address, SR_THREAD_CACHED_CHUNK, 0);
        sr_put(model, chunk.address, SR_CHUNK_PREVIOUS, previous);
        sr_put(model, chunk.address, SR_CHUNK_TOP, 0);
        return chunk;
    }
    chunk = sr_block_begin(model, SR_KIND_CHUNK, sr_model_map(model, size), size, SR_NO_INDEX);
    sr_put(model, chunk.address, SR_CHUNK_PREVIOUS, previous);
    sr_put(model, chunk.address, SR_CHUNK_LENGTH, size);
    return chunk;
}

static void put_chunk_and_top(struct sr_model *model, const struct sr_model_chunk *chunk) {
    sr_put_pair(model, model->thread->block.address, SR_THREAD_CHUNK, chunk->block.address,
                SR_THREAD_TOP, chunk->top);
}

/* Returns the address of the new chunk's first frame. */
static uint64_t push_chunk(struct sr_model *model, uint32_t frame_size) {
    struct sr_model_thread *thread = model->thread;
    struct sr_model_chunk old =
        thread->chunks.count > 0 ? SR_LAST(thread->chunks) : (struct sr_model_chunk){0};
    uint32_t size = CHUNK_SIZE;
    while (size < frame_size + CHUNK_OVERHEAD)
        size *= 2;
    struct sr_model_chunk chunk = {obtain_chunk(model, size, old.block.address), 0, 0};
    chunk.limit = chunk.block.address + size; /* even if a cached one is larger */
    chunk.top = data_of(model, &chunk);
    if (old.block.address != 0)
        sr_put(model, old.block.address, SR_CHUNK_TOP, (old.top - data_of(model, &old)) / SR_WORD);
    else
        chunk.top += SR_WORD; /* so the root chunk is never popped */
    chunk.top += frame_size;
    *SR_PUSH(thread->chunks) = chunk;
    if (model->traits->publishes_limit_first) {
        sr_put(model, thread->block.address, SR_THREAD_LIMIT, chunk.limit);
        put_chunk_and_top(model, &chunk);
    } else {
        sr_put(model, thread->block.address, SR_THREAD_CHUNK, chunk.block.address);
        sr_put(model, thread->block.address, SR_THREAD_LIMIT, chunk.limit);
        sr_put(model, thread->block.address, SR_THREAD_TOP, chunk.top);
    }
    return chunk.top - frame_size;
}

bool sr_datastack_has_room(const struct sr_model *model, uint32_t size) {
    const struct sr_model_thread *thread = model->thread;
    return thread->chunks.count > 0 &&
           size < SR_LAST(thread->chunks).limit - SR_LAST(thread->chunks).top;
}

uint64_t sr_datastack_claim(struct sr_model *model, uint32_t size) {
    return (SR_LAST(model->thread->chunks).top += size) - size;
}

uint64_t sr_datastack_push(struct sr_model *model, uint32_t size) {
    if (!sr_datastack_has_room(model, size))
        return push_chunk(model, size);
    uint64_t address = sr_datastack_claim(model, size);
    sr_put(model, model->thread->block.address, SR_THREAD_TOP, address + size);
    return address;
}

void sr_datastack_put_limit(struct sr_model *model) {
    sr_put(model, model->thread->block.address, SR_THREAD_LIMIT,
           SR_LAST(model->thread->chunks).limit);
}

static void pop_chunk(struct sr_model *model, enum sr_pop_order order) {
    struct sr_model_thread *thread = model->thread;
    struct sr_block popped = thread->chunks.items[--thread->chunks.count].block;
    struct sr_model_chunk *older = &SR_LAST(thread->chunks);
    older->limit = older->block.address + older->block.size;
    if (order == SR_POP_USUAL || order == SR_POP_LIMIT_LATE)
        put_chunk_and_top(model, older);
    else
        sr_put(model, thread->block.address, SR_THREAD_CHUNK, older->block.address);
    if (order == SR_POP_CHUNK_TOP_LIMIT)
        sr_put(model, thread->block.address, SR_THREAD_TOP, older->top);
    if (!sr_has(model, SR_THREAD_CACHED_CHUNK))
        unmap_chunk(model, &popped);
    if (order != SR_POP_LIMIT_LATE)
        sr_datastack_put_limit(model);
    if (order == SR_POP_CHUNK_LIMIT_TOP)
        sr_put(model, thread->block.address, SR_THREAD_TOP, older->top);
    if (!sr_has(model, SR_THREAD_CACHED_CHUNK))
        return;
    sr_put(model, popped.address, SR_CHUNK_PREVIOUS, 0);
    unmap_chunk(model, &thread->cached_chunk);
    thread->cached_chunk = popped;
    sr_put(model, thread->block.address, SR_THREAD_CACHED_CHUNK, popped.address);
}

bool sr_datastack_pop(struct sr_model *model, uint64_t address, enum sr_pop_order order) {
    struct sr_model_chunk *chunk = &SR_LAST(model->thread->chunks);
    if (address == data_of(model, chunk)) {
        pop_chunk(model, order);
        return order == SR_POP_LIMIT_LATE;
    }
    chunk->top = address;
    sr_put(model, model->thread->block.address, SR_THREAD_TOP, address);
    return false;
}

void sr_datastack_destroy(struct sr_model *model) {
    struct sr_model_thread *thread = model->thread;
    sr_put(model, thread->block.address, SR_THREAD_CHUNK, 0);
    for (; thread->chunks.count > 0; thread->chunks.count--)
        unmap_chunk(model, &SR_LAST(thread->chunks).block);
    unmap_chunk(model, &thread->cached_chunk);
}
