#include "unwinders/profilers/attach.h"

#include <string.h>

void sr_attacher_release(struct sr_attacher *attacher) {
    sr_frozen_release(&attacher->started);
    for (size_t i = 0; i < SR_KEPT_MAPS; i++) {
        sr_frozen_release(&attacher->mapped[i].frozen);
        sr_text_release(&attacher->mapped[i].seen);
    }
    sr_frozen_release(&attacher->attached);
    attacher->ready = NULL;
}

void sr_attacher_change_target(struct sr_attacher *attacher) {
    sr_frozen_kill(&attacher->attached);
    attacher->ready = NULL;
}

/* Puts the present target's entry first. If it has none, the oldest is emptied for it. */
static void choose_maps(struct sr_attacher *attacher) {
    const struct sr_interceptor *interceptor = attacher->supervisor->interceptor;
    struct sr_text seen = {0};
    sr_process_image_describe(interceptor->target, interceptor->attaches_in_sample, &seen);
    size_t at = 0;
    bool known = false;
    for (; at < SR_KEPT_MAPS && !known; at++)
        known = sr_slice_equal(sr_text_slice(&attacher->mapped[at].seen), sr_text_slice(&seen));
    struct sr_frozen_at_maps entry = attacher->mapped[--at];
    if (!known)
        sr_frozen_kill(&entry.frozen);
    sr_text_release(&entry.seen);
    memmove(attacher->mapped + 1, attacher->mapped, at * sizeof entry);
    attacher->mapped[0] = (struct sr_frozen_at_maps){seen, entry.frozen};
}

/* Runs up to `goal`, and unless that has been done before, leaves a frozen copy there. */
static enum sr_stop run_and_freeze(struct sr_attacher *attacher, enum sr_stop goal,
                                   struct sr_frozen *frozen) {
    struct sr_supervisor *supervisor = attacher->supervisor;
    enum sr_stop stop = sr_supervisor_run(supervisor, goal, NULL, SR_ATTACH_SPIN_SECONDS);
    bool wanted = stop == goal && frozen->checkpoint == NULL && !attacher->unforkable;
    if (wanted && sr_supervisor_freeze(supervisor, frozen) &&
        !sr_supervisor_thaw(supervisor, frozen))
        return SR_STOP_NO_FORK;
    return stop;
}

/* Takes the running process from its first look at the target on. */
static enum sr_stop finish_attaching(struct sr_attacher *attacher) {
    struct sr_frozen *last = &attacher->mapped[0].frozen;
    enum sr_stop stop = run_and_freeze(attacher, SR_STOP_ACCESS, last);
    if (stop == SR_STOP_ACCESS && sr_supervisor_has_attached(attacher->supervisor)) {
        stop = SR_STOP_ATTACHED;
    } else if (stop == SR_STOP_ACCESS) {
        last = &attacher->attached;
        stop = run_and_freeze(attacher, SR_STOP_ATTACHED, last);
    }
    if (stop == SR_STOP_ATTACHED) {
        attacher->unforkable = last->checkpoint == NULL;
        attacher->ready = attacher->unforkable ? NULL : last;
    }
    return stop;
}

static bool attach_afresh(struct sr_attacher *attacher, enum sr_stop *stop,
                          struct sr_error *error) {
    sr_attacher_release(attacher);
    if (!sr_supervisor_launch(attacher->supervisor, attacher->command, error))
        return false;
    choose_maps(attacher);
    *stop = run_and_freeze(attacher, SR_STOP_LOOK, &attacher->started);
    if (*stop == SR_STOP_LOOK)
        *stop = finish_attaching(attacher);
    return true;
}

static bool attach_copy(struct sr_attacher *attacher) {
    struct sr_supervisor *supervisor = attacher->supervisor;
    if (attacher->ready != NULL)
        return sr_supervisor_thaw(supervisor, attacher->ready);
    choose_maps(attacher);
    return (sr_supervisor_thaw(supervisor, &attacher->mapped[0].frozen) ||
            sr_supervisor_thaw(supervisor, &attacher->started)) &&
           finish_attaching(attacher) == SR_STOP_ATTACHED;
}

/* A copy may fail where a new process would not: one of its timeouts can pass while it is frozen.
 */
bool sr_attacher_attach(struct sr_attacher *attacher, enum sr_stop *stop, struct sr_error *error) {
    *stop = SR_STOP_ATTACHED;
    return (!attacher->unforkable && attach_copy(attacher)) || attach_afresh(attacher, stop, error);
}
