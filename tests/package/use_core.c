/* Links the shipped core, and samples a target that cannot be read. */
#include <stackrace/unwind.h>

static size_t read_nothing(void *context, uint64_t address, void *buffer, size_t length) {
    (void)context, (void)address, (void)buffer, (void)length;
    return 0;
}

int main(void) {
    struct sr_target target = {.runtime = 4096, .read = read_nothing};
    struct sr_unwinder *unwinder = sr_unwinder_new(sr_layout_nearest(0x030d00f0, false), &target);
    bool declined = sr_unwinder_sample(unwinder)->partial;
    sr_unwinder_free(unwinder);
    return declined ? 0 : 1;
}
