/* Brings a profiler that takes no requests to the point where it has attached, as cheaply as can
 * be.
 *
 * It is frozen at three points on the way: before it has seen anything of its target, before it has
 * read any memory, and once it has attached. A frozen copy serves only a target that would have
 * shown it the same up to there, so no run depends on the timelines that came before it. */
#ifndef SR_UNWINDERS_PROFILERS_ATTACH_H
#define SR_UNWINDERS_PROFILERS_ATTACH_H

#include "unwinders/profilers/supervisor.h"

/* The programs of one interpreter differ in their threads and the size of their heap. */
enum { SR_KEPT_MAPS = 16 };

struct sr_frozen_at_maps {
    struct sr_text seen; /* from sr_process_image_describe */
    struct sr_frozen frozen;
};

/* Set the first two members, and zero the rest. */
struct sr_attacher {
    struct sr_supervisor *supervisor;
    const struct sr_words *command;
    struct sr_frozen started;
    struct sr_frozen_at_maps mapped[SR_KEPT_MAPS]; /* the last used first */
    struct sr_frozen attached;
    const struct sr_frozen *ready; /* the one that has attached to this target, or null */
    bool unforkable;               /* it could not be frozen once it had attached */
};

/* Runs it, or a copy, until *stop. That is SR_STOP_ATTACHED unless it cannot attach. Until then it
 * sees the target as the window opened. False if it cannot be started. */
bool sr_attacher_attach(struct sr_attacher *attacher, enum sr_stop *stop, struct sr_error *error);

/* Call it when the target's memory or mappings have been replaced. */
void sr_attacher_change_target(struct sr_attacher *attacher);

/* Lets go of the frozen copies, which sr_supervisor_end kills. */
void sr_attacher_release(struct sr_attacher *attacher);

#endif
