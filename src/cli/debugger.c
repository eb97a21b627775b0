#include "cli/debugger.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/process.h"
#include "cli/output.h"

struct place {
    uint64_t sample, nth;
};

__attribute__((noinline)) void sr_guilty_read(const struct sr_access *access) {
    __asm__ volatile("" : : "r"(access) : "memory"); /* keeps the call and its argument */
}

static void watch_access(void *context, const struct sr_access *access, const void *buffer) {
    (void)buffer;
    const struct place *place = context;
    if (access->sample == place->sample && access->nth == place->nth)
        sr_guilty_read(access);
}

bool sr_run_to_read(const struct sr_subject *subject, const char *place, bool *found,
                    struct sr_error *error) {
    struct place parsed;
    struct sr_slice rest = sr_slice_of(place);
    if (!sr_slice_number(sr_slice_split(&rest, ':'), &parsed.sample) ||
        !sr_slice_number(rest, &parsed.nth))
        return sr_fail(error, "--stop-at takes SAMPLE:READ, such as 2:14, not '%s'", place);
    struct sr_run_options options = {.adapter = subject->setup->adapter,
                                     .strict = subject->setup->strict,
                                     .trace = true,
                                     .on_access = watch_access,
                                     .context = &parsed};
    struct sr_runner *runner = sr_runner_new();
    struct sr_outcome *outcome = sr_outcome_new();
    *found = sr_runner_run(runner, &subject->timeline, &subject->schedule, &options, outcome);
    sr_outcome_free(outcome);
    sr_runner_free(runner);
    return true;
}

bool sr_debug_in_gdb(const struct sr_invocation *invocation, const char *path, uint32_t sample,
                     uint32_t nth, struct sr_error *error) {
    /* The last two leave the harness's frames, so that the user starts in the unwinder. */
    static const char *const commands[] = {"set breakpoint pending on",
                                           "break sr_guilty_read",
                                           "run",
                                           "frame function sr_read_some",
                                           "up",
                                           "backtrace -frame-arguments none 16"};
    struct sr_text text = {0};
    struct sr_words words = {0};
    if (!sr_path_of_self(&text, error))
        return false;
    sr_words_add_split(&words, "gdb --quiet");
    for (size_t i = 0; i < SR_COUNT_OF(commands); i++)
        sr_words_add_option(&words, "-ex", commands[i]);
    sr_words_add_option(&words, "--args", sr_text_string(&text));
    sr_words_add(&words, "replay");
    sr_add_replay_options(&words, invocation);
    sr_text_clear(&text);
    sr_text_printf(&text, "%" PRIu32 ":%" PRIu32, sample, nth);
    sr_words_add_option(&words, "--stop-at", sr_text_string(&text));
    sr_words_add_option(&words, "--", path);
    fflush(stdout);
    execvp(words.items[0], words.items);
    sr_lack(error, "cannot start gdb (%s): install the package gdb", strerror(errno));
    sr_words_release(&words);
    sr_text_release(&text);
    return false;
}
