#include "unwinders/profilers/process_image.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/random.h"
#include "engine/timeline/checkpoints.h"
#include "engine/timeline/memory.h"

/* Where the kernel starts a line's path. */
enum { MAPS_PATH_COLUMN = 73 };

struct sr_process_image {
    const struct sr_timeline *timeline;
    const struct sr_recording *recording;
    uint64_t checked_files;    /* a hash of the last set that was found unchanged */
    struct sr_memory *opening; /* stays at the instant when the window opened */
    bool opening_loaded;       /* most profilers need only `mapped`, which costs far less */
    /* Only the events that map and unmap, and where each is in the whole timeline. */
    struct sr_timeline remaps;
    struct sr_instants remap_instants;
    struct sr_memory *mapped[2]; /* of those: as the window opened, and as the sample started */
};

/* libdwfl tells files apart by device and inode, so those must be the present file's. */
static void append_maps_line(struct sr_text *maps, const struct sr_recorded_mapping *mapping) {
    struct stat file = {0};
    if (mapping->path[0] != '/' || stat(mapping->path, &file) != 0)
        file = (struct stat){0};
    size_t start = maps->length;
    sr_text_printf(maps, "%08" PRIx64 "-%08" PRIx64 " %c%c%c%c %08" PRIx64 " %02x:%02x %ju ",
                   mapping->start, mapping->end, mapping->protection & PROT_READ ? 'r' : '-',
                   mapping->protection & PROT_WRITE ? 'w' : '-',
                   mapping->protection & PROT_EXEC ? 'x' : '-', mapping->shared ? 's' : 'p',
                   mapping->offset, major(file.st_dev), minor(file.st_dev), (uintmax_t)file.st_ino);
    while (mapping->path[0] != '\0' && maps->length - start < MAPS_PATH_COLUMN)
        sr_text_printf(maps, " ");
    for (const char *byte = mapping->path; *byte != '\0'; byte++) {
        if (*byte == '\n')
            sr_text_printf(maps, "\\012");
        else
            sr_text_append(maps, byte, 1);
    }
    sr_text_printf(maps, "\n");
}

struct sr_process_image *sr_process_image_new(void) {
    struct sr_process_image *process_image = sr_alloc(sizeof *process_image);
    process_image->opening = sr_memory_new();
    process_image->mapped[false] = sr_memory_new();
    process_image->mapped[true] = sr_memory_new();
    return process_image;
}

/* Reading the files takes longer than a short search, so the same ones are checked only once. */
static bool check_mapped_files(struct sr_process_image *process_image, struct sr_error *error) {
    uint64_t files = 1;
    for (size_t i = 0; i < process_image->recording->mappings.count; i++) {
        const struct sr_recorded_mapping *mapping = &process_image->recording->mappings.items[i];
        if ((mapping->protection & PROT_EXEC) && mapping->file_size > 0)
            files = sr_hash(files ^ mapping->file_hash, mapping->path, strlen(mapping->path));
    }
    if (files != process_image->checked_files &&
        !sr_recording_check_files(process_image->recording, error))
        return false;
    process_image->checked_files = files;
    return true;
}

bool sr_process_image_load(struct sr_process_image *process_image,
                           const struct sr_timeline *timeline, struct sr_error *error) {
    process_image->timeline = timeline;
    process_image->recording = timeline->recording;
    process_image->opening_loaded = false;
    process_image->remap_instants.count = 0;
    sr_timeline_clear(&process_image->remaps, &timeline->layout);
    for (sr_instant now = 0, end = sr_timeline_end(timeline); now < end; now++) {
        if (!sr_event_is_mapping(&timeline->events.items[now]))
            continue;
        *SR_PUSH(process_image->remaps.events) = timeline->events.items[now];
        *SR_PUSH(process_image->remap_instants) = now;
        process_image->remaps.start += now < timeline->start;
    }
    sr_memory_restart(process_image->mapped[false], &process_image->remaps, 0);
    sr_memory_restart(process_image->mapped[true], &process_image->remaps, 0);
    return check_mapped_files(process_image, error);
}

void sr_process_image_free(struct sr_process_image *process_image) {
    if (process_image == NULL)
        return;
    sr_memory_free(process_image->opening);
    sr_memory_free(process_image->mapped[false]);
    sr_memory_free(process_image->mapped[true]);
    sr_timeline_release(&process_image->remaps);
    SR_RELEASE(process_image->remap_instants);
    free(process_image);
}

const char *sr_process_image_executable(const struct sr_process_image *process_image) {
    return process_image->recording->executable;
}

bool sr_process_image_start_sample(struct sr_process_image *process_image, sr_instant instant) {
    sr_instant remaps = (sr_instant)sr_instants_before(&process_image->remap_instants, instant);
    if (remaps == sr_memory_instant(process_image->mapped[true]))
        return false;
    sr_memory_restart(process_image->mapped[true], &process_image->remaps, remaps);
    return true;
}

static bool is_recorded(struct sr_process_image *process_image, bool in_sample, uint64_t address) {
    return sr_memory_page(process_image->mapped[in_sample], address) != NULL;
}

/* The recording lists the writable memory of all times, and a profiler may copy a whole mapping. */
void sr_process_image_maps(struct sr_process_image *process_image, bool in_sample,
                           struct sr_text *maps) {
    for (size_t i = 0; i < process_image->recording->mappings.count; i++) {
        const struct sr_recorded_mapping *whole = &process_image->recording->mappings.items[i];
        if (!(whole->protection & PROT_WRITE)) {
            append_maps_line(maps, whole);
            continue;
        }
        for (struct sr_recorded_mapping part = *whole; part.start < whole->end;
             part.start = part.end + SR_PAGE) {
            part.end = part.start;
            while (part.end < whole->end && is_recorded(process_image, in_sample, part.end))
                part.end += SR_PAGE;
            part.offset = whole->path[0] == '/' ? whole->offset + (part.start - whole->start) : 0;
            if (part.start < part.end)
                append_maps_line(maps, &part);
        }
    }
}

void sr_process_image_describe(struct sr_process_image *process_image, bool in_sample,
                               struct sr_text *text) {
    sr_process_image_maps(process_image, in_sample, text);
    sr_text_printf(text, "%" PRIx64 " %s", process_image->checked_files,
                   process_image->recording->executable);
}

static struct sr_memory *load_opening(struct sr_process_image *process_image) {
    if (!process_image->opening_loaded)
        sr_memory_restart(process_image->opening, process_image->timeline, 0);
    process_image->opening_loaded = true;
    return process_image->opening;
}

static const struct sr_recorded_mapping *
find_constant_mapping(const struct sr_process_image *process_image, uint64_t address) {
    for (size_t i = 0; i < process_image->recording->mappings.count; i++) {
        const struct sr_recorded_mapping *mapping = &process_image->recording->mappings.items[i];
        if (address < mapping->start || address >= mapping->end)
            continue;
        bool read_only = (mapping->protection & (PROT_READ | PROT_WRITE)) == PROT_READ;
        return read_only && mapping->file_size > 0 ? mapping : NULL;
    }
    return NULL;
}

/* How many of the bytes lie, from the first on, in pages that are recorded or that are not. */
static size_t measure_run(struct sr_process_image *process_image, const struct sr_host *host,
                          uint64_t address, size_t length, bool recorded) {
    size_t part = 0;
    while (part < length && is_recorded(process_image, host != NULL, address + part) == recorded)
        part += SR_PAGE - (address + part) % SR_PAGE;
    return SR_MIN(part, length);
}

/* The part of the last page that lies past the file's end is zeros. */
static size_t read_constants(const struct sr_recorded_mapping *mapping, uint64_t address,
                             char *buffer, size_t length) {
    int file = open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return 0;
    ssize_t got = pread(file, buffer, length, (off_t)(mapping->offset + address - mapping->start));
    close(file);
    size_t copied = got > 0 ? (size_t)got : 0;
    while (copied < length && (address + copied) % SR_PAGE != 0)
        buffer[copied++] = 0;
    return copied;
}

size_t sr_process_image_read(struct sr_process_image *process_image, struct sr_host *host,
                             uint64_t address, void *buffer, size_t length) {
    char *bytes = buffer;
    size_t done = 0;
    while (done < length && (host == NULL || !host->ended)) {
        /* In a story, a read of the constant pages that the timeline lacks would look like a
         * failure. */
        size_t part = find_constant_mapping(process_image, address + done) == NULL
                          ? length - done
                          : measure_run(process_image, host, address + done, length - done, true);
        if (part > 0 && host != NULL)
            done += sr_read_some(host, address + done, bytes + done, part);
        else if (part > 0)
            done += sr_memory_read(load_opening(process_image), address + done, bytes + done, part);
        /* A copy that stopped on a recorded page was cut by the schedule. */
        if (done == length || is_recorded(process_image, host != NULL, address + done))
            break;
        const struct sr_recorded_mapping *mapping =
            find_constant_mapping(process_image, address + done);
        if (mapping == NULL)
            break;
        part = measure_run(process_image, host, address + done,
                           SR_MIN(length - done, mapping->end - (address + done)), false);
        size_t copied = read_constants(mapping, address + done, bytes + done, part);
        done += copied;
        if (copied < part)
            break;
    }
    return done;
}

size_t sr_process_image_write(struct sr_process_image *process_image, struct sr_host *host,
                              uint64_t address, const void *bytes, size_t length) {
    if (host == NULL)
        return sr_memory_write(load_opening(process_image), address, bytes, length);
    return sr_write(host, address, bytes, length) ? length : 0;
}
