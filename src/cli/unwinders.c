#include "cli/unwinders.h"

#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "engine/runner/host.h"
#include "run/isolate/adapter_check.h"
#include "unwinders/profilers/profiler.h"

/* Weak, because only a program built around a user's unwinder defines it. */
#pragma weak sr_linked_adapter

static const struct sr_adapter *loaded; /* from sr_linked_adapter */

const struct sr_adapter *sr_find_unwinder(const char *name, struct sr_error *error) {
    const struct sr_adapter *const linked[] = {&sr_linked_adapter, &sr_core_adapter,
                                               &sr_batched_core_adapter};
    for (size_t i = 0; i < SR_COUNT_OF(linked); i++) {
        if (linked[i] == NULL)
            continue;
        if (name == NULL || linked[i]->name == NULL || strcasecmp(name, linked[i]->name) == 0)
            return i > 0 ? linked[i] : (loaded = sr_adapter_load(linked[i], error));
    }

    if (name != NULL && sr_names_profiler(name))
        return sr_profiler_select(name, error);

    struct sr_text known = {0};
    for (size_t i = 0; i < SR_COUNT_OF(linked); i++)
        if (linked[i] != NULL)
            sr_text_printf(&known, " %s", linked[i]->name);
    sr_profiler_list(&known);
    sr_fail(error, "unknown unwinder '%s': choose from%s, a .profiler file or a command with {pid}",
            name != NULL ? name : "core", sr_text_string(&known));
    sr_text_release(&known);
    return NULL;
}

bool sr_names_unwinder(const char *name) {
    return strcasecmp(name, sr_core_adapter.name) == 0 ||
           strcasecmp(name, sr_batched_core_adapter.name) == 0 ||
           (loaded != NULL && strcasecmp(name, loaded->name) == 0) || sr_names_profiler(name);
}

bool sr_has_linked_unwinder(void) {
    return &sr_linked_adapter != NULL;
}

bool sr_check_unwinder(const struct sr_adapter *adapter, const struct sr_layout *layout,
                       struct sr_error *error) {
    return adapter != loaded || getenv("STACKRACE_SKIP_CHECK") != NULL ||
           sr_check_adapter(adapter, layout, error);
}
