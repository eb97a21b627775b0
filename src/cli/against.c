#include "cli/against.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/paths.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "cli/unwinders.h"
#include "run/isolate/stop.h"
#include "run/subject/old_build.h"

enum {
    STARTING_SECONDS = 600, /* a long recording loads first */
    ENDING_SECONDS = 15,
    SEARCH_NICENESS = 10, /* the verdict comes first */
};

const char *sr_against_name, *sr_against_bugs;
bool sr_skips_fixed;

static struct {
    struct sr_text program; /* that has the old unwinder */
    bool is_harness;        /* and is not this one */
    struct sr_child server, search;
    json_t *unchanged, *fixed; /* arrays, once it has finished */
    struct sr_text trouble;    /* why `fixed` is not whole, or empty */
} old;

static bool find_old_program(struct sr_error *error) {
    old.is_harness = !sr_names_unwinder(sr_against_name);
    if (!old.is_harness)
        return sr_path_of_self(&old.program, error);
    sr_text_printf(&old.program, "%s%s", strchr(sr_against_name, '/') != NULL ? "" : "./",
                   sr_against_name);
    return access(old.program.bytes, X_OK) == 0 ||
           sr_path_of_program(sr_against_name, &old.program) ||
           sr_fail(error, "--against '%s' is no program, and nothing that --unwinder takes",
                   sr_against_name);
}

static bool is_option_among(const char *word, const char *names) {
    struct sr_slice rest = sr_slice_of(word + strlen("--")), list = sr_slice_of(names);
    struct sr_slice name = sr_slice_split(&rest, '=');
    while (list.length > 0)
        if (sr_slice_equal(sr_slice_word(&list), name))
            return true;
    return false;
}

/* Passes on the user's options that are among `names`, or with `among` false those that are not. */
static void begin_command(struct sr_words *words, const char *command,
                          const struct sr_invocation *invocation, const struct sr_setup *setup,
                          const char *names, bool among) {
    sr_words_add(words, old.program.bytes);
    sr_words_add(words, command);
    sr_words_add_option(words, "--bug", sr_against_bugs);
    sr_words_add_option(words, "--unwinder",
                        !old.is_harness      ? sr_against_name
                        : setup->is_profiler ? NULL
                                             : invocation->unwinder);
    for (size_t i = 0; i < invocation->options.count; i++)
        if (is_option_among(invocation->options.items[i], names) == among)
            sr_words_add(words, invocation->options.items[i]);
}

/* A wrapper may put options after ours, so "--" will not do. */
static void add_path(struct sr_words *words, const char *path) {
    struct sr_text word = {0};
    sr_text_printf(&word, "%s%s", path[0] == '-' ? "./" : "", path);
    sr_words_add(words, word.bytes);
    sr_text_release(&word);
}

static struct sr_child start_old(struct sr_words *words) {
    static char skips_check[] = "STACKRACE_SKIP_CHECK=1"; /* the change may be what passes it */
    struct sr_child child = sr_child_start(words->items, (char *[]){skips_check, NULL});
    sr_words_release(words);
    return child;
}

static struct sr_slice complaint_of(const struct sr_process *process) {
    static const char prefix[] = "stackrace: ";
    struct sr_slice line = sr_process_last_complaint(process);
    size_t skipped = strncmp(line.bytes, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    return line.length > 0 ? (struct sr_slice){line.bytes + skipped, line.length - skipped}
                           : sr_slice_of("it said nothing");
}

/* Ends the server. Unless it `answered`, that is an error. */
static bool end_server(struct sr_setup *setup, bool answered, struct sr_error *error) {
    struct sr_process process = {0};
    shutdown(setup->old_build, SHUT_RDWR);
    close(setup->old_build);
    setup->old_build = 0;
    if (sr_child_finish(&old.server, sr_against_name, ENDING_SECONDS, &process, error) &&
        !answered) {
        struct sr_slice complaint = complaint_of(&process);
        if (strstr(sr_text_string(&process.err), "unknown command 'serve'") != NULL)
            complaint = sr_slice_of("its stackrace is too old: build it with this one");
        else if (old.is_harness && setup->is_profiler)
            complaint = sr_slice_of("it is no harness. If it is a profiler, write NAME=PATH");
        sr_fail(error, "--against %s: %.*s", sr_against_name, (int)complaint.length,
                complaint.bytes);
        error->code = process.code == SR_EXIT_LACKING ? SR_EXIT_LACKING : SR_EXIT_BAD_INPUT;
    }
    sr_process_release(&process);
    return answered;
}

static bool start_server(const struct sr_invocation *invocation, struct sr_setup *setup,
                         const char *file, struct sr_error *error) {
    struct sr_words words = {0};
    struct sr_text text = {0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return sr_lack(error, "cannot talk to the old build: %s", strerror(errno));
    fcntl(ends[1], F_SETFD, 0);
    begin_command(&words, "serve", invocation, setup,
                  "python strict sanitizer sysroot error judge-faults", true);
    sr_text_printf(&text, "--socket=%d", ends[1]);
    sr_words_add(&words, text.bytes);
    if (file != NULL)
        add_path(&words, file);
    old.server = start_old(&words);
    close(ends[1]);
    setup->old_build = ends[0];
    sr_text_clear(&text);
    sr_text_printf(&text, "hello");
    bool greeted =
        sr_old_build_request(ends[0], &text, STARTING_SECONDS) &&
        strncmp(sr_text_string(&text), SR_OLD_BUILD_GREETING, strlen(SR_OLD_BUILD_GREETING)) == 0;
    sr_text_release(&text);
    return greeted || end_server(setup, false, error);
}

static void start_search(const struct sr_invocation *invocation, const struct sr_setup *setup,
                         char *const *own_words) {
    struct sr_words words = {0};
    struct sr_text text = {0};
    struct sr_error ignored; /* the search then says what it lacks */
    begin_command(
        &words, invocation->argv[1], invocation, setup,
        "against against-bug bug unwinder out html sarif junit save-accepted corpus first", false);
    if (old.is_harness && !setup->is_profiler)
        sr_path_of_self(&text, &ignored);
    else
        sr_text_printf(&text, "%s",
                       setup->is_profiler ? invocation->unwinder : setup->adapter->name);
    sr_words_add_option(&words, "--against", sr_text_string(&text));
    sr_text_clear(&text);
    sr_append_bug_names(&text, invocation->bugs);
    sr_words_add_option(&words, "--against-bug", text.length > 0 ? text.bytes : NULL);
    sr_text_clear(&text);
    sr_text_printf(&text, "%s/fixed", setup->out);
    sr_words_add_option(&words, "--out", text.bytes);
    sr_words_add_split(&words, "--no-fixed --json");
    for (; *own_words != NULL; own_words++)
        if (strncmp(*own_words, "--", 2) == 0)
            sr_words_add(&words, *own_words);
        else
            add_path(&words, *own_words);
    old.search = start_old(&words);
    if (old.search.pid > 0)
        setpriority(PRIO_PROCESS, (id_t)old.search.pid, SEARCH_NICENESS);
    sr_text_release(&text);
}

bool sr_against_start(const struct sr_invocation *invocation, struct sr_setup *setup,
                      const char *file, char *const *own_words, struct sr_error *error) {
    if (sr_against_name == NULL)
        return (sr_against_bugs == NULL && !sr_skips_fixed) ||
               sr_fail(error, "--against-bug and --no-fixed need --against OLD");
    if (!find_old_program(error) || !start_server(invocation, setup, file, error))
        return false;
    if (!sr_skips_fixed)
        start_search(invocation, setup, own_words);
    return true;
}

static void take_unchanged(struct sr_slice reply) {
    while (reply.length > 0) {
        struct sr_slice line = sr_slice_split(&reply, '\n');
        uint64_t hits = 0;
        sr_slice_number(sr_slice_word(&line), &hits);
        json_t *verdict = sr_json_slice(sr_slice_word(&line));
        json_array_append_new(old.unchanged, json_pack("{so so sI}", "verdict", verdict, "reason",
                                                       sr_json_slice(sr_slice_trim(line)), "hits",
                                                       (json_int_t)hits));
    }
}

static void take_fixed(bool cut_short) {
    struct sr_process process = {0};
    struct sr_error error;
    if ((cut_short || sr_interrupted()) && old.search.pid > 0)
        kill(old.search.pid, SIGTERM);
    else if (!sr_child_has_ended(&old.search))
        sr_print_note("Waiting for the search of %s, for what was fixed.", sr_against_name);
    sr_child_finish(&old.search, sr_against_name, cut_short ? ENDING_SECONDS : 0, &process, &error);
    json_t *summary = sr_json_parse(sr_text_slice(&process.out), sr_against_name, &error);
    json_array_extend(old.fixed, json_object_get(summary, "findings"));
    struct sr_slice cause =
        cut_short ? sr_slice_of("the search ended early") : complaint_of(&process);
    if (cut_short || summary == NULL || process.code > SR_EXIT_FINDING)
        sr_text_append(&old.trouble, cause.bytes, cause.length);
    json_decref(summary);
    sr_process_release(&process);
}

bool sr_against_finish(struct sr_setup *setup, bool cut_short, struct sr_error *error) {
    if (setup->old_build == 0)
        return true;
    struct sr_text message = {0};
    sr_text_printf(&message, "unchanged");
    bool answered = sr_old_build_request(setup->old_build, &message, 0);
    old.unchanged = json_array();
    old.fixed = json_array();
    if (answered)
        take_unchanged(sr_text_slice(&message));
    sr_text_release(&message);
    if (!sr_skips_fixed)
        take_fixed(cut_short || !answered);
    return end_server(setup, answered, error);
}

size_t sr_against_count_unchanged(void) {
    return json_array_size(old.unchanged);
}

size_t sr_against_count_fixed(void) {
    return json_array_size(old.fixed);
}

static const char *text_of(const json_t *finding, const char *key) {
    const char *text = json_string_value(json_object_get(finding, key));
    return text != NULL ? text : "";
}

/* One fix often shows in many stored cases. Returns how many, or 0 if an earlier one has it. */
static size_t count_like_fixed(size_t index) {
    const json_t *fixed = json_array_get(old.fixed, index);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(old.fixed); i++) {
        const json_t *other = json_array_get(old.fixed, i);
        if (i != index && (text_of(fixed, "name")[0] == '\0' ||
                           strcmp(text_of(fixed, "reason"), text_of(other, "reason")) != 0))
            continue;
        if (i < index)
            return 0;
        count++;
    }
    return count;
}

void sr_against_print(void) {
    size_t index;
    json_t *finding;
    json_array_foreach(old.unchanged, index, finding) {
        json_int_t hits = json_integer_value(json_object_get(finding, "hits"));
        sr_print_line("%-9s %s: %s (%" JSON_INTEGER_FORMAT " time%s)", "unchanged",
                      text_of(finding, "verdict"), text_of(finding, "reason"), hits,
                      sr_plural((uint64_t)hits));
    }
    json_array_foreach(old.fixed, index, finding) {
        const char *name = text_of(finding, "name");
        size_t cases = count_like_fixed(index);
        if (cases == 0)
            continue;
        sr_print_line("%-9s %s%s%s: %s", "fixed", name, name[0] != '\0' ? ": " : "",
                      text_of(finding, "verdict"), text_of(finding, "reason"));
        sr_print_line("%10s%s", "", text_of(finding, "replay"));
        if (cases > 1)
            sr_print_line("%10sand in %zu more case%s", "", cases - 1, sr_plural(cases - 1));
    }
    if (old.trouble.length > 0)
        sr_print_line("More may have been fixed: %s", old.trouble.bytes);
}

void sr_against_add_json(json_t *summary) {
    if (old.unchanged == NULL)
        return;
    json_object_update_new(summary,
                           json_pack("{so sO sO}", "against", sr_json_string(sr_against_name),
                                     "unchanged", old.unchanged, "fixed", old.fixed));
    if (old.trouble.length > 0)
        json_object_set_new(summary, "fixed_trouble", sr_json_string(old.trouble.bytes));
}
