/* The file has the log, then a struct sr_fixed_timeline, then its arrays in the order of
 * each_array. */
#include "search/mutate/fixed_timeline.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/timeline/flat.h"

enum { LOG_SIZE = (sizeof(struct sr_visit_log) / SR_PAGE + 1) * SR_PAGE };

static void each_array(struct sr_flat_cursor *cursor, struct sr_fixed_timeline *fixed) {
    sr_flat_pass_timeline(cursor, &fixed->timeline);
    SR_FLAT_PASS(cursor, fixed->instants.segments.list);
    SR_FLAT_PASS(cursor, fixed->instants.kinds);
    SR_FLAT_PASS(cursor, fixed->instants.visits);
    SR_FLAT_PASS(cursor, fixed->segment_kinds);
}

static void list_segment_kinds(struct sr_fixed_timeline *fixed) {
    const struct sr_instants *instants = &fixed->instants;
    for (size_t i = 0; i < instants->segments.list.count; i++)
        *SR_PUSH(fixed->segment_kinds) = SR_NO_INDEX;
    for (size_t i = 0; i < instants->visits.count && fixed->segment_kinds.count > 0; i++) {
        const struct sr_visit *visit = &instants->visits.items[i];
        if (visit->warm_at == SR_FOREVER)
            fixed->segment_kinds.items[sr_segment_at(&instants->segments, visit->starts.first)] =
                visit->kind;
    }
}

int sr_fixed_timeline_write(const struct sr_timeline *timeline, const struct sr_instants *instants,
                            struct sr_error *error) {
    struct sr_fixed_timeline fixed = {.timeline = *timeline, .instants = *instants}, *head = &fixed;
    struct sr_flat_cursor cursor = {memfd_create("timeline", MFD_CLOEXEC), .offset = LOG_SIZE};
    fixed.timeline.recording = NULL;
    fixed.timeline.step_starts.count = 0;
    list_segment_kinds(&fixed);
    sr_flat_pass(&cursor, &head, sizeof fixed);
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
    struct sr_flat_cursor cursor = {file, whole, LOG_SIZE, false};
    struct sr_fixed_timeline *head = NULL;
    sr_flat_pass(&cursor, &head, sizeof *head);
    *fixed = *head;
    fixed->log = log;
    fixed->size = (size_t)status.st_size;
    each_array(&cursor, fixed);
    return true;
}
