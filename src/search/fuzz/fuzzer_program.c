#include "search/fuzz/fuzzer_program.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "search/libfuzzer/control.h"

#define OWN_FILE "/proc/self/fd/%d"

enum { LIBFUZZER_TIMEOUT = 70, LIBFUZZER_OUT_OF_MEMORY = 71, LIBFUZZER_INTERRUPTED = 72 };

enum { MEMORY_LIMIT_MB = 512 }; /* it also limits each allocation */

/* The files in memory that a fuzzer inherits. */
struct channels {
    int tally, input, accepted;
};

static const char fixed_flags[] =
    "-max_len=1024 "   /* about SR_FUZZ_STEPS steps */
    "-detect_leaks=0 " /* the runner counts leaks, for each case */
    "-use_counters=0 " /* hit counts reward long cases, and state features cover what matters */
    "-entropic=0 "     /* it takes a tenth of the time, and finds no bug sooner */
    "-verbosity=0 -print_funcs=0";

/* The input is run again for its report, so these runs need no stacks. A small quarantine is
 * faster, and still spans many cases. The user's own options come later, and win. */
static const char *const sanitizer_options[][2] = {
    {"ASAN_OPTIONS", "symbolize=0:malloc_context_size=0:quarantine_size_mb=2"},
    {"UBSAN_OPTIONS", "symbolize=0"},
    {"MSAN_OPTIONS", "symbolize=0"},
    {"TSAN_OPTIONS", "symbolize=0"},
};

static void move_word(struct sr_words *words, struct sr_text *word) {
    sr_words_add(words, sr_text_string(word));
    sr_text_clear(word);
}

static void add_arguments(struct sr_words *words, const struct sr_fuzzer_order *order,
                          struct channels channels) {
    struct sr_text word = {0};
    const struct sr_fixed_timeline *fixed = order->settings.fixed;
    sr_words_add(words, order->program);
    sr_words_add_split(words, fixed_flags);
    /* Only for a loop with no reads: those with reads are counted. */
    sr_words_add(words, fixed != NULL ? "-timeout=10" : "-timeout=2");
    sr_words_add(words, order->shares_corpus ? "-reload=1" : "-reload=0");
    /* To libFuzzer a seed is an int, and 0 asks for a random one. */
    sr_text_printf(&word, "-seed=%" PRIu64, 1 + order->seed % INT32_MAX);
    move_word(words, &word);
    sr_text_printf(&word, "-exact_artifact_path=" OWN_FILE, channels.input);
    move_word(words, &word);
    /* A fixed timeline counts as the fuzzer's memory, and so do the copies that play it. */
    sr_text_printf(&word, "-rss_limit_mb=%zu",
                   MEMORY_LIMIT_MB + (fixed != NULL ? 8 * fixed->size >> 20 : 0));
    move_word(words, &word);
    sr_words_add(words, order->corpus);
    for (size_t i = 0; i < order->seeds->count; i++)
        sr_words_add(words, order->seeds->items[i]);
    sr_text_release(&word);
}

/* Each variable is set even if it is empty, so that none is inherited. */
static void add_settings(struct sr_words *words, const struct sr_fuzzer_order *order,
                         struct channels channels) {
    struct sr_text word = {0};
    const struct sr_setup *setup = order->settings.setup;
    sr_text_printf(&word, SR_ENV_BUG "=%s", order->bugs != NULL ? order->bugs : "");
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_PYTHON "=%s", order->python != NULL ? order->python : "");
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_UNWINDER "=%s", setup->adapter->name);
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_ACCEPT "=" OWN_FILE, channels.accepted);
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_TALLY "=%d", channels.tally);
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_TIMELINE "=");
    if (order->settings.fixed != NULL)
        sr_text_printf(&word, "%d", dup(order->timeline_file));
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_OLD_BUILD "=");
    if (setup->old_build != 0)
        sr_text_printf(&word, "%d", dup(setup->old_build));
    move_word(words, &word);
    sr_words_add(words, setup->strict ? SR_ENV_STRICT "=1" : SR_ENV_STRICT "=");
    sr_words_add(words, setup->judges_faults ? SR_ENV_JUDGE_FAULTS "=1" : SR_ENV_JUDGE_FAULTS "=");
    sr_words_add(words, SR_ENV_EDGES_ONLY "=");
    sr_words_add(words,
                 order->settings.target == NULL ? SR_ENV_ALL_TARGETS "=1" : SR_ENV_ALL_TARGETS "=");
    for (size_t i = 0; i < SR_COUNT_OF(sanitizer_options); i++) {
        const char *name = sanitizer_options[i][0], *own = getenv(name);
        sr_text_printf(&word, "%s=%s:%s", name, sanitizer_options[i][1], own != NULL ? own : "");
        move_word(words, &word);
    }
    sr_text_release(&word);
}

/* An input may be empty, so its file starts out too large to be one, until the fuzzer writes it. */
static bool prepare_channels(struct channels channels, struct sr_slice accepted,
                             struct sr_error *error) {
    return (channels.tally >= 0 && ftruncate(channels.input, SR_SAVED_INPUT_LIMIT + 1) == 0 &&
            write(channels.accepted, accepted.bytes, accepted.length) ==
                (ssize_t)accepted.length) ||
           sr_lack(error, "cannot share memory with a fuzzer: %s", strerror(errno));
}

static enum sr_fuzzer_end classify(const struct sr_process *process) {
    if (process->code == 0 || process->code == LIBFUZZER_INTERRUPTED || process->signal == SIGINT ||
        process->signal == SIGTERM)
        return SR_FUZZER_FINISHED;
    if (process->code == LIBFUZZER_TIMEOUT || process->code == LIBFUZZER_OUT_OF_MEMORY)
        return SR_FUZZER_STARVED;
    return SR_FUZZER_DIED;
}

static bool explain_failed_start(const struct sr_process *process, struct sr_error *error) {
    static const char prefix[] = "stackrace: ";
    struct sr_lines lines = sr_lines_of(sr_text_slice(&process->err));
    struct sr_slice last = sr_slice_of("it printed nothing");
    for (struct sr_slice line; sr_lines_next(&lines, &line);) {
        if (line.length >= sizeof prefix && memcmp(line.bytes, prefix, sizeof prefix - 1) == 0)
            return sr_fail(error, "%.*s", (int)(line.length - (sizeof prefix - 1)),
                           line.bytes + sizeof prefix - 1);
        if (line.length > 0)
            last = line;
    }
    return sr_lack(error, "a fuzzer ended before its first input (%.*s): see 'stackrace doctor'",
                   (int)last.length, last.bytes);
}

static bool collect_input(int file, const struct sr_process *process,
                          struct sr_fuzzer_result *result, struct sr_error *error) {
    off_t length = lseek(file, 0, SEEK_END);
    result->input_length = (uint32_t)length;
    return (length <= SR_SAVED_INPUT_LIMIT &&
            pread(file, result->input, (size_t)length, 0) == length) ||
           sr_lack(error, "a fuzzer ended with %s %d and saved no input: is memory short?",
                   process->signal != 0 ? "signal" : "code",
                   process->signal != 0 ? process->signal : process->code);
}

bool sr_fuzzer_program_run(const struct sr_fuzzer_order *order, int tally_file,
                           struct sr_fuzzer_result *result, struct sr_error *error) {
    /* Unlike the originals, copies of descriptors are inherited. */
    struct channels channels = {dup(tally_file), memfd_create("input", 0),
                                memfd_create("accepted", 0)};
    struct sr_words arguments = {0}, settings = {0};
    struct sr_process process = {0};
    add_arguments(&arguments, order, channels);
    add_settings(&settings, order, channels);
    bool ran = prepare_channels(channels, order->accepted, error) &&
               sr_process_run(arguments.items, settings.items, 0, &process, error);
    result->end = classify(&process);
    result->cpu_seconds = process.cpu_seconds;
    result->peak_bytes = process.peak_bytes;
    if (ran && result->end != SR_FUZZER_FINISHED) {
        (void)fwrite(sr_text_string(&process.err), 1, process.err.length, stderr);
        ran = order->settings.tally->executions > 0
                  ? collect_input(channels.input, &process, result, error)
                  : explain_failed_start(&process, error);
    }
    sr_words_release(&arguments);
    sr_words_release(&settings);
    sr_process_release(&process);
    return ran;
}
