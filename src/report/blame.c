#include "report/blame.h"

#include <string.h>

#include "report/misread.h"
#include "report/suspects.h"

static bool covers(const struct sr_moment *read, const struct sr_event *event) {
    return read->access != NULL && !read->access->write &&
           sr_ranges_overlap(read->access->address + read->from_byte,
                             read->to_byte - read->from_byte, event->address, event->size);
}

/* The last sample's first read of those bytes, or else the last read of them before. Or null. */
static const struct sr_moment *find_reader(const struct sr_moments *moments,
                                           const struct sr_moment *poke,
                                           const struct sr_event *event) {
    const struct sr_moment *end = moments->list.items + moments->list.count, *reader = NULL;
    for (const struct sr_moment *read = poke + 1; read < end; read++)
        if (covers(read, event) && (reader == NULL || reader->sample != read->sample))
            reader = read;
    return reader;
}

/* Of the pokes without which the finding goes, the one that was read last. */
static struct sr_blame blame_poke(struct sr_experiments *experiments,
                                  const struct sr_moments *moments) {
    const struct sr_timeline *timeline = experiments->view->timeline;
    struct sr_blame blame = {.event = SR_NO_INDEX};
    for (size_t i = 0; i < moments->list.count; i++) {
        const struct sr_moment *poke = &moments->list.items[i];
        if (poke->step == NULL || sr_ops[poke->step->op].role != SR_ROLE_CORRUPTION)
            continue;
        const struct sr_event *event = &timeline->events.items[poke->period.first];
        const struct sr_moment *read = find_reader(moments, poke, event);
        if (read == NULL || (blame.proven && read < blame.read))
            continue;
        sr_patch_from_target(experiments, (struct sr_range){event->address, event->size},
                             poke->period.first, read->access);
        experiments->patch.last_sample = UINT32_MAX;
        bool proven = sr_try_patch(experiments) >= SR_DECLINES;
        if (proven || blame.read == NULL || (!blame.proven && read > blame.read))
            blame = (struct sr_blame){SR_BLAME_POKED, read, poke->period.first, event->address,
                                      .proven = proven};
    }
    return blame;
}

/* The event that took away the page at which a read stopped, or SR_NO_INDEX. */
static uint32_t find_unmapping(const struct sr_timeline *timeline, const struct sr_access *read) {
    for (uint32_t i = read->served.last; i-- > timeline->start;) {
        const struct sr_event *event = &timeline->events.items[i];
        if (sr_event_is_mapping(event) &&
            read->address + read->copied - event->address < event->size)
            return event->kind == SR_EVENT_UNMAP ? i : SR_NO_INDEX;
    }
    return SR_NO_INDEX;
}

/* A read of the last sample that fell short, if the finding goes when it is served whole. One
 * through a wild pointer cannot be served, and some profilers make such a read in every sample. */
static struct sr_blame blame_fault(struct sr_experiments *experiments,
                                   const struct sr_moments *moments) {
    enum { MOST_FAULTS = 4 };
    const struct sr_story_source *source = experiments->view->source;
    struct sr_blame blame = {.event = SR_NO_INDEX};
    for (size_t i = 0, tried = 0; i < moments->list.count && tried < MOST_FAULTS; i++) {
        const struct sr_moment *read = &moments->list.items[i];
        const struct sr_access *access = read->access;
        if (access == NULL || read->sample != source->outcome->samples ||
            access->copied == access->length)
            continue;
        uint32_t event = access->faulted ? SR_NO_INDEX : find_unmapping(source->timeline, access);
        if (!access->faulted && event == SR_NO_INDEX)
            continue;
        tried++;
        sr_patch_from_target(experiments, (struct sr_range){access->address, access->length},
                             access->faulted ? access->served.last : event, access);
        /* No patch brings a process back, but the finding can be tried without the kill. */
        bool proven = (access->ended ? sr_try_still(experiments, access->served.last)
                                     : sr_try_patch(experiments)) >= SR_DECLINES;
        if (proven || (access->faulted && blame.read == NULL))
            blame =
                (struct sr_blame){SR_BLAME_FAULT, read, event, access->address, .proven = proven};
        if (proven)
            break;
    }
    return blame;
}

/* The experiments on a store, from the most exact proof. */
enum store_experiment {
    WITHOUT_VALUE,  /* the reads after it see the value that was there before */
    WITHOUT_ONCE,   /* only the first two do, since later ones may belong to another walk */
    WITHOUT_OBJECT, /* they see the whole object as it was */
    UNREAD,         /* the read before it sees zeros, and so leaves nothing to keep */
    SOONER_VALUE,   /* that read sees it already */
    SOONER_OBJECT,  /* and all else that the operation stores in the object */
    STORE_EXPERIMENTS
};

static bool is_of_value(enum store_experiment kind) {
    return kind == WITHOUT_VALUE || kind == WITHOUT_ONCE || kind == SOONER_VALUE;
}

static enum sr_effect try_store(struct sr_experiments *experiments, enum store_experiment kind,
                                const struct sr_suspect *suspect, sr_instant operation_end) {
    const struct sr_blame *blame = &suspect->blame;
    struct sr_patch *patch = &experiments->patch;
    if (kind < UNREAD ? suspect->witness == NULL
                      : blame->kind == SR_BLAME_SEEN || (kind == UNREAD && !suspect->is_named))
        return SR_UNTRIED;
    sr_patch_from_target(experiments, is_of_value(kind) ? suspect->value : suspect->object,
                         kind == SOONER_OBJECT ? operation_end
                                               : blame->event + (kind == SOONER_VALUE),
                         (kind < UNREAD ? suspect->witness : blame->read)->access);
    if (kind == WITHOUT_ONCE)
        patch->last_nth = suspect->witness->access->nth + 1;
    if (kind == UNREAD) {
        memset(patch->bytes, 0, patch->size);
        patch->sample = patch->nth = 1;
    }
    return sr_try_patch(experiments);
}

/* With `in_operation`, only among the stores of the operation that the sample fell into. */
static struct sr_blame blame_store(struct sr_experiments *experiments,
                                   const struct sr_suspects *suspects, bool in_operation) {
    enum { MOST_TRIED = 32 };
    struct sr_blame blame = {.event = SR_NO_INDEX};
    for (enum store_experiment kind = 0; kind < STORE_EXPERIMENTS; kind++) {
        for (size_t i = 0, tried = 0; i < suspects->list.count && tried < MOST_TRIED; i++) {
            const struct sr_suspect *suspect = &suspects->list.items[i];
            if (in_operation && suspect->blame.kind != SR_BLAME_EARLY &&
                suspect->blame.kind != SR_BLAME_SEEN)
                continue;
            enum sr_effect effect = try_store(experiments, kind, suspect, suspects->operation_end);
            tried += effect != SR_UNTRIED;
            /* A value that the target never had there may merely make the unwinder give up. */
            if (effect == SR_GOES || (effect == SR_DECLINES && kind < UNREAD)) {
                blame = suspect->blame;
                blame.proven = true;
                blame.whole_object = !is_of_value(kind);
                return blame;
            }
            if (blame.read == NULL && suspect->blame.kind != SR_BLAME_SEEN)
                blame = suspect->blame;
        }
    }
    return blame;
}

static struct sr_blame find_blame(struct sr_experiments *experiments,
                                  const struct sr_moments *moments, struct sr_suspects *suspects) {
    struct sr_target_view *view = experiments->view;
    sr_instant end = view->source->outcome->circumstances.window.last;
    struct sr_blame seen = blame_poke(experiments, moments);
    struct sr_blame blame = seen.proven ? seen : blame_fault(experiments, moments);
    if (blame.proven)
        return blame;
    seen = seen.read != NULL ? seen : blame;

    sr_suspects_find(suspects, view, moments, experiments->judgement);
    enum sr_effect still = sr_try_still(experiments, end);
    bool needs_no_race = still == SR_STAYS;
    if (!needs_no_race || (suspects->operation_end != end &&
                           sr_try_still(experiments, suspects->operation_end) != SR_STAYS)) {
        blame = blame_store(experiments, suspects, needs_no_race);
        if (blame.proven)
            return blame;
        seen = seen.read != NULL ? seen : blame;
    }
    if (experiments->judgement->verdict == SR_BLOAT) /* what is held has no one read to blame */
        return seen.kind == SR_BLAME_POKED ? seen : (struct sr_blame){.event = SR_NO_INDEX};
    /* With no oracle, any cut link would seem to cure a crash. */
    blame = needs_no_race && !view->timeline->corrupt
                ? sr_blame_misread(experiments, moments)
                : sr_blame_last_read(view, moments, experiments->judgement);
    blame.when_still = still;
    return blame.proven || seen.read == NULL ? blame : seen;
}

struct sr_blame sr_blame_find(struct sr_target_view *view, const struct sr_moments *moments,
                              const struct sr_judgement *judgement) {
    if (sr_outcome_lost_last_sample(view->source->outcome))
        return (struct sr_blame){.event = SR_NO_INDEX};
    struct sr_experiments *experiments = sr_alloc(sizeof *experiments);
    struct sr_suspects suspects = {0};
    experiments->view = view;
    experiments->judgement = judgement;
    struct sr_blame blame = find_blame(experiments, moments, &suspects);
    /* A finding that comes and goes by itself would seem to prove anything. */
    experiments->patch.size = 0;
    if (blame.proven && sr_try_patch(experiments) > SR_STAYS)
        blame.proven = false;
    SR_RELEASE(suspects.list);
    free(experiments);
    return blame;
}
