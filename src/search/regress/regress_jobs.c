#include "search/regress/regress_jobs.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/isolate/stop.h"
#include "run/isolate/worker.h"

enum {
    MOST_ACCEPTED = 16, /* a case with more is left for the parent */
    POLL_MICROSECONDS = 1000,
};

enum progress { PENDING, CHECKED, LEFT };

/* A check, flattened. Pointers into what the parent had at the fork hold in both. */
struct dispatch {
    _Atomic enum progress progress;
    struct sr_check check; /* but for the items of its findings */
    uint64_t executions, verdicts[SR_VERDICT_COUNT];
    size_t entry_count;
    const struct sr_acceptance *entries[MOST_ACCEPTED];
    struct sr_check_finding findings[MOST_ACCEPTED];
};

/* Shared. */
struct board {
    atomic_size_t next;
    struct dispatch dispatches[];
};

struct sr_regress_jobs {
    const struct sr_corpus *corpus;
    const struct sr_setup *setup;
    uint64_t effort;
    struct board *board;
    size_t board_size;
    SR_ARRAY(pid_t) running;
};

static enum progress scout_case(const struct sr_regress_jobs *scouts, size_t index) {
    struct dispatch *dispatch = &scouts->board->dispatches[index];
    struct sr_regression own = {.scouting = true};
    const struct sr_check *check =
        sr_regress_check(&own, &scouts->corpus->files.items[index], scouts->setup, scouts->effort);
    bool fits = check->end != SR_CHECK_FAILED && !check->interrupted &&
                SR_MAX(check->findings.count, own.findings.accepted.count) <= MOST_ACCEPTED;
    if (fits) {
        dispatch->check = *check;
        dispatch->executions = own.findings.executions;
        memcpy(dispatch->verdicts, own.findings.verdicts, sizeof dispatch->verdicts);
        dispatch->entry_count = own.findings.accepted.count;
        for (size_t i = 0; i < dispatch->entry_count; i++)
            dispatch->entries[i] = own.findings.accepted.items[i];
        for (size_t i = 0; i < check->findings.count; i++)
            dispatch->findings[i] = check->findings.items[i];
    }
    sr_regression_release(&own);
    return fits ? CHECKED : LEFT;
}

static _Noreturn void scout(const struct sr_regress_jobs *scouts, pid_t parent) {
    struct board *board = scouts->board;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    for (size_t i; !sr_interrupted() && (i = board->next++) < scouts->corpus->files.count;)
        board->dispatches[i].progress = scout_case(scouts, i);
    _exit(EXIT_SUCCESS);
}

struct sr_regress_jobs *sr_regress_jobs_start(const struct sr_corpus *corpus,
                                              const struct sr_setup *setup, uint64_t effort,
                                              unsigned jobs) {
    struct sr_regress_jobs *scouts = sr_alloc(sizeof *scouts);
    size_t size = sizeof(struct board) + corpus->files.count * sizeof(struct dispatch);
    *scouts = (struct sr_regress_jobs){corpus, setup, effort, sr_shared_new(size), size, {0}};
    pid_t parent = getpid();
    (void)fflush(NULL);
    for (unsigned i = 0; jobs > 1 && i < jobs; i++) {
        pid_t child = fork();
        if (child == 0)
            scout(scouts, parent);
        if (child > 0)
            *SR_PUSH(scouts->running) = child;
    }
    return scouts;
}

static bool any_runs(struct sr_regress_jobs *scouts) {
    while (scouts->running.count > 0 && waitpid(SR_LAST(scouts->running), NULL, WNOHANG) != 0)
        scouts->running.count--;
    return scouts->running.count > 0;
}

static struct sr_check *adopt(const struct dispatch *dispatch, struct sr_regression *regression,
                              struct sr_accepted *accepted) {
    struct sr_check *check = SR_PUSH(regression->checks);
    *check = dispatch->check;
    memset(&check->findings, 0, sizeof check->findings);
    for (size_t i = 0; i < dispatch->check.findings.count; i++)
        *SR_PUSH(check->findings) = dispatch->findings[i];
    sr_findings_count(&regression->findings, dispatch->executions, dispatch->verdicts);
    for (size_t i = 0; i < dispatch->entry_count; i++) {
        accepted->entries.items[dispatch->entries[i] - accepted->entries.items].used = true;
        sr_findings_list_accepted(&regression->findings, dispatch->entries[i]);
    }
    return check;
}

struct sr_check *sr_regress_jobs_check(struct sr_regress_jobs *scouts,
                                       struct sr_regression *regression, size_t index) {
    const struct dispatch *dispatch = &scouts->board->dispatches[index];
    while (any_runs(scouts) && dispatch->progress == PENDING && !sr_interrupted())
        usleep(POLL_MICROSECONDS);
    if (dispatch->progress == CHECKED)
        return adopt(dispatch, regression, scouts->setup->accepted);
    return sr_regress_check(regression, &scouts->corpus->files.items[index], scouts->setup,
                            scouts->effort);
}

void sr_regress_jobs_free(struct sr_regress_jobs *scouts) {
    for (size_t i = 0; i < scouts->running.count; i++) {
        kill(scouts->running.items[i], SIGKILL);
        waitpid(scouts->running.items[i], NULL, 0);
    }
    SR_RELEASE(scouts->running);
    sr_shared_free(scouts->board, scouts->board_size);
    free(scouts);
}
