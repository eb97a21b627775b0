#include "cpython/record/capture/core_image.h"

#include <string.h>

#include "cpython/record/annotate.h"
#include "cpython/record/capture/describe.h"
#include "cpython/record/capture/mappings.h"
#include "engine/timeline/memory.h"

enum { LARGEST_CORE_IMAGE = 1 << 30 };

static void map_pages(struct sr_timeline *timeline, uint64_t start, uint64_t end) {
    for (; start < end; start += SR_LAST(timeline->events).size)
        *SR_PUSH(timeline->events) =
            (struct sr_event){.kind = SR_EVENT_MAP,
                              .address = start,
                              .size = (uint32_t)SR_MIN(end - start, (uint64_t)LARGEST_CORE_IMAGE),
                              .strand = SR_NO_INDEX};
}

/* All but machine code, files of data, and room that was only reserved. Older linkers put constants
 * among the code, in one mapping from the start of the file. */
static bool holds_data(const struct sr_core_file *core, size_t index) {
    const struct sr_region *region = &core->maps.regions.items[index];
    const struct sr_core_part *part = &core->parts.items[index];
    if (!region->readable || (region->executable && region->offset != 0))
        return false;
    if (part->file == SIZE_MAX || part->dumped.length == region->end - region->start)
        return part->dumped.length > 0;
    struct sr_slice content = core->files.items[part->file].content;
    return content.length > SELFMAG && memcmp(content.bytes, ELFMAG, SELFMAG) == 0;
}

static bool copy_image(const struct sr_core_file *core, struct sr_timeline *timeline) {
    uint8_t page[SR_PAGE];
    for (size_t i = 0; i < core->maps.regions.count; i++) {
        const struct sr_region *region = &core->maps.regions.items[i];
        if (!holds_data(core, i))
            continue;
        if ((region->end - region->start) / SR_PAGE > SR_RECORDING_PAGE_LIMIT)
            return false;
        map_pages(timeline, region->start, region->end);
        for (uint64_t at = region->start;
             at < region->end && sr_core_file_read(core, at, page, sizeof page) == sizeof page;
             at += SR_PAGE) {
            if (memcmp(page, sr_zero_page, sizeof page) != 0)
                sr_timeline_store(timeline, SR_NO_INDEX, at, page, sizeof page);
            if (timeline->bytes.length > LARGEST_CORE_IMAGE)
                return false;
        }
    }
    timeline->start = sr_timeline_end(timeline);
    return true;
}

/* A profiler opens the files that the process's maps name, so those are the files at hand. */
static void describe_core(const struct sr_core_file *core, struct sr_recording *recording) {
    struct sr_maps maps = {0};
    for (size_t i = 0; i < core->maps.regions.count; i++) {
        struct sr_region region = core->maps.regions.items[i];
        size_t file = core->parts.items[i].file;
        if (file != SIZE_MAX && core->files.items[file].found != NULL)
            region.path = sr_slice_of(core->files.items[file].found);
        *SR_PUSH(maps.regions) = region;
    }
    sr_mappings_add(recording, &maps, NULL);
    sr_maps_release(&maps);
    recording->pid = (uint32_t)core->pid;
    recording->executable = sr_strdup(sr_core_file_locate(core, sr_slice_of(core->executable)));
    recording->directory = sr_strdup("/");
    *SR_PUSH(recording->arguments) = sr_strdup(recording->executable);
    *SR_PUSH(recording->tids) = recording->pid;
    for (size_t i = 0; i < core->tids.count; i++)
        if (core->tids.items[i] != recording->pid)
            *SR_PUSH(recording->tids) = core->tids.items[i];
}

static bool make_timeline(const struct sr_attached *process, struct sr_trace *trace,
                          struct sr_error *error) {
    if (!sr_describe_attached(process, &trace->timeline, error))
        return false;
    if (!copy_image(process->space.core, &trace->timeline))
        return sr_fail(error, "it holds more than the limit of %d MB", LARGEST_CORE_IMAGE >> 20);
    return sr_annotate(trace, error) &&
           (trace->timeline.truth.strands.count > 0 || sr_fail(error, "it holds no Python thread"));
}

bool sr_recording_of_core(const char *path, const char *sysroot, const struct sr_layout *layout,
                          struct sr_recording *recording, struct sr_error *error) {
    struct sr_core_file core;
    struct sr_attached process;
    struct sr_trace trace = {0};
    struct sr_error cause;
    bool made = sr_core_file_open(&core, path, sysroot, error) &&
                sr_attach_core(&core, path, layout, &process, error);
    if (made) {
        describe_core(&core, recording);
        for (size_t i = 0; i < recording->tids.count; i++)
            *SR_PUSH(trace.tids) = recording->tids.items[i];
        made =
            make_timeline(&process, &trace, &cause) || sr_fail(error, "%s: %s", path, cause.text);
        recording->timeline = trace.timeline;
        trace.timeline = (struct sr_timeline){0};
        sr_attached_release(&process);
    }
    sr_trace_release(&trace);
    sr_core_file_release(&core);
    return made;
}
