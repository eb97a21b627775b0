/* The file has the log, then a struct sr_fixed_timeline, then its arrays in the order of
 * each_array. Each starts at a multiple of ALIGNMENT. Only this build ever reads it. */
#include "search/mutate/fixed_timeline.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ALIGNMENT = 16, LOG_SIZE = (sizeof(struct sr_visit_log) / SR_PAGE + 1) * SR_PAGE };

struct array_cursor {
    int file;
    char *mapping; /* null while writing */
    size_t offset;
    bool failed;
};

/* `items` is a pointer's address. Writes the bytes there, or points it at those written. */
static void pass_array(struct array_cursor *cursor, void *items, size_t size) {
    const char *bytes;
    memcpy(&bytes, items, sizeof bytes);
    for (size_t done = 0; cursor->mapping == NULL && !cursor->failed && done < size;) {
        ssize_t count =
            pwrite(cursor->file, bytes + done, size - done, (off_t)(cursor->offset + done));
        cursor->failed = count <= 0;
        done += (size_t)count;
    }
    if (cursor->mapping != NULL) {
        bytes = cursor->mapping + cursor->offset;
        memcpy(items, &bytes, sizeof bytes);
    }
    cursor->offset += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

#define PASS(array) pass_array(cursor, &(array).items, (array).count * sizeof *(array).items)

static void each_array(struct array_cursor *cursor, struct sr_fixed_timeline *fixed) {
    struct sr_timeline *timeline = &fixed->timeline;
    struct sr_truth *truth = &timeline->truth;
    pass_array(cursor, &timeline->bytes.bytes, timeline->bytes.length);
    pass_array(cursor, &truth->text.bytes, truth->text.length);
    PASS(timeline->events);
    PASS(timeline->objects);
    PASS(timeline->symbols);
    PASS(timeline->gaps);
    PASS(timeline->omissions);
    PASS(truth->codes);
    PASS(truth->frames);
    PASS(truth->list_operations);
    PASS(truth->other_parents);
    PASS(truth->strands);
    for (size_t i = 0; i < truth->strands.count; i++) {
        PASS(truth->strands.items[i].stacks);
        PASS(truth->strands.items[i].operations);
    }
    PASS(fixed->instants.segments.list);
    PASS(fixed->instants.kinds);
    PASS(fixed->instants.visits);
    PASS(fixed->segment_kinds);
}

static void list_segment_kinds(struct sr_fixed_timeline *fixed) {
    const struct sr_instants *instants = &fixed->instants;
    for (size_t i = 0; i < instants->segments.list.count; i++)
        *SR_PUSH(fixed->segment_kinds) = SR_NO_INDEX;
    for (size_t i = 0; i < instants->visits.count; i++) {
        const struct sr_visit *visit = &instants->visits.items[i];
        if (visit->warm_at == SR_FOREVER)
            fixed->segment_kinds.items[sr_segment_at(&instants->segments, visit->starts.first)] =
                visit->kind;
    }
}

int sr_fixed_timeline_write(const struct sr_timeline *timeline, const struct sr_instants *instants,
                            struct sr_error *error) {
    struct sr_fixed_timeline fixed = {.timeline = *timeline, .instants = *instants}, *head = &fixed;
    struct array_cursor cursor = {memfd_create("timeline", MFD_CLOEXEC), .offset = LOG_SIZE};
    fixed.timeline.recording = NULL;
    fixed.timeline.step_starts.count = 0;
    list_segment_kinds(&fixed);
    pass_array(&cursor, &head, sizeof fixed);
    each_array(&cursor, &fixed);
    if (cursor.failed) {
        sr_lack(error, "cannot share the timeline with the fuzzers: %s", strerror(errno));
        close(cursor.file);
    }
    SR_RELEASE(fixed.segment_kinds);
    return cursor.failed ? -1 : cursor.file;
}

bool sr_fixed_timeline_map(struct sr_fixed_timeline *fixed, int file, struct sr_error *error) {
    struct stat status = {0};
    fstat(file, &status);
    void *log = mmap(NULL, LOG_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    void *whole = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    if (log == MAP_FAILED || whole == MAP_FAILED)
        return sr_lack(error, "cannot map the timeline: %s", strerror(errno));
    struct array_cursor cursor = {file, whole, LOG_SIZE, false};
    struct sr_fixed_timeline *head = NULL;
    pass_array(&cursor, &head, sizeof *head);
    *fixed = *head;
    fixed->log = log;
    fixed->size = (size_t)status.st_size;
    each_array(&cursor, fixed);
    return true;
}
