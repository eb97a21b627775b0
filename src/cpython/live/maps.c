#include "cpython/live/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool parse_hex(struct sr_slice digits, uint64_t *value) {
    char prefixed[2 + 16] = {'0', 'x'};
    if (digits.length == 0 || digits.length > sizeof prefixed - 2)
        return false;
    memcpy(prefixed + 2, digits.bytes, digits.length);
    return sr_slice_number((struct sr_slice){prefixed, digits.length + 2}, value);
}

/* START-END RIGHTS OFFSET DEVICE INODE [PATH] */
bool sr_region_parse(struct sr_slice line, struct sr_region *region) {
    static const char deleted[] = " (deleted)";
    const size_t mark = sizeof deleted - 1;
    if (!parse_hex(sr_slice_split(&line, '-'), &region->start) ||
        !parse_hex(sr_slice_word(&line), &region->end) || region->end < region->start)
        return false;
    struct sr_slice rights = sr_slice_word(&line);
    if (rights.length != 4 || !parse_hex(sr_slice_word(&line), &region->offset) ||
        sr_slice_word(&line).length == 0 || sr_slice_word(&line).length == 0)
        return false;
    region->readable = rights.bytes[0] == 'r';
    region->writable = rights.bytes[1] == 'w';
    region->executable = rights.bytes[2] == 'x';
    region->shared = rights.bytes[3] == 's';
    while (line.length > 0 && line.bytes[0] == ' ')
        line = (struct sr_slice){line.bytes + 1, line.length - 1};
    region->deleted =
        line.length > mark && memcmp(line.bytes + line.length - mark, deleted, mark) == 0;
    region->path = (struct sr_slice){line.bytes, line.length - (region->deleted ? mark : 0)};
    return true;
}

static int read_text(pid_t pid, struct sr_text *text) {
    char buffer[4096];
    snprintf(buffer, sizeof buffer, "/proc/%d/maps", pid);
    int file = open(buffer, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    ssize_t length;
    while ((length = read(file, buffer, sizeof buffer)) > 0)
        sr_text_append(text, buffer, (size_t)length);
    int cause = length < 0 ? errno : 0;
    close(file);
    return cause;
}

int sr_maps_read(pid_t pid, struct sr_maps *maps) {
    sr_text_clear(&maps->text);
    maps->regions.count = 0;
    int cause = read_text(pid, &maps->text);
    for (struct sr_slice rest = sr_text_slice(&maps->text); cause == 0 && rest.length > 0;) {
        struct sr_region region;
        if (sr_region_parse(sr_slice_split(&rest, '\n'), &region))
            *SR_PUSH(maps->regions) = region;
    }
    return cause;
}

const struct sr_region *sr_maps_find(const struct sr_maps *maps, uint64_t address) {
    size_t low = 0;
    for (size_t high = maps->regions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct sr_region *region = &maps->regions.items[middle];
        if (address < region->start)
            high = middle;
        else if (address >= region->end)
            low = middle + 1;
        else
            return region;
    }
    return NULL;
}

void sr_maps_release(struct sr_maps *maps) {
    SR_RELEASE(maps->regions);
    sr_text_release(&maps->text);
}
