/* The names in native code: those that a log lacks, and those that this program has. */
#ifndef SR_SEARCH_REPRODUCE_FRAME_NAMES_H
#define SR_SEARCH_REPRODUCE_FRAME_NAMES_H

#include "base/process.h"
#include "run/crash_log/crash_log.h"

/* Set the first two, either of which may be null, and zero the rest. */
struct sr_modules_at_hand {
    const char *sysroot; /* as for sr_path_list_places. The working folder is tried last. */
    const char *module;  /* FILE, or FILE@ADDRESS for bare addresses */
    struct sr_words used;
    struct sr_text trouble; /* why a module that was found is of no use, or empty */
};

/* An sr_frame_namer, whose context is an sr_modules_at_hand. */
void sr_name_frames(void *modules, struct sr_log_stack *stack);

/* Whether this program and its libraries surely have none of the crash's top functions, or with
 * only a place, not that file. */
bool sr_program_lacks_frames(const struct sr_crash *crash);

#endif
