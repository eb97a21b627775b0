#include <fcntl.h>

#include "cli/output.h"
#include "cli/real_maker.h"
#include "cli/summary.h"
#include "run/load/load.h"
#include "search/against/serve.h"

static uint64_t socket_number;

static const struct sr_option options[] = {
    {"socket", "N", NULL, "The descriptor on which the questions come.", .number = &socket_number,
     .least = 3, .most = INT_MAX},
    SR_JUDGE_FAULTS_OPTION,
    {0},
};

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_setup setup = sr_setup_of(invocation);
    struct sr_subject served = {.setup = &setup};
    struct sr_error error;
    bool ready = ((socket_number != 0 && fcntl((int)socket_number, F_SETFD, FD_CLOEXEC) == 0) ||
                  sr_fail(&error, "serve is started by another build's --against")) &&
                 (invocation->operand_count == 0 ||
                  sr_subject_load(&served, invocation->operands[0], &error));
    if (ready) {
        sr_check_real_builds(&setup, &error); /* a recording needs none of them */
        sr_serve((int)socket_number, &served);
    }
    sr_subject_release(&served);
    return ready ? SR_EXIT_CLEAN : sr_print_error(&error);
}

const struct sr_command sr_serve_command = {
    .name = "serve",
    .summary = "Be the old build for another build's --against, which starts this.",
    .usage = "[FILE] [OPTION...]",
    .example = "stackrace fuzz --runs 2000 --against core   # this starts stackrace serve",
    .options = options,
    .shared = SR_TAKES_ALL & ~(SR_TAKES_OUT | SR_TAKES_JSON),
    .most_operands = 1,
    .build = SR_RUNS_SANITIZED,
    .run = run,
};
