#include "engine/runner/server.h"

#include <string.h>

void sr_server_restart(struct sr_server *server, const struct sr_timeline *timeline,
                       sr_instant now) {
    server->timeline = timeline;
    server->now = now;
    server->ended = server->injected = false;
}

void sr_server_release(struct sr_server *server) {
    sr_object_lookup_release(&server->lookup);
    SR_RELEASE(server->moves);
    SR_RELEASE(server->mappings);
    SR_RELEASE(server->replaced);
}

static void move_memory(struct sr_server *server, sr_instant instant) {
    server->now = server->memory.move(server->memory.context, instant);
}

static void move_target(struct sr_server *server, sr_instant instant, bool inside_window) {
    struct sr_circumstances *circumstances = server->circumstances;
    move_memory(server, instant);
    if (!inside_window)
        circumstances->window.first = server->now;
    else if (server->now != circumstances->window.last)
        circumstances->advances++;
    circumstances->window.last = server->now;
}

static sr_instant skip_gap(const struct sr_timeline *timeline, sr_instant instant) {
    for (size_t i = 0; i < timeline->gaps.count; i++)
        if (instant > timeline->gaps.items[i].first)
            instant = SR_MAX(instant, timeline->gaps.items[i].last);
    return instant;
}

static sr_instant stop_at_gap(const struct sr_server *server, sr_instant instant) {
    const struct sr_timeline *timeline = server->timeline;
    for (size_t i = 0; i < timeline->gaps.count; i++)
        if (timeline->gaps.items[i].first >= server->now)
            return SR_MIN(instant, timeline->gaps.items[i].first);
    return instant;
}

void sr_server_start_sample(struct sr_server *server, const struct sr_schedule *schedule,
                            size_t position, struct sr_circumstances *circumstances) {
    server->circumstances = circumstances;
    *circumstances = (struct sr_circumstances){.window = {server->now, server->now}};
    server->cue_count = server->fired = 0;
    server->needs_kinds = false;
    memset(server->counts, 0, sizeof server->counts);
    memset(server->due, 0, sizeof server->due);
    if (schedule == NULL)
        return;
    bool closing = position >= schedule->cues.count;
    sr_instant start = closing ? SR_FOREVER : schedule->cues.items[position].instant;
    move_target(server, skip_gap(server->timeline, start), false);
    if (closing)
        return;
    server->cues = &schedule->cues.items[position + 1];
    server->cue_count = sr_schedule_next_sample(schedule, position + 1) - position - 1;
    for (size_t i = 0; i < server->cue_count; i++)
        server->needs_kinds |= server->cues[i].kind != SR_KIND_NONE;
}

/* An advance past the access's end wraps round. */
static void add_move(struct sr_server *server, const struct sr_cue *cue, uint64_t address,
                     size_t length) {
    size_t offset = length == 0 ? 0 : cue->bytes % length;
    offset -= SR_MIN(offset, (address + offset) % sizeof(uint64_t));
    SR_RESERVE(server->moves, server->moves.count + 1);
    size_t at = server->moves.count++;
    for (; at > 0 && server->moves.items[at - 1].offset > offset; at--)
        server->moves.items[at] = server->moves.items[at - 1];
    server->moves.items[at] = (struct sr_move){offset, stop_at_gap(server, cue->instant)};
}

static void follow_cue(struct sr_server *server, const struct sr_cue *cue, uint64_t address,
                       size_t length) {
    server->fired++;
    if (cue->action == SR_CUE_ADVANCE) {
        add_move(server, cue, address, length);
    } else if (cue->action == SR_CUE_KILL) {
        server->circumstances->advances += !server->ended;
        server->ended = true;
    } else {
        server->allowed = cue->action == SR_CUE_FAIL ? 0 : SR_MIN(server->allowed, cue->bytes);
    }
}

static void follow_cues(struct sr_server *server, const struct sr_access *access, size_t length) {
    server->due[SR_KIND_NONE] = server->due[access->kind] = UINT32_MAX;
    for (size_t i = 0; i < server->cue_count; i++) {
        const struct sr_cue *cue = &server->cues[i];
        if (cue->kind != access->kind && cue->kind != SR_KIND_NONE)
            continue;
        if (cue->nth == server->counts[cue->kind])
            follow_cue(server, cue, access->address, length);
        else if (cue->nth > server->counts[cue->kind])
            server->due[cue->kind] = SR_MIN(server->due[cue->kind], cue->nth);
    }
}

void sr_server_plan(struct sr_server *server, struct sr_access *access, size_t length,
                    bool identify) {
    const struct sr_object *object =
        identify || server->needs_kinds
            ? sr_object_lookup_find(&server->lookup, server->timeline, access->address, server->now)
            : NULL;
    access->length = (uint32_t)SR_MIN(length, UINT32_MAX);
    access->kind = object != NULL ? object->kind : SR_KIND_NONE;
    access->object =
        object != NULL ? (uint32_t)(object - server->timeline->objects.items) : SR_NO_INDEX;
    access->served = (struct sr_period){server->now, server->now};
    server->counts[access->kind] += access->kind != SR_KIND_NONE;
    access->nth = ++server->counts[SR_KIND_NONE];
    access->nth_of_kind = server->counts[access->kind];
    server->allowed = length;
    server->moves.count = 0;
    if (access->nth >= server->due[SR_KIND_NONE] ||
        access->nth_of_kind >= server->due[access->kind])
        follow_cues(server, access, length);
    access->ended = server->ended;
    access->faulted = server->ended || server->allowed < length;
    /* Half a pointer would corrupt the target. */
    if (server->ended || (access->faulted && access->write))
        server->allowed = 0;
    server->circumstances->faulted |= access->faulted;
}

static size_t copy_part(struct sr_server *server, const struct sr_access *access, uint8_t *buffer,
                        size_t from, size_t to) {
    return server->memory.copy(server->memory.context, access->address + from, buffer + from,
                               to - from, access->write);
}

/* The position in `mappings` of the first from now on. */
static size_t find_next_mapping(struct sr_server *server) {
    const struct sr_timeline *timeline = server->timeline;
    if (server->mappings_revision != timeline->revision) {
        server->mappings_revision = timeline->revision;
        server->mappings.count = 0;
        for (sr_instant i = timeline->start; i < sr_timeline_end(timeline); i++)
            if (sr_event_is_mapping(&timeline->events.items[i]))
                *SR_PUSH(server->mappings) = i;
    }
    size_t low = 0, high = server->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (server->mappings.items[middle] < server->now)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Copies again the pages that are still the target's. Those that `mapping` covers no longer are. */
static void refresh_pages(struct sr_server *server, const struct sr_access *access, uint8_t *buffer,
                          size_t from, size_t to, const struct sr_event *mapping) {
    size_t lead = access->address % SR_PAGE;
    for (size_t end; from < to; from = end) {
        size_t page = (lead + from) / SR_PAGE;
        end = SR_MIN((page + 1) * SR_PAGE - lead, to);
        if (server->replaced.items[page])
            continue;
        copy_part(server, access, buffer, from, end);
        server->replaced.items[page] =
            mapping != NULL && access->address + from - mapping->address < mapping->size;
    }
}

/* The first `held` bytes have been copied as they were before the move. */
static void move_inside_read(struct sr_server *server, const struct sr_access *access,
                             uint8_t *buffer, size_t held, struct sr_move move) {
    for (size_t i = find_next_mapping(server);
         i < server->mappings.count && server->mappings.items[i] < move.instant; i++) {
        const struct sr_event *mapping = &server->timeline->events.items[server->mappings.items[i]];
        if (!sr_ranges_overlap(mapping->address, mapping->size, access->address + move.offset,
                               held - move.offset))
            continue;
        move_memory(server, server->mappings.items[i]);
        refresh_pages(server, access, buffer, move.offset, held, mapping);
    }
    move_target(server, move.instant, true);
    refresh_pages(server, access, buffer, move.offset, held, NULL);
}

static bool is_mapped(struct sr_server *server, uint64_t address) {
    char byte;
    return server->memory.copy(server->memory.context, address, &byte, 1, false) == 1;
}

static bool is_omitted(const struct sr_timeline *timeline, uint64_t address) {
    for (size_t i = 0; i < timeline->omissions.count; i++)
        if (address - timeline->omissions.items[i].address < timeline->omissions.items[i].size)
            return true;
    return false;
}

/* Returns the bytes copied in the end. The kernel tries once more at the page that stopped it,
 * when it has copied those before. */
static size_t follow_moves(struct sr_server *server, struct sr_access *access, uint8_t *buffer,
                           size_t held, size_t next) {
    for (size_t more = 1; more > 0; held += more) {
        size_t pages = held / SR_PAGE + 2, first = next;
        SR_RESERVE(server->replaced, pages);
        memset(server->replaced.items, 0, pages);
        for (; next < server->moves.count && server->moves.items[next].offset <= held; next++) {
            struct sr_move move = server->moves.items[next];
            move_inside_read(server, access, buffer, access->write ? move.offset : held, move);
            if (access->torn_at == 0 && server->now != access->served.first)
                access->torn_at = (uint32_t)move.offset;
        }
        more = next > first ? copy_part(server, access, buffer, held, server->allowed) : 0;
    }
    return held;
}

size_t sr_server_copy(struct sr_server *server, struct sr_access *access, void *buffer) {
    size_t next = 0;
    for (; next < server->moves.count && server->moves.items[next].offset == 0; next++)
        move_target(server, server->moves.items[next].instant,
                    access->nth > 1 || server->waits_for_hooks);
    access->served.first = server->now;
    size_t held = copy_part(server, access, buffer, 0, server->allowed);
    if (access->faulted && !access->ended && held == server->allowed)
        server->injected |= is_mapped(server, access->address + held);
    if (next < server->moves.count)
        held = follow_moves(server, access, buffer, held, next);
    if (held < server->allowed && is_omitted(server->timeline, access->address + held))
        access->faulted = server->circumstances->faulted = server->injected = true;
    access->copied = (uint32_t)SR_MIN(held, UINT32_MAX);
    access->served.last = server->now;
    return held;
}
