/* The baseline: an unwinder's fuzzer as they are written today. The same core and bug switches,
 * libFuzzer's own mutators, the input as one frozen flat image, and crashes as the only findings.
 */
#include <stackrace/unwind.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "bugs/bugs.h"
#include "flat_image.h"
#include "layout/catalog.h"
#include "search/libfuzzer/control.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t with_frame;

static size_t read_image(void *context, uint64_t address, void *buffer, size_t length) {
    const struct sr_slice *image = context;
    uint64_t offset = address - SR_FLAT_BASE;
    if (offset >= image->length)
        return 0;
    length = SR_MIN(length, image->length - offset);
    memcpy(buffer, image->bytes + offset, length);
    return length;
}

static void print_count(void) {
    fprintf(stderr, "stat::with_frame: %llu\n", (unsigned long long)with_frame);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    char *names = getenv(SR_ENV_BUG);
    while (names != NULL)
        sr_bugs_on |= sr_bug_mask(strsep(&names, ","));
    return atexit(print_count);
}

static bool has_frame(const struct sr_sample *sample) {
    for (size_t i = 0; i < sample->thread_count; i++)
        for (size_t j = 0; j < sample->threads[i].frame_count; j++)
            if (!sample->threads[i].frames[j].native)
                return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct sr_flat_header header;
    if (size <= sizeof header)
        return 0;
    memcpy(&header, data, sizeof header);
    struct sr_slice image = {(const char *)data + sizeof header, size - sizeof header};
    struct sr_target target = {.context = &image,
                               .runtime = SR_FLAT_BASE + header.runtime % image.length,
                               .read = read_image};
    struct sr_unwinder *unwinder =
        sr_unwinder_new(sr_layout_main(header.build % sr_layout_main_count()), &target);
    if (unwinder != NULL)
        with_frame += has_frame(sr_unwinder_sample(unwinder));
    sr_unwinder_free(unwinder);
    return 0;
}
