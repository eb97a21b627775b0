#include "engine/runner/host.h"

#include <string.h>

#include "layout/catalog.h"

static _Thread_local struct sr_host *current_host;

void sr_host_make_current(struct sr_host *host) {
    current_host = host;
}

const struct sr_adapter *sr_adapter_load(const struct sr_adapter *linked, struct sr_error *error) {
    static const size_t sizes[SR_ADAPTER_ABI + 1] = {0, offsetof(struct sr_adapter, hook),
                                                     sizeof(struct sr_adapter)};
    static struct sr_adapter adapter;
    if (linked->abi == 0 || linked->abi > SR_ADAPTER_ABI) {
        sr_fail(error, "the linked adapter has abi %u: set it to SR_ADAPTER_ABI (%d) and rebuild",
                linked->abi, SR_ADAPTER_ABI);
        return NULL;
    }
    memcpy(&adapter, linked, sizes[linked->abi]);
    if (adapter.name != NULL && adapter.reset != NULL && adapter.sample != NULL)
        return &adapter;
    sr_fail(error, "the linked adapter must set name, reset and sample");
    return NULL;
}

struct sr_dialect sr_adapter_dialect(const struct sr_adapter *adapter) {
    struct sr_dialect dialect = adapter->dialect;
    if (dialect.shows & SR_STITCHES_TASKS)
        dialect.omits |= SR_OMITS_NATIVE;
    return dialect;
}

bool sr_adapter_supports(const struct sr_adapter *adapter, const struct sr_layout *layout) {
    if (adapter->builds == NULL)
        return true;
    struct sr_build_name series = sr_layout_series(layout);
    struct sr_build_name release = sr_layout_release(layout);
    struct sr_slice rest = sr_slice_of(adapter->builds);
    for (struct sr_slice word; (word = sr_slice_word(&rest)).length > 0;)
        if (sr_slice_is(word, series.text) || sr_slice_is(word, release.text))
            return true;
    return false;
}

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

bool sr_adapter_is_in_process(const struct sr_adapter *adapter) {
    return (adapter->dialect.shows & SR_RUNS_IN_PROCESS) != 0 || adapter->symbols != NULL ||
           adapter->hook != NULL;
}

size_t sr_read_some(struct sr_host *host, uint64_t address, void *buffer, size_t length) {
    /* An empty vector's buffer may be null. */
    return length == 0 ? 0 : host->read(host->context, address, buffer, length);
}

bool sr_read(struct sr_host *host, uint64_t address, void *buffer, size_t length) {
    return sr_read_some(host, address, buffer, length) == length;
}

bool sr_read_current(uint64_t address, void *buffer, size_t length) {
    return current_host != NULL && sr_read(current_host, address, buffer, length);
}

bool sr_write(struct sr_host *host, uint64_t address, const void *bytes, size_t length) {
    return host->write(host->context, address, bytes, length) == length;
}

void sr_note_use(struct sr_host *host, const void *bytes, size_t length) {
    if (host->on_use != NULL)
        host->on_use(host->use_context, bytes, length);
}

uint64_t sr_runtime_address(const struct sr_host *host) {
    return host->timeline->runtime;
}

uint64_t sr_symbol_address(const struct sr_host *host, const char *name) {
    const struct sr_timeline_symbol *symbol = sr_timeline_find_symbol(host->timeline, name);
    return symbol != NULL && sr_period_holds(symbol->life, host->attached) ? symbol->address : 0;
}

uint32_t sr_python_version(const struct sr_host *host) {
    return host->timeline->layout.version;
}

bool sr_python_free_threaded(const struct sr_host *host) {
    return host->timeline->layout.free_threaded;
}

bool sr_thread_at(const struct sr_host *host, size_t index, uint64_t *thread_id,
                  uint64_t *native_thread_id) {
    const struct sr_truth *truth = &host->timeline->truth;
    for (size_t i = 0; i < truth->strands.count; i++) {
        const struct sr_strand *strand = &truth->strands.items[i];
        if (strand->kind == SR_STRAND_THREAD && index-- == 0) {
            *thread_id = strand->alias;
            *native_thread_id = strand->id;
            return true;
        }
    }
    return false;
}

void sr_report_thread(struct sr_host *host, uint64_t id) {
    sr_answer_add_stack(host->answer, SR_STRAND_THREAD, id);
}

void sr_report_task(struct sr_host *host, uint64_t id, uint64_t parent, const char *name,
                    size_t name_length) {
    sr_answer_add_stack(host->answer, SR_STRAND_TASK, id);
    sr_answer_describe(host->answer, parent, (struct sr_slice){name, name_length});
}

void sr_report_greenlet(struct sr_host *host, uint64_t id, uint64_t parent) {
    sr_answer_add_stack(host->answer, SR_STRAND_GREENLET, id);
    sr_answer_describe(host->answer, parent, sr_slice_of(""));
}

void sr_report_loop(struct sr_host *host) {
    if (host->answer->frame_count > 0)
        host->answer->frames[host->answer->frame_count - 1].loop = true;
}

void sr_report_frame(struct sr_host *host, const char *name, size_t name_length, const char *file,
                     size_t file_length, int32_t line) {
    if (host->on_frame != NULL)
        host->on_frame(host->use_context);
    sr_answer_add_frame(host->answer, (struct sr_slice){name, name_length},
                        (struct sr_slice){file, file_length}, line);
}

void sr_report_native(struct sr_host *host) {
    if (host->on_frame != NULL)
        host->on_frame(host->use_context);
    sr_answer_add_native(host->answer);
}

void sr_report_cut(struct sr_host *host) {
    if (host->answer->stack_count > 0)
        host->answer->stacks[host->answer->stack_count - 1].cut = true;
}

void sr_report_declined(struct sr_host *host) {
    if (host->answer->stack_count > 0)
        host->answer->stacks[host->answer->stack_count - 1].declined = true;
}

void sr_report_partial(struct sr_host *host) {
    host->answer->partial = true;
}

void sr_report_failure(struct sr_host *host, struct sr_slice message) {
    sr_report_partial(host);
    sr_answer_set_remark(host->answer, message);
}
