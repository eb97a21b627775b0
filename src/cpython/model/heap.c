#include "cpython/model/heap.h"

#include <string.h>

#include "cpython/model/action_log.h"

enum {
    ALIGNMENT = 16,
    LARGEST_SMALL_OBJECT = 512, /* pymalloc passes larger ones to malloc */
    POOL_SIZE = 16 << 10,
    POOL_HEADER = 48,
    MMAP_THRESHOLD = 64 << 10, /* low enough that every interpreter state is mapped */
    GC_HEADER = 16,            /* before a container, on builds with the GIL */
    FIRST_OBJECTS = 448 << 10,
};

/* Not 4 GiB, which would bring a pool just above that down to the null page. */
#define FAR_ARENA_BIT (UINT64_C(1) << 33)

static uint64_t round_up(uint64_t size, uint64_t unit) {
    return (size + unit - 1) / unit * unit;
}

void sr_model_heap_reset(struct sr_model *model) {
    struct sr_model_heap *heap = &model->heap;
    /* A program that is not position-independent has its heap low, and it may grow past 2 or 4
     * GiB. Those two bases cross that line after about the first thread's own objects. */
    static const uint64_t bases[] = {
        [SR_ADDRESSES_MIDDLE] = SR_MODEL_BASE,
        [SR_ADDRESSES_LOW] = UINT64_C(1) << 29,
        [SR_ADDRESSES_2G] = (UINT64_C(1) << 31) - FIRST_OBJECTS,
        [SR_ADDRESSES_4G] = (UINT64_C(1) << 32) - FIRST_OBJECTS,
        [SR_ADDRESSES_HIGH] = UINT64_C(0x7e00e0000000),
    };
    heap->high_water = model->options.base != 0
                           ? model->options.base
                           : bases[model->process.operands[SR_PROCESS_ADDRESSES]];
    heap->lowest_stack = heap->high_water + SR_MODEL_SPAN;
    heap->has_far_arena = false;
    heap->holes.count = heap->bins.count = heap->freed.count = heap->pools.count =
        heap->idle_stacks.count = 0;
}

void sr_model_heap_release(struct sr_model_heap *heap) {
    SR_RELEASE(heap->holes);
    SR_RELEASE(heap->bins);
    SR_RELEASE(heap->freed);
    SR_RELEASE(heap->pools);
    SR_RELEASE(heap->idle_stacks);
}

uint64_t sr_model_heap_room(const struct sr_model *model) {
    return model->heap.lowest_stack - model->heap.high_water;
}

static void remove_hole(struct sr_model_heap *heap, size_t at) {
    heap->holes.count--;
    memmove(&heap->holes.items[at], &heap->holes.items[at + 1],
            (heap->holes.count - at) * sizeof(struct sr_range));
}

uint64_t sr_model_map(struct sr_model *model, uint64_t size) {
    struct sr_model_heap *heap = &model->heap;
    size = round_up(size, SR_PAGE);
    size_t at = 0;
    while (at < heap->holes.count && heap->holes.items[at].size < size)
        at++;
    uint64_t address = heap->high_water;
    if (at == heap->holes.count) {
        heap->high_water += size;
    } else {
        struct sr_range *hole = &heap->holes.items[at];
        address = hole->address;
        *hole = (struct sr_range){address + size, hole->size - size};
        if (hole->size == 0)
            remove_hole(heap, at);
    }
    sr_put_event(model, (struct sr_event){address, .size = (uint32_t)size, .kind = SR_EVENT_MAP});
    return address;
}

void sr_model_unmap(struct sr_model *model, uint64_t address, uint64_t size) {
    struct sr_model_heap *heap = &model->heap;
    struct sr_range freed = {address, round_up(size, SR_PAGE)};
    sr_put_event(model,
                 (struct sr_event){address, .size = (uint32_t)freed.size, .kind = SR_EVENT_UNMAP});

    size_t at = 0;
    while (at < heap->holes.count &&
           heap->holes.items[at].address + heap->holes.items[at].size < address)
        at++;
    while (at < heap->holes.count && heap->holes.items[at].address <= freed.address + freed.size) {
        freed.address = SR_MIN(freed.address, heap->holes.items[at].address);
        freed.size += heap->holes.items[at].size;
        remove_hole(heap, at);
    }
    if (freed.address + freed.size == heap->high_water) {
        heap->high_water = freed.address;
        return;
    }
    SR_RESERVE(heap->holes, heap->holes.count + 1);
    memmove(&heap->holes.items[at + 1], &heap->holes.items[at],
            (heap->holes.count++ - at) * sizeof(struct sr_range));
    heap->holes.items[at] = freed;
}

static bool is_raw(enum sr_kind kind) {
    return kind == SR_KIND_THREAD || kind == SR_KIND_INTERPRETER;
}

static uint32_t header_before(const struct sr_model *model, enum sr_kind kind) {
    bool container =
        kind == SR_KIND_GENERATOR || kind == SR_KIND_FRAME_OBJECT || kind == SR_KIND_TASK;
    return container && !model->layout->free_threaded ? GC_HEADER : 0;
}

static struct sr_bin *find_bin(struct sr_model_heap *heap, uint32_t size, bool raw) {
    for (size_t i = 0; i < heap->bins.count; i++)
        if (heap->bins.items[i].size == size && heap->bins.items[i].raw == raw)
            return &heap->bins.items[i];
    struct sr_bin *bin = SR_PUSH(heap->bins);
    *bin = (struct sr_bin){size, raw, .newest_freed = SR_NO_INDEX};
    return bin;
}

/* mimalloc and malloc keep their pages mapped. */
static bool is_pymalloc(const struct sr_model *model, const struct sr_bin *bin) {
    return !model->layout->free_threaded && !bin->raw && bin->size <= LARGEST_SMALL_OBJECT;
}

/* The position of the pool that holds the address, or of the first after it. */
static size_t find_pool(const struct sr_model_heap *heap, uint64_t address) {
    size_t low = 0, high = heap->pools.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (heap->pools.items[middle].address + POOL_SIZE <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void count_block(struct sr_model_heap *heap, uint64_t address) {
    size_t at = find_pool(heap, address);
    if (at == heap->pools.count || heap->pools.items[at].address > address) { /* its first */
        SR_RESERVE(heap->pools, heap->pools.count + 1);
        memmove(&heap->pools.items[at + 1], &heap->pools.items[at],
                (heap->pools.count++ - at) * sizeof(struct sr_pool));
        heap->pools.items[at] = (struct sr_pool){address - POOL_HEADER, 0};
    }
    heap->pools.items[at].blocks++;
}

static void move_to_far_arena(struct sr_model *model, struct sr_bin *bin) {
    uint64_t pool = bin->first_pool ^ FAR_ARENA_BIT;
    sr_put_event(model, (struct sr_event){pool, .size = POOL_SIZE, .kind = SR_EVENT_MAP});
    bin->fresh = (struct sr_range){pool + POOL_HEADER, POOL_SIZE - POOL_HEADER};
    bin->newest_freed = SR_NO_INDEX;
    bin->first_pool = 0;
}

static uint64_t take_from_bin(struct sr_model *model, struct sr_bin *bin) {
    if (model->heap.has_far_arena && bin->first_pool != 0)
        move_to_far_arena(model, bin);
    if (bin->newest_freed != SR_NO_INDEX) {
        struct sr_freed_block freed = model->heap.freed.items[bin->newest_freed];
        bin->newest_freed = freed.older;
        return freed.address;
    }
    if (bin->fresh.size < bin->size) {
        uint64_t size = round_up(POOL_HEADER + bin->size, POOL_SIZE);
        bin->fresh = (struct sr_range){sr_model_map(model, size) + POOL_HEADER, size - POOL_HEADER};
        if (bin->first_pool == 0 && !model->heap.has_far_arena && !bin->raw && size == POOL_SIZE)
            bin->first_pool = bin->fresh.address - POOL_HEADER;
    }
    uint64_t address = bin->fresh.address;
    bin->fresh = (struct sr_range){address + bin->size, bin->fresh.size - bin->size};
    return address;
}

struct sr_block sr_model_allocate(struct sr_model *model, enum sr_kind kind, size_t size,
                                  uint32_t code) {
    uint32_t header = header_before(model, kind);
    uint32_t whole = (uint32_t)round_up(header + size, ALIGNMENT);
    struct sr_bin *bin =
        whole >= MMAP_THRESHOLD ? NULL : find_bin(&model->heap, whole, is_raw(kind));
    uint64_t address = bin == NULL ? sr_model_map(model, whole + ALIGNMENT) + ALIGNMENT
                                   : take_from_bin(model, bin);
    if (bin != NULL && is_pymalloc(model, bin))
        count_block(&model->heap, address);
    return sr_block_begin(model, kind, address + header, size, code);
}

/* pymalloc links a freed block through its first word. mimalloc and glibc write more. */
static void link_freed(struct sr_model *model, struct sr_bin *bin, uint64_t address) {
    uint64_t links[3] = {0};
    if (bin->newest_freed != SR_NO_INDEX)
        links[0] = model->heap.freed.items[bin->newest_freed].address;
    size_t words = 1;
    if (model->layout->free_threaded && !bin->raw) {
        words = 3;
    } else if (bin->raw || bin->size > LARGEST_SMALL_OBJECT) {
        links[0] ^= address >> 12;
        links[1] = 0x5d3e9b1f7c2a8e41; /* the tcache key, which is random */
        words = 2;
    }
    sr_put_bytes(model, address, links, SR_MIN(words * SR_WORD, bin->size));
    if (is_pymalloc(model, bin))
        model->heap.pools.items[find_pool(&model->heap, address)].blocks--;
    *SR_PUSH(model->heap.freed) = (struct sr_freed_block){address, bin->newest_freed};
    bin->newest_freed = (uint32_t)model->heap.freed.count - 1;
}

void sr_model_deallocate(struct sr_model *model, struct sr_block *block) {
    if (block->address == 0)
        return;
    enum sr_kind kind = model->timeline->objects.items[block->object].kind;
    uint32_t header = header_before(model, kind);
    uint32_t whole = (uint32_t)round_up(header + block->size, ALIGNMENT);
    sr_object_end(model, block->object);
    if (whole >= MMAP_THRESHOLD)
        sr_model_unmap(model, block->address - header - ALIGNMENT, whole + ALIGNMENT);
    else
        link_freed(model, find_bin(&model->heap, whole, is_raw(kind)), block->address - header);
    *block = (struct sr_block){0};
}

struct sr_block sr_model_make_object(struct sr_model *model, enum sr_model_type type, size_t size,
                                     size_t offset, const uint64_t *words, size_t count) {
    size = SR_MAX(size, offset + count * SR_WORD);
    struct sr_block object = sr_model_allocate(model, SR_KIND_OBJECT, size, SR_NO_INDEX);
    sr_image_start_object(model, size, type);
    if (count > 0)
        memcpy(model->image.bytes + offset, words, count * SR_WORD);
    sr_image_put(model, object.address);
    return object;
}

static bool is_in_empty_pool(const struct sr_model_heap *heap, uint64_t address) {
    return heap->pools.items[find_pool(heap, address)].blocks == 0;
}

static void forget_empty_pools(struct sr_model_heap *heap, struct sr_bin *bin) {
    if (bin->first_pool != 0 && is_in_empty_pool(heap, bin->first_pool))
        bin->first_pool = 0;
    if (bin->fresh.size > 0 && is_in_empty_pool(heap, bin->fresh.address))
        bin->fresh.size = 0;
    for (uint32_t *link = &bin->newest_freed; *link != SR_NO_INDEX;) {
        struct sr_freed_block *freed = &heap->freed.items[*link];
        if (is_in_empty_pool(heap, freed->address))
            *link = freed->older;
        else
            link = &freed->older;
    }
}

const char *sr_step_trim(struct sr_model *model, const struct sr_step *step) {
    struct sr_model_heap *heap = &model->heap;
    size_t kept = 0;
    (void)step;
    while (kept < heap->pools.count && heap->pools.items[kept].blocks > 0)
        kept++;
    if (kept == heap->pools.count)
        return "no arena of pymalloc is empty";
    sr_note_action(model, SR_DO_TRIM, 0, 0);
    for (size_t i = 0; i < heap->bins.count; i++)
        if (is_pymalloc(model, &heap->bins.items[i]))
            forget_empty_pools(heap, &heap->bins.items[i]);
    for (size_t i = kept; i < heap->pools.count; i++) {
        if (heap->pools.items[i].blocks > 0)
            heap->pools.items[kept++] = heap->pools.items[i];
        else
            sr_model_unmap(model, heap->pools.items[i].address, POOL_SIZE);
    }
    heap->pools.count = kept;
    return NULL;
}

const char *sr_step_arena(struct sr_model *model, const struct sr_step *step) {
    (void)step;
    if (model->heap.has_far_arena || model->options.base != 0)
        return "a case has at most one far arena, and a threaded scenario none";
    sr_note_action(model, SR_DO_ARENA, 0, 0);
    model->heap.has_far_arena = true;
    return NULL;
}
