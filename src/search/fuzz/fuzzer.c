#include "search/fuzz/fuzzer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "bugs/bugs.h"

#define OWN_FILE "/proc/self/fd/%d"

enum { LIBFUZZER_TIMEOUT = 70, LIBFUZZER_OUT_OF_MEMORY = 71, LIBFUZZER_INTERRUPTED = 72 };

/* An input may be empty, so its file starts out too large to be one, until the fuzzer writes it. */
enum { SAVED_INPUT_LIMIT = 1 << 20 };

/* The files in memory that a fuzzer inherits. */
struct channels {
    int tally, input, accepted;
};

static const char fixed_flags[] =
    "-max_len=1024 "     /* about SR_FUZZ_STEPS steps */
    "-timeout=10 "       /* only for a loop with no reads: those with reads are counted */
    "-rss_limit_mb=512 " /* it also limits each allocation */
    "-detect_leaks=0 "   /* the runner counts leaks, for each case */
    "-use_counters=0 "   /* hit counts reward long cases, and state features cover what matters */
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
    sr_words_add(words, order->program);
    sr_words_add_split(words, fixed_flags);
    sr_words_add(words, order->shares_corpus ? "-reload=1" : "-reload=0");
    /* To libFuzzer a seed is an int, and 0 asks for a random one. */
    sr_text_printf(&word, "-seed=%" PRIu64, 1 + order->seed % INT32_MAX);
    move_word(words, &word);
    sr_text_printf(&word, "-exact_artifact_path=" OWN_FILE, channels.input);
    move_word(words, &word);
    sr_words_add(words, order->corpus);
    if (order->seeds != NULL)
        sr_words_add(words, order->seeds);
    sr_text_release(&word);
}

/* Each variable is set even if it is empty, so that none is inherited. */
static void add_settings(struct sr_words *words, const struct sr_fuzzer_order *order,
                         struct channels channels) {
    struct sr_text word = {0};
    const char *separator = "";
    sr_text_printf(&word, SR_ENV_BUG "=");
    for (unsigned bug = 0; bug < SR_BUG_COUNT; bug++) {
        if (order->bugs >> bug & 1) {
            sr_text_printf(&word, "%s%s", separator, sr_bugs[bug].name);
            separator = ",";
        }
    }
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_PYTHON "=%s", order->python != NULL ? order->python : "");
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_UNWINDER "=%s", order->unwinder);
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_ACCEPT "=" OWN_FILE, channels.accepted);
    move_word(words, &word);
    sr_text_printf(&word, SR_ENV_TALLY "=%d", channels.tally);
    move_word(words, &word);
    sr_words_add(words, order->strict ? SR_ENV_STRICT "=1" : SR_ENV_STRICT "=");
    sr_words_add(words, SR_ENV_EDGES_ONLY "=");
    for (size_t i = 0; i < SR_COUNT_OF(sanitizer_options); i++) {
        const char *name = sanitizer_options[i][0], *own = getenv(name);
        sr_text_printf(&word, "%s=%s:%s", name, sanitizer_options[i][1], own != NULL ? own : "");
        move_word(words, &word);
    }
    sr_text_release(&word);
}

/* Null on failure, with errno set. */
static struct sr_fuzz_tally *prepare_channels(struct channels channels, struct sr_slice accepted) {
    if (channels.tally < 0 || channels.input < 0 || channels.accepted < 0 ||
        ftruncate(channels.tally, sizeof(struct sr_fuzz_tally)) != 0 ||
        ftruncate(channels.input, SAVED_INPUT_LIMIT + 1) != 0 ||
        write(channels.accepted, accepted.bytes, accepted.length) != (ssize_t)accepted.length)
        return NULL;
    void *shared = mmap(NULL, sizeof(struct sr_fuzz_tally), PROT_READ | PROT_WRITE, MAP_SHARED,
                        channels.tally, 0);
    return shared == MAP_FAILED ? NULL : shared;
}

static void launch(struct sr_fuzzer *fuzzer, const struct sr_fuzzer_order *order,
                   struct channels channels) {
    struct sr_words arguments = {0}, settings = {0};
    add_arguments(&arguments, order, channels);
    add_settings(&settings, order, channels);
    fuzzer->tally->limit = order->executions;
    fuzzer->child = sr_child_start(arguments.items, settings.items);
    fuzzer->input = fcntl(channels.input, F_DUPFD_CLOEXEC, 0); /* no later fuzzer inherits it */
    sr_words_release(&arguments);
    sr_words_release(&settings);
}

bool sr_fuzzer_start(struct sr_fuzzer *fuzzer, const struct sr_fuzzer_order *order,
                     struct sr_error *error) {
    struct channels channels = {memfd_create("tally", 0), memfd_create("input", 0),
                                memfd_create("accepted", 0)};
    fuzzer->tally = prepare_channels(channels, order->accepted);
    if (fuzzer->tally != NULL)
        launch(fuzzer, order, channels);
    else
        sr_lack(error, "cannot share memory with a fuzzer: %s", strerror(errno));
    close(channels.tally);
    close(channels.input);
    close(channels.accepted);
    return fuzzer->tally != NULL;
}

void sr_fuzzer_stop(struct sr_fuzzer *fuzzer) {
    if (fuzzer->tally != NULL)
        fuzzer->tally->limit = 0;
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

static void collect_input(int file, struct sr_fuzzer_result *result) {
    struct sr_text path = {0};
    struct sr_error ignored;
    sr_text_printf(&path, OWN_FILE, file);
    result->left_input = sr_file_read(path.bytes, SAVED_INPUT_LIMIT, &result->input, &ignored);
    sr_text_release(&path);
    close(file);
}

bool sr_fuzzer_finish(struct sr_fuzzer *fuzzer, struct sr_fuzzer_result *result,
                      struct sr_error *error) {
    bool started = sr_child_finish(&fuzzer->child, "a fuzzer", 0, &result->process, error);
    memcpy(&result->tally, fuzzer->tally, sizeof result->tally);
    munmap(fuzzer->tally, sizeof *fuzzer->tally);
    fuzzer->tally = NULL;
    collect_input(fuzzer->input, result);
    result->end = classify(&result->process);
    return started && (result->end == SR_FUZZER_FINISHED || result->tally.executions > 0 ||
                       explain_failed_start(&result->process, error));
}

void sr_fuzzer_result_release(struct sr_fuzzer_result *result) {
    sr_process_release(&result->process);
    sr_text_release(&result->input);
}
