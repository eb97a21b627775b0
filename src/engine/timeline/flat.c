#include "engine/timeline/flat.h"

#include <string.h>
#include <unistd.h>

enum { FLAT_ALIGNMENT = 16 };

void sr_flat_pass(struct sr_flat_cursor *cursor, void *pointer, size_t size) {
    const char *bytes;
    memcpy((void *)&bytes, pointer, sizeof bytes);
    for (size_t done = 0; cursor->mapping == NULL && !cursor->failed && done < size;) {
        ssize_t count =
            pwrite(cursor->file, bytes + done, size - done, (off_t)(cursor->offset + done));
        cursor->failed = count <= 0;
        done += (size_t)count;
    }
    if (cursor->mapping != NULL) {
        bytes = cursor->mapping + cursor->offset;
        memcpy(pointer, (const void *)&bytes, sizeof bytes);
    }
    cursor->offset += (size + FLAT_ALIGNMENT - 1) / FLAT_ALIGNMENT * FLAT_ALIGNMENT;
}

void sr_flat_pass_string(struct sr_flat_cursor *cursor, char **string) {
    const char *bytes = cursor->mapping != NULL ? cursor->mapping + cursor->offset : *string;
    sr_flat_pass(cursor, (void *)string, strlen(bytes) + 1);
}

void sr_flat_pass_timeline(struct sr_flat_cursor *cursor, struct sr_timeline *timeline) {
    struct sr_truth *truth = &timeline->truth;
    sr_flat_pass(cursor, (void *)&timeline->bytes.bytes, timeline->bytes.length);
    sr_flat_pass(cursor, (void *)&truth->text.bytes, truth->text.length);
    SR_FLAT_PASS(cursor, timeline->events);
    SR_FLAT_PASS(cursor, timeline->objects);
    SR_FLAT_PASS(cursor, timeline->symbols);
    SR_FLAT_PASS(cursor, timeline->step_starts);
    SR_FLAT_PASS(cursor, timeline->gaps);
    SR_FLAT_PASS(cursor, timeline->omissions);
    SR_FLAT_PASS(cursor, truth->codes);
    SR_FLAT_PASS(cursor, truth->frames);
    SR_FLAT_PASS(cursor, truth->list_operations);
    SR_FLAT_PASS(cursor, truth->other_parents);
    SR_FLAT_PASS(cursor, truth->strands);
    for (size_t i = 0; i < truth->strands.count; i++) {
        SR_FLAT_PASS(cursor, truth->strands.items[i].stacks);
        SR_FLAT_PASS(cursor, truth->strands.items[i].operations);
    }
}
