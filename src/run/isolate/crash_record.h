/* What a worker's child leaves in shared memory as it dies. */
#ifndef SR_RUN_ISOLATE_CRASH_RECORD_H
#define SR_RUN_ISOLATE_CRASH_RECORD_H

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/slice.h"

enum { SR_LAST_FRAMES = 32 };

enum sr_death {
    SR_DEATH_UNANNOUNCED,
    SR_DEATH_SANITIZER,
    SR_DEATH_SIGNAL,
    SR_DEATH_ELSEWHERE, /* the adapter's unwinder is another process, which crashed */
    SR_DEATH_SPIN,
    SR_DEATH_GAVE_UP,
};

struct sr_crash_record {
    enum sr_death death;
    int signal;
    pid_t group;        /* of the processes that it leaves behind, or 0 */
    char kind[64];      /* with SR_DEATH_ELSEWHERE */
    char headline[256]; /* with SR_DEATH_SANITIZER, whose log_path may take the report elsewhere */
    struct sr_error error; /* with SR_DEATH_GAVE_UP */
    uint64_t fingerprint;  /* of the kind of crash and `frames`; 0 if they are unknown */
    uint32_t frame_count;
    uintptr_t frames[SR_LAST_FRAMES]; /* addresses inside instructions, innermost first */
};

/* Call it in a new child. A symbolized report takes a hundred times as long as a fork, so a crash
 * whose fingerprint `is_known` ends the child before the sanitizer writes one. */
void sr_crash_record_prepare(struct sr_crash_record *record,
                             bool (*is_known)(uint64_t fingerprint));

/* In the child: a crash dumps core, with or without a sanitizer. */
void sr_crash_record_dump_core(void);

/* In the child: ASan's reports go to its parent, and leave no file where the user's log_path says.
 */
void sr_crash_record_ignore_log_path(void);

/* In the child: names the process group that it has started, or with 0 says that there is none.
 * When the child ends, its parent, which must be a subreaper, kills and reaps that group. */
void sr_worker_set_child_group(pid_t group);

/* In the child, for an adapter whose unwinder is another process. The first says that the
 * unwinder died: `kind` is a constant phrase such as "SEGV" or "panic", and any frames are taken
 * from `log`. The second says that it spins. The third gives up with no finding, and the search
 * fails with that error. Outside a worker, each writes to standard error and aborts. */
_Noreturn void sr_worker_report_crash(const char *kind, struct sr_slice log);
_Noreturn void sr_worker_report_spin(void);
_Noreturn void sr_worker_give_up(const struct sr_error *error);

#endif
