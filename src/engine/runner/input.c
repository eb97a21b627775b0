#include "engine/runner/input.h"

#include "layout/catalog.h"

const struct sr_layout *sr_supported_build(const struct sr_adapter *adapter,
                                           const struct sr_layout *wanted) {
    size_t count = sr_layout_builtin_count(), first = 0;
    while (sr_layout_builtin(first) != wanted)
        first++;
    if (sr_adapter_supports(adapter, wanted))
        return wanted;
    /* Round the numbered layouts first, so that a new layout never changes a stored input's. */
    for (size_t i = 0; i < count; i++) {
        const struct sr_layout *layout =
            sr_layout_builtin(i < SR_NUMBERED_LAYOUTS ? (first + i) % SR_NUMBERED_LAYOUTS : i);
        if (sr_adapter_supports(adapter, layout))
            return layout;
    }
    return wanted;
}

void sr_input_decode(struct sr_case *test_case, struct sr_slice input,
                     const struct sr_fuzz_target *target, const struct sr_adapter *adapter,
                     const struct sr_layout *python) {
    sr_case_decode(test_case, input, target);
    test_case->layout = python != NULL ? python : sr_supported_build(adapter, test_case->layout);
}
