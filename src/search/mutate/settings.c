#include "search/mutate/settings.h"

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

static bool find_python(struct sr_fuzz_settings *settings, struct sr_error *error) {
    static struct sr_layout from_file;
    const char *name = variable(SR_ENV_PYTHON);
    if (name[0] == '\0')
        return true;
    settings->python = sr_layout_named(sr_slice_of(name));
    if (settings->python == NULL && sr_layout_load(name, &from_file, error))
        settings->python = &from_file;
    return settings->python != NULL;
}

static bool check_builds(const struct sr_fuzz_settings *settings, struct sr_error *error) {
    const struct sr_adapter *adapter = settings->adapter;
    if (settings->python != NULL)
        return sr_adapter_supports(adapter, settings->python) ||
               sr_fail(error, "%s supports Python %s, not %s", adapter->name, adapter->builds,
                       sr_layout_release(settings->python).text);
    for (size_t i = 0; i < sr_layout_builtin_count(); i++)
        if (sr_adapter_supports(adapter, sr_layout_builtin(i)))
            return true;
    return sr_fail(error, "%s supports only Python '%s', which is not built in: name a layout file",
                   adapter->name, adapter->builds);
}

/* A hosted service passes no variables, so the file may also stand beside the program. */
static bool load_accepted(struct sr_fuzz_settings *settings, const char *program,
                          struct sr_error *error) {
    static struct sr_accepted accepted;
    settings->accepted = &accepted;
    if (variable(SR_ENV_ACCEPT)[0] != '\0')
        return sr_accepted_load(variable(SR_ENV_ACCEPT), &accepted, error);
    struct sr_text path = {0};
    sr_text_printf(&path, "%s.accepted", program);
    bool loaded = access(path.bytes, F_OK) != 0 || sr_accepted_load(path.bytes, &accepted, error);
    sr_text_release(&path);
    return loaded;
}

static bool map_tally(struct sr_fuzz_settings *settings, struct sr_error *error) {
    static struct sr_fuzz_tally unwatched = {.limit = UINT64_MAX};
    uint64_t descriptor = 0;
    settings->tally = &unwatched;
    if (variable(SR_ENV_TALLY)[0] == '\0')
        return true;
    if (!sr_slice_number(sr_slice_of(variable(SR_ENV_TALLY)), &descriptor) || descriptor > INT_MAX)
        return sr_fail(error, SR_ENV_TALLY " is not a file descriptor");
    void *shared =
        mmap(NULL, sizeof unwatched, PROT_READ | PROT_WRITE, MAP_SHARED, (int)descriptor, 0);
    if (shared == MAP_FAILED)
        return sr_fail(error, SR_ENV_TALLY ": %s", strerror(errno));
    settings->tally = shared;
    return true;
}

bool sr_fuzz_settings_read(struct sr_fuzz_settings *settings, const struct sr_adapter *adapter,
                           const char *program, struct sr_error *error) {
    if (adapter == &sr_core_adapter &&
        strcmp(variable(SR_ENV_UNWINDER), sr_batched_core_adapter.name) == 0)
        adapter = &sr_batched_core_adapter;
    if (is_set(SR_ENV_UNWINDER) && adapter->name != NULL &&
        strcmp(variable(SR_ENV_UNWINDER), adapter->name) != 0)
        return sr_fail(error, SR_ENV_UNWINDER ": this program has %s, not %s", adapter->name,
                       variable(SR_ENV_UNWINDER));
    *settings = (struct sr_fuzz_settings){.adapter = adapter,
                                          .strict = is_set(SR_ENV_STRICT),
                                          .edges_only = is_set(SR_ENV_EDGES_ONLY)};
    if (adapter->abi != SR_ADAPTER_ABI || adapter->name == NULL || adapter->reset == NULL ||
        adapter->sample == NULL)
        return sr_fail(error, "the adapter must set abi to SR_ADAPTER_ABI, name, reset and sample");
    return turn_bugs_on(error) && find_python(settings, error) && check_builds(settings, error) &&
           load_accepted(settings, program, error) && map_tally(settings, error);
}
