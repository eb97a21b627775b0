#include "search/libfuzzer/settings.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bugs/bugs.h"
#include "engine/runner/host.h"
#include "engine/runner/layout_file.h"
#include "layout/catalog.h"
#include "search/libfuzzer/control.h"

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value != NULL ? value : "";
}

static bool is_set(const char *name) {
    return variable(name)[0] != '\0' && strcmp(variable(name), "0") != 0;
}

static bool turn_bugs_on(struct sr_error *error) {
    struct sr_slice name;
    return sr_bugs_parse(variable(SR_ENV_BUG), &sr_bugs_on, &name) ||
           sr_fail(error, SR_ENV_BUG ": unknown bug '%.*s': 'stackrace bugs' lists them",
                   SR_SLICE_ARGS(name));
}

static bool find_python(struct sr_setup *setup, struct sr_error *error) {
    static struct sr_layout from_file;
    const char *name = variable(SR_ENV_PYTHON);
    if (name[0] == '\0')
        return true;
    setup->python = sr_layout_named(sr_slice_of(name));
    if (setup->python == NULL && sr_layout_load(name, &from_file, error))
        setup->python = &from_file;
    return setup->python != NULL;
}

static bool check_builds(const struct sr_setup *setup, struct sr_error *error) {
    const struct sr_adapter *adapter = setup->adapter;
    if (setup->python != NULL)
        return sr_adapter_supports(adapter, setup->python) ||
               sr_fail(error, "%s supports Python %s, not %s", adapter->name, adapter->builds,
                       sr_layout_release(setup->python).text);
    for (size_t i = 0; i < sr_layout_builtin_count(); i++)
        if (sr_adapter_supports(adapter, sr_layout_builtin(i)))
            return true;
    return sr_fail(error, "%s supports only Python '%s', which is not built in: name a layout file",
                   adapter->name, adapter->builds);
}

/* A hosted service passes no variables, so the file may also stand beside the program. */
static bool load_accepted(struct sr_setup *setup, const char *program, struct sr_error *error) {
    static struct sr_accepted accepted;
    setup->accepted = &accepted;
    if (variable(SR_ENV_ACCEPT)[0] != '\0')
        return sr_accepted_load(variable(SR_ENV_ACCEPT), &accepted, error);
    struct sr_text path = {0};
    sr_text_printf(&path, "%s.accepted", program);
    bool loaded = access(path.bytes, F_OK) != 0 || sr_accepted_load(path.bytes, &accepted, error);
    sr_text_release(&path);
    return loaded;
}

/* Sets *descriptor to -1 if the variable is not set. */
static bool find_descriptor(const char *name, int *descriptor, struct sr_error *error) {
    uint64_t number = 0;
    *descriptor = -1;
    if (variable(name)[0] == '\0')
        return true;
    if (!sr_slice_number(sr_slice_of(variable(name)), &number) || number > INT_MAX)
        return sr_fail(error, "%s is not a file descriptor", name);
    *descriptor = (int)number;
    return true;
}

static bool map_shared_files(struct sr_fuzz_settings *settings, struct sr_error *error) {
    static struct sr_fuzz_tally unwatched = {.limit = UINT64_MAX};
    static struct sr_fixed_timeline fixed;
    int tally, timeline;
    if (!find_descriptor(SR_ENV_TALLY, &tally, error) ||
        !find_descriptor(SR_ENV_TIMELINE, &timeline, error))
        return false;
    settings->tally =
        tally < 0 ? &unwatched
                  : mmap(NULL, sizeof unwatched, PROT_READ | PROT_WRITE, MAP_SHARED, tally, 0);
    if (settings->tally == MAP_FAILED)
        return sr_fail(error, SR_ENV_TALLY ": %s", strerror(errno));
    settings->fixed = timeline < 0 ? NULL : &fixed;
    return timeline < 0 || sr_fixed_timeline_map(&fixed, timeline, error);
}

bool sr_fuzz_settings_read(struct sr_fuzz_settings *settings, const struct sr_adapter *adapter,
                           const struct sr_fuzz_target *target, const char *program,
                           struct sr_error *error) {
    if (adapter != &sr_core_adapter)
        adapter = sr_adapter_load(adapter, error);
    else if (strcmp(variable(SR_ENV_UNWINDER), sr_batched_core_adapter.name) == 0)
        adapter = &sr_batched_core_adapter;
    if (adapter == NULL)
        return false;
    if (is_set(SR_ENV_UNWINDER) && strcmp(variable(SR_ENV_UNWINDER), adapter->name) != 0)
        return sr_fail(error, SR_ENV_UNWINDER ": this program has %s, not %s", adapter->name,
                       variable(SR_ENV_UNWINDER));
    static struct sr_setup setup;
    setup = (struct sr_setup){.adapter = adapter,
                              .strict = is_set(SR_ENV_STRICT),
                              .judges_faults = is_set(SR_ENV_JUDGE_FAULTS)};
    *settings = (struct sr_fuzz_settings){&setup, is_set(SR_ENV_ALL_TARGETS) ? NULL : target,
                                          .edges_only = is_set(SR_ENV_EDGES_ONLY)};
    if (!find_descriptor(SR_ENV_OLD_BUILD, &setup.old_build, error))
        return false;
    setup.old_build = SR_MAX(setup.old_build, 0);
    return turn_bugs_on(error) && find_python(&setup, error) &&
           load_accepted(&setup, program, error) && map_shared_files(settings, error) &&
           (settings->fixed != NULL || check_builds(&setup, error));
}
