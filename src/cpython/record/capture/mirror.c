#include "cpython/record/capture/mirror.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "cpython/live/remote.h"
#include "cpython/record/address_map.h"
#include "cpython/record/recording.h"
#include "engine/timeline/memory.h"

enum {
    PAGE_WORDS = SR_PAGE / SR_WORD,
    BATCH_PAGES = 512,     /* of /proc/PID/pagemap in one read */
    LARGEST_MAP = 1 << 30, /* an event's size has 32 bits */
    CONSTANT_REACH = 256,  /* a name or a small table may run this far past a pointer to it */
    COPIED_PAGES = 32,     /* of memory in one read */
    SETTLED_SLOTS = 1024,
    LARGEST_IMAGE = 1 << 30,
};

/* Bits of a /proc/PID/pagemap entry. */
#define PAGE_RESIDENT (UINT64_C(3) << 62) /* present or swapped */
#define PAGE_FROM_FILE (UINT64_C(1) << 61)

struct sr_mirror {
    pid_t pid;
    int pagemap; /* -1 if the kernel has none: then every page is read */
    struct sr_timeline *timeline;
    struct sr_memory *memory;
    struct sr_maps_source source;
    struct sr_maps maps;
    uint64_t pages;
    uint64_t code_epoch;
    uint32_t strand;
    bool in_image;
    SR_ARRAY(uint64_t) wanted;     /* read-only pages that something points to */
    struct sr_address_map offered; /* the code epoch in which each was last wanted */
    /* Pages that a stored word has pointed to, and that need nothing more until the
     * mappings change. Most words point where others did. */
    uint64_t settled[SETTLED_SLOTS];
    uint64_t constants_end; /* no read-only page of the program lies above it */
    uint64_t copied[COPIED_PAGES][PAGE_WORDS];
};

static uint64_t page_of(uint64_t address) {
    return address - address % SR_PAGE;
}

static struct sr_memory *replayed(struct sr_mirror *mirror) {
    sr_memory_advance(mirror->memory, sr_timeline_end(mirror->timeline));
    return mirror->memory;
}

static bool is_held(struct sr_mirror *mirror, uint64_t address) {
    return sr_memory_page(replayed(mirror), address) != NULL;
}

uint64_t sr_mirror_word(struct sr_mirror *mirror, uint64_t address) {
    return sr_memory_number(replayed(mirror), address, SR_WORD);
}

const struct sr_region *sr_mirror_region(const struct sr_mirror *mirror, uint64_t address) {
    return sr_maps_find(&mirror->maps, address);
}

uint64_t sr_mirror_code_epoch(const struct sr_mirror *mirror) {
    return mirror->code_epoch;
}

uint64_t sr_mirror_pages(const struct sr_mirror *mirror) {
    return mirror->pages;
}

void sr_mirror_act_as(struct sr_mirror *mirror, uint32_t strand) {
    mirror->strand = strand;
}

static void append_mapping(struct sr_mirror *mirror, enum sr_event_kind kind, uint64_t start,
                           uint64_t end) {
    mirror->pages += (end - start) / SR_PAGE;
    for (; start < end; start += LARGEST_MAP)
        *SR_PUSH(mirror->timeline->events) =
            (struct sr_event){.kind = (uint8_t)kind,
                              .address = start,
                              .size = (uint32_t)SR_MIN(end - start, (uint64_t)LARGEST_MAP),
                              .strand = mirror->strand};
}

/* Older linkers put constants among the machine code, in one mapping from the start of the file.
 * Only the names there matter. */
static bool looks_like_name(const struct sr_mirror *mirror, uint64_t address) {
    unsigned char text[64];
    size_t length = 0;
    if (!sr_remote_read(mirror->pid, address, text, sizeof text))
        return false;
    while (length < sizeof text && (isalnum(text[length]) || text[length] == '_' ||
                                    text[length] == '.' || text[length] == ' '))
        length++;
    return length >= 3 && length < sizeof text && text[length] == '\0';
}

static void want_page(struct sr_mirror *mirror, uint64_t page) {
    if (sr_address_map_get(&mirror->offered, page) != mirror->code_epoch)
        *SR_PUSH(mirror->wanted) = page;
    sr_address_map_put(&mirror->offered, page, mirror->code_epoch);
}

/* Returns whether the same goes for every pointer into its page. */
static bool want_constant(struct sr_mirror *mirror, uint64_t pointer) {
    const struct sr_region *region = sr_mirror_region(mirror, pointer);
    if (region == NULL || !region->readable || region->writable)
        return true;
    if (region->executable && (!mirror->in_image || region->offset != 0))
        return true;
    if (region->executable && !looks_like_name(mirror, pointer))
        return false;
    uint64_t reach = pointer + CONSTANT_REACH;
    want_page(mirror, page_of(pointer));
    want_page(mirror, page_of(SR_MIN(reach, region->end - 1)));
    return page_of(reach) != page_of(pointer);
}

static void want_constants(struct sr_mirror *mirror, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t page = words[i] / SR_PAGE, *slot = &mirror->settled[page % SETTLED_SLOTS];
        if (page != 0 && words[i] < mirror->constants_end && *slot != page &&
            want_constant(mirror, words[i]))
            *slot = page;
    }
}

/* In the image, one store covers all that differs in a page. */
static void append_differences(struct sr_mirror *mirror, uint64_t address, const uint64_t *real,
                               const uint64_t *held, size_t count) {
    for (size_t first = 0; first < count; first++) {
        if (real[first] == held[first])
            continue;
        size_t last = first;
        for (size_t i = first + 1; i < count && (mirror->in_image || i == last + 1); i++)
            if (real[i] != held[i])
                last = i;
        sr_timeline_store(mirror->timeline, mirror->strand, address + first * SR_WORD, real + first,
                          (last - first + 1) * SR_WORD);
        want_constants(mirror, real + first, last - first + 1);
        first = last;
    }
}

/* `address` and `size` are whole words in one page. `real` is all of that page. */
static void compare_words(struct sr_mirror *mirror, uint64_t address, size_t size,
                          const uint64_t *real) {
    const uint64_t *held = sr_memory_page(replayed(mirror), address);
    size_t first = address % SR_PAGE / SR_WORD;
    if (held != NULL && held != real && memcmp(real + first, held + first, size) != 0)
        append_differences(mirror, address, real + first, held + first, size / SR_WORD);
}

static void append_constants(struct sr_mirror *mirror) {
    while (mirror->wanted.count > 0) {
        uint64_t page = mirror->wanted.items[--mirror->wanted.count];
        uint64_t real[PAGE_WORDS];
        if (is_held(mirror, page) || !sr_remote_read(mirror->pid, page, real, sizeof real))
            continue;
        append_mapping(mirror, SR_EVENT_MAP, page, page + SR_PAGE);
        compare_words(mirror, page, SR_PAGE, real);
    }
}

static void read_pagemap(const struct sr_mirror *mirror, uint64_t page, uint64_t *entries,
                         size_t count) {
    ssize_t size = (ssize_t)(count * sizeof *entries);
    if (pread(mirror->pagemap, entries, (size_t)size, (off_t)(page / SR_PAGE * SR_WORD)) != size)
        for (size_t i = 0; i < count; i++)
            entries[i] = PAGE_RESIDENT;
}

static bool is_past_limit(const struct sr_mirror *mirror) {
    return mirror->timeline->bytes.length >
           (mirror->in_image ? LARGEST_IMAGE : SR_RECORDING_BYTES_LIMIT);
}

enum untouched { SKIP_UNTOUCHED, COMPARE_UNTOUCHED };

/* A private page with no file that is not resident holds zeros. Reading it would only be slow: a
 * free-threaded build maps a gigabyte of them. */
static bool is_untouched(const struct sr_region *region, uint64_t entry) {
    return !(entry & PAGE_RESIDENT) && !region->shared &&
           (region->path.length == 0 || region->path.bytes[0] == '[');
}

static void compare_part(struct sr_mirror *mirror, const struct sr_region *region, uint64_t start,
                         uint64_t end, enum untouched untouched) {
    uint64_t entries[BATCH_PAGES];
    uint64_t copied_start = 0, copied_end = 0;
    size_t count = 0;
    for (uint64_t page = page_of(start), i = 0; page < end && !is_past_limit(mirror);
         page += SR_PAGE, i = (i + 1) % BATCH_PAGES) {
        if (i == 0) {
            count = SR_MIN((end - page + SR_PAGE - 1) / SR_PAGE, (uint64_t)BATCH_PAGES);
            read_pagemap(mirror, page, entries, count);
        }
        uint64_t from = SR_MAX(start, page), size = SR_MIN(end, page + SR_PAGE) - from;
        if (is_untouched(region, entries[i])) {
            if (untouched == COMPARE_UNTOUCHED)
                compare_words(mirror, from, size, sr_zero_page);
            continue;
        }
        if (page >= copied_end) {
            size_t run = 1;
            while (run < COPIED_PAGES && i + run < count && !is_untouched(region, entries[i + run]))
                run++;
            copied_start = page;
            copied_end =
                page + sr_remote_read_some(mirror->pid, page, mirror->copied, run * SR_PAGE);
        }
        if (page < copied_end)
            compare_words(mirror, from, size, mirror->copied[(page - copied_start) / SR_PAGE]);
    }
}

void sr_mirror_compare(struct sr_mirror *mirror, struct sr_extent extent) {
    uint64_t end = extent.address + extent.size + SR_WORD - 1;
    end = end < extent.address ? UINT64_MAX : end - end % SR_WORD;
    for (size_t i = 0; i < mirror->maps.regions.count; i++) {
        const struct sr_region *region = &mirror->maps.regions.items[i];
        if (region->readable && region->start < end && extent.address < region->end)
            compare_part(mirror, region, SR_MAX(region->start, extent.address / SR_WORD * SR_WORD),
                         SR_MIN(region->end, end), COMPARE_UNTOUCHED);
    }
    append_constants(mirror);
}

void sr_mirror_compare_rest(struct sr_mirror *mirror, uint64_t address) {
    const struct sr_region *region = sr_mirror_region(mirror, address);
    if (region != NULL)
        sr_mirror_compare(mirror, (struct sr_extent){address, region->end - address});
}

static bool is_data(const struct sr_region *region) {
    return region->readable && region->writable;
}

static bool is_readable(const struct sr_region *region) {
    return region->readable;
}

void sr_mirror_compare_all(struct sr_mirror *mirror) {
    sr_mirror_remap(mirror);
    for (size_t i = 0; i < mirror->maps.regions.count; i++) {
        const struct sr_region *region = &mirror->maps.regions.items[i];
        if (is_data(region))
            compare_part(mirror, region, region->start, region->end, SKIP_UNTOUCHED);
    }
    append_constants(mirror);
}

void sr_mirror_append(struct sr_mirror *mirror, struct sr_extent extent, const uint64_t *words) {
    want_constants(mirror, words, extent.size / SR_WORD);
    append_constants(mirror);
    sr_timeline_store(mirror->timeline, mirror->strand, extent.address, words, extent.size);
}

void sr_mirror_append_changed(struct sr_mirror *mirror, struct sr_extent extent,
                              const uint64_t *words) {
    const uint64_t *held = sr_memory_page(replayed(mirror), extent.address);
    size_t first = extent.address % SR_PAGE / SR_WORD;
    if (held != NULL)
        append_differences(mirror, extent.address, words, held + first,
                           SR_MIN(extent.size / SR_WORD, PAGE_WORDS - first));
    append_constants(mirror);
}

void sr_mirror_store(struct sr_mirror *mirror, struct sr_extent extent) {
    uint64_t words[PAGE_WORDS];
    if (extent.size == 0)
        return;
    if (!is_held(mirror, extent.address))
        sr_mirror_remap(mirror); /* the main stack grows with no system call */
    if (extent.size > sizeof words ||
        !sr_remote_read(mirror->pid, extent.address, words, extent.size))
        sr_mirror_compare(mirror, extent);
    else
        sr_mirror_append(mirror, extent, words);
}

static void append_change(struct sr_mirror *mirror, enum sr_event_kind kind,
                          const struct sr_region *region, uint64_t start, uint64_t end) {
    if (start >= end)
        return;
    append_mapping(mirror, kind, start, end);
    if (kind == SR_EVENT_MAP)
        compare_part(mirror, region, start, end, SKIP_UNTOUCHED);
}

/* Appends an event for each part of `these` that `counts` and is not so in `those`. */
static void append_changes(struct sr_mirror *mirror, enum sr_event_kind kind,
                           const struct sr_maps *these, const struct sr_maps *those,
                           bool (*counts)(const struct sr_region *)) {
    size_t next = 0;
    for (size_t i = 0; i < these->regions.count; i++) {
        const struct sr_region *region = &these->regions.items[i];
        uint64_t start = region->start;
        if (!counts(region))
            continue;
        while (next < those->regions.count && those->regions.items[next].end <= start)
            next++;
        for (size_t j = next;
             j < those->regions.count && those->regions.items[j].start < region->end; j++) {
            const struct sr_region *other = &those->regions.items[j];
            if (counts(other)) {
                append_change(mirror, kind, region, start, other->start);
                start = other->end;
            }
        }
        append_change(mirror, kind, region, start, region->end);
    }
}

static uint64_t hash_constant_regions(const struct sr_maps *maps) {
    uint64_t hash = 0;
    for (size_t i = 0; i < maps->regions.count; i++) {
        const struct sr_region *region = &maps->regions.items[i];
        if (region->readable && !region->writable)
            hash = sr_mix(sr_mix(hash + region->start) + region->end + region->executable);
    }
    return hash;
}

void sr_mirror_remap(struct sr_mirror *mirror) {
    struct sr_maps old = mirror->maps, fresh = {0};
    if (mirror->source.read(mirror->source.context, &fresh) != 0 || fresh.regions.count == 0) {
        sr_maps_release(&fresh); /* the process is gone, which the next wait will say */
        return;
    }
    mirror->maps = fresh;
    memset(mirror->settled, 0, sizeof mirror->settled);
    for (size_t i = 0; i < fresh.regions.count; i++)
        if (fresh.regions.items[i].readable && !fresh.regions.items[i].writable)
            mirror->constants_end = fresh.regions.items[i].end;
    mirror->code_epoch += hash_constant_regions(&old) != hash_constant_regions(&fresh);
    append_changes(mirror, SR_EVENT_MAP, &fresh, &old, is_data);
    append_changes(mirror, SR_EVENT_UNMAP, &old, &fresh, is_readable);
    append_constants(mirror);
    sr_maps_release(&old);
}

/* Such as relocated tables, which their files cannot give back. */
static void want_changed_constants(struct sr_mirror *mirror, const struct sr_region *region) {
    uint64_t entries[BATCH_PAGES];
    for (uint64_t page = region->start, i = 0; page < region->end;
         page += SR_PAGE, i = (i + 1) % BATCH_PAGES) {
        if (i == 0)
            read_pagemap(mirror, page, entries,
                         SR_MIN((region->end - page) / SR_PAGE, (uint64_t)BATCH_PAGES));
        if ((entries[i] & PAGE_RESIDENT) && !(entries[i] & PAGE_FROM_FILE))
            want_page(mirror, page);
    }
}

struct sr_mirror *sr_mirror_open(pid_t pid, struct sr_maps_source source,
                                 struct sr_timeline *timeline, struct sr_error *error) {
    struct sr_mirror *mirror = sr_alloc(sizeof *mirror);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/pagemap", (int)pid);
    *mirror = (struct sr_mirror){.pid = pid,
                                 .pagemap = open(path, O_RDONLY | O_CLOEXEC),
                                 .timeline = timeline,
                                 .source = source,
                                 .memory = sr_memory_new(),
                                 .code_epoch = 1,
                                 .strand = SR_NO_INDEX,
                                 .in_image = true};
    sr_memory_restart(mirror->memory, timeline, 0);
    sr_mirror_remap(mirror);
    for (size_t i = 0; i < mirror->maps.regions.count; i++) {
        const struct sr_region *region = &mirror->maps.regions.items[i];
        if (region->readable && !region->writable && !region->executable)
            want_changed_constants(mirror, region);
    }
    append_constants(mirror);
    bool fits = !is_past_limit(mirror) && mirror->pages < SR_RECORDING_PAGE_LIMIT / 2;
    mirror->in_image = false;
    timeline->start = sr_timeline_end(timeline);
    if (fits)
        return mirror;
    sr_fail(error,
            "the program is too large to record: the limits are 1 GiB of data and 32 GiB mapped");
    sr_mirror_close(mirror);
    return NULL;
}

void sr_mirror_close(struct sr_mirror *mirror) {
    if (mirror == NULL)
        return;
    if (mirror->pagemap >= 0)
        close(mirror->pagemap);
    sr_memory_free(mirror->memory);
    sr_maps_release(&mirror->maps);
    SR_RELEASE(mirror->wanted);
    sr_address_map_release(&mirror->offered);
    free(mirror);
}

bool sr_mirror_verify(struct sr_mirror *mirror, struct sr_error *error) {
    sr_mirror_remap(mirror);
    sr_instant end = sr_timeline_end(mirror->timeline);
    for (size_t i = 0; i < mirror->maps.regions.count; i++) {
        const struct sr_region *region = &mirror->maps.regions.items[i];
        if (!is_data(region) || region->shared)
            continue;
        compare_part(mirror, region, region->start, region->end, COMPARE_UNTOUCHED);
        if (sr_timeline_end(mirror->timeline) != end)
            return sr_fail(
                error,
                "self-check failed: a write to 0x%" PRIx64 " (%.*s) was missed; "
                "asynchronous I/O and other processes' writes cannot be recorded",
                mirror->timeline->events.items[end].address,
                SR_SLICE_ARGS(region->path.length > 0 ? region->path : sr_slice_of("anonymous")));
    }
    return true;
}
