#include "unwinders/profilers/process_image.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "engine/timeline/memory.h"

/* Where the kernel starts a line's path. */
enum { MAPS_PATH_COLUMN = 73 };

struct sr_process_image {
    const struct sr_recording *recording;
    struct sr_memory *opening; /* stays at the instant when the window opened */
    struct sr_text maps;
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

struct sr_process_image *sr_process_image_new(const struct sr_recording *recording,
                                              const struct sr_timeline *timeline) {
    struct sr_process_image *process_image = sr_alloc(sizeof *process_image);
    process_image->recording = recording;
    process_image->opening = sr_memory_new();
    sr_memory_restart(process_image->opening, timeline, timeline->start);
    for (size_t i = 0; i < recording->mappings.count; i++)
        append_maps_line(&process_image->maps, &recording->mappings.items[i]);
    return process_image;
}

void sr_process_image_free(struct sr_process_image *process_image) {
    if (process_image == NULL)
        return;
    sr_memory_free(process_image->opening);
    sr_text_release(&process_image->maps);
    free(process_image);
}

const char *sr_process_image_executable(const struct sr_process_image *process_image) {
    return process_image->recording->executable;
}

struct sr_slice sr_process_image_maps(const struct sr_process_image *process_image) {
    return sr_text_slice(&process_image->maps);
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

static bool is_recorded(struct sr_process_image *process_image, uint64_t address) {
    char byte = 0;
    return sr_memory_read(process_image->opening, address, &byte, 1) == 1;
}

/* Copies from the file, and then the pages that the recording has on top. The part of the last
 * page that lies past the file's end is zeros. */
static size_t read_constants(struct sr_process_image *process_image,
                             const struct sr_recorded_mapping *mapping, uint64_t address,
                             char *buffer, size_t length) {
    int file = open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return 0;
    length = SR_MIN(length, mapping->end - address);
    ssize_t got = pread(file, buffer, length, (off_t)(mapping->offset + address - mapping->start));
    close(file);
    size_t copied = got > 0 ? (size_t)got : 0;
    while (copied < length && (address + copied) % SR_PAGE != 0)
        buffer[copied++] = 0;
    for (size_t done = 0, part = 0; done < copied; done += part) {
        part = SR_MIN(copied - done, SR_PAGE - (address + done) % SR_PAGE);
        sr_memory_read(process_image->opening, address + done, buffer + done, part);
    }
    return copied;
}

/* How much of a read to ask of the timeline. In a story, a read of the constant pages that it
 * lacks would look like a failure. */
static size_t measure_timeline_part(struct sr_process_image *process_image, uint64_t address,
                                    size_t length) {
    if (find_constant_mapping(process_image, address) == NULL)
        return length;
    size_t part = 0;
    while (part < length && is_recorded(process_image, address + part))
        part += SR_PAGE - (address + part) % SR_PAGE;
    return SR_MIN(part, length);
}

size_t sr_process_image_read(struct sr_process_image *process_image, struct sr_host *host,
                             uint64_t address, void *buffer, size_t length) {
    char *bytes = buffer;
    size_t done = 0;
    while (done < length && (host == NULL || !host->ended)) {
        size_t part = measure_timeline_part(process_image, address + done, length - done);
        if (part > 0 && host != NULL)
            done += sr_read_some(host, address + done, bytes + done, part);
        else if (part > 0)
            done += sr_memory_read(process_image->opening, address + done, bytes + done, part);
        /* A copy that stopped on a recorded page was cut by the schedule. */
        if (done == length || is_recorded(process_image, address + done))
            break;
        const struct sr_recorded_mapping *mapping =
            find_constant_mapping(process_image, address + done);
        if (mapping == NULL)
            break;
        done += read_constants(process_image, mapping, address + done, bytes + done, length - done);
        if (address + done != mapping->end)
            break;
    }
    return done;
}

size_t sr_process_image_write(struct sr_process_image *process_image, struct sr_host *host,
                              uint64_t address, const void *bytes, size_t length) {
    if (host == NULL)
        return sr_memory_write(process_image->opening, address, bytes, length);
    return sr_write(host, address, bytes, length) ? length : 0;
}
