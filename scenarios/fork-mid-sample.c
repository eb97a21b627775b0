/* Servers fork their workers while a profiler runs. The child has only the thread that forked, and
 * a copy of the sampler's state as it was in the middle of a walk. It must leave that state alone
 * and start afresh. It must also ask for its pid again: with the parent's, process_vm_readv still
 * works, and reports the parent's stacks as the child's. */
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bugs/bugs.h"
#include "run/isolate/worker.h"
#include "search/scenario/sampler.h"

static _Noreturn void be_the_child(const struct sr_sampler *inherited) {
    sr_target_thread_finish_in_child(inherited->run->target_thread);
    struct sr_sampler *sampler = sr_sampler_new(inherited->run);
    sampler->pid = SR_BUG(FORK_MID_SAMPLE) ? inherited->pid : getpid();
    sr_sampler_reset(sampler);
    sr_sampler_take(sampler, NULL);
    _exit(SR_EXIT_CLEAN);
}

static void fork_a_worker(struct sr_sampler *sampler) {
    prctl(PR_SET_PTRACER, getpid()); /* our child may read us, as it may where there is no Yama */
    pid_t child = fork();
    if (child == 0)
        be_the_child(sampler);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        struct sr_error error;
        sr_lack(&error, "cannot fork (%s): raise `ulimit -u`", strerror(errno));
        sr_worker_give_up(&error);
    }
    if (status != 0)
        sr_tally_fault(sampler->run->tally, SR_CRASH, "the forked child died");
}

const struct sr_scenario SR_SCENARIO = {
    .summary = "The process forks in mid-sample, and the child samples itself.",
    .script = "python 3.13\n"
              "call a\n"
              "sample\n"
              "call b\n"
              "sample\n" /* the fork comes here, and the parent waits in b */
              "return\n"
              "call c\n", /* the child is sampled here */
    .meanwhile = fork_a_worker,
    /* Before LLVM 18, ASan's allocator stays locked in the child if a thread was inside it. */
    .holds_sampler = true,
};
