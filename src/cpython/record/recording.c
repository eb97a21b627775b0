#include "cpython/record/recording.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void sr_recording_release(struct sr_recording *recording) {
    sr_timeline_release(&recording->timeline);
    free(recording->executable);
    free(recording->directory);
    for (size_t i = 0; i < recording->arguments.count; i++)
        free(recording->arguments.items[i]);
    SR_RELEASE(recording->arguments);
    SR_RELEASE(recording->tids);
    for (size_t i = 0; i < recording->mappings.count; i++)
        free(recording->mappings.items[i].path);
    SR_RELEASE(recording->mappings);
    *recording = (struct sr_recording){0};
}

static bool hash_file(int file, uint64_t *hash) {
    XXH3_state_t state;
    char buffer[1 << 16];
    ssize_t length;
    XXH3_64bits_reset(&state);
    while ((length = read(file, buffer, sizeof buffer)) > 0)
        XXH3_64bits_update(&state, buffer, (size_t)length);
    *hash = XXH3_64bits_digest(&state);
    return length == 0;
}

void sr_recorded_mapping_identify(struct sr_recorded_mapping *mapping) {
    struct stat status;
    uint64_t hash;
    mapping->file_size = mapping->file_hash = 0;
    /* Opening a device or a pipe can block or have effects. */
    if (mapping->path[0] != '/' || stat(mapping->path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    int file = open(mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return;
    if (hash_file(file, &hash)) {
        mapping->file_size = (uint64_t)status.st_size;
        mapping->file_hash = hash;
    }
    close(file);
}

bool sr_recording_check_files(const struct sr_recording *recording, struct sr_error *error) {
    for (size_t i = 0; i < recording->mappings.count; i++) {
        const struct sr_recorded_mapping *then = &recording->mappings.items[i];
        if (!(then->protection & PROT_EXEC) || then->file_size == 0)
            continue;
        struct sr_recorded_mapping now = *then;
        sr_recorded_mapping_identify(&now);
        if (now.file_size != then->file_size || now.file_hash != then->file_hash)
            return sr_lack(error, "%s %s since the recording was made; record it again", then->path,
                           now.file_size == 0 ? "has gone" : "has changed");
    }
    return true;
}
