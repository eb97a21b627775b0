#include "run/subject/setup.h"

#include "layout/catalog.h"

bool sr_setup_supports(const struct sr_setup *setup, const struct sr_layout *layout) {
    struct sr_error ignored;
    if (setup->is_profiler && sr_adapter_supports(setup->adapter, layout))
        layout = setup->maker->find_build(layout, &ignored);
    return layout != NULL && sr_adapter_supports(setup->adapter, layout);
}

const struct sr_layout *sr_setup_build(const struct sr_setup *setup,
                                       const struct sr_layout *wanted) {
    const struct sr_layout *build = sr_supported_build(setup->adapter, wanted);
    if (!setup->is_profiler || sr_setup_supports(setup, build))
        return build;
    for (size_t i = sr_layout_main_count(); i > 0; i--)
        if (sr_setup_supports(setup, sr_layout_main(i - 1)))
            return sr_layout_main(i - 1);
    return build;
}
