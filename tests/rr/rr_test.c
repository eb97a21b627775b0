#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "run/rr/rr.h"

static const struct sr_rr mock = {MOCK_RR, "-W", "-n"};
static char scratch[64];
static struct sr_rr_capture capture;
static struct sr_error error;

static int enter_scratch(void **state) {
    (void)state;
    strcpy(scratch, "rr test é XXXXXX");
    capture = (struct sr_rr_capture){0};
    unsetenv("MOCK_RR_FAULT");
    unsetenv("MOCK_RR_COMPLAINT");
    setenv("MOCK_RR_LOG", "log", 1);
    return mkdtemp(scratch) == NULL || chdir(scratch) != 0;
}

static int leave_scratch(void **state) {
    (void)state;
    sr_rr_capture_release(&capture);
    struct sr_process run = {0};
    char *argv[] = {"rm", "-r", scratch, NULL};
    bool removed = chdir("..") == 0 && sr_process_run(argv, NULL, 0, &run, &error);
    sr_process_release(&run);
    return !removed;
}

static bool capture_script(char *script, unsigned attempts) {
    char *argv[] = {"sh", "-c", script, NULL};
    return sr_rr_capture(&mock, argv, attempts, "out dir", "name", &capture, &error);
}

static int count_traces(void) {
    DIR *directory = opendir("out dir");
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

static void assert_contains(const char *text, const char *part) {
    if (strstr(text, part) == NULL)
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static void assert_lacks(const char *part) {
    assert_int_equal(error.code, SR_EXIT_LACKING);
    assert_contains(error.text, part);
}

static void records_until_the_failure_and_keeps_only_that_trace(void **state) {
    (void)state;
    assert_true(capture_script("echo >>runs; [ $(wc -l <runs) -lt 3 ] || ! echo torn", 9));
    assert_true(capture.failed);
    assert_int_equal(capture.recordings, 3);
    assert_int_equal(count_traces(), 1);
    assert_contains(capture.debug.bytes, " replay -W -f 71 './out dir/rr-name-");
    struct sr_text text = {0};
    assert_true(sr_file_read("log", 1 << 16, &text, &error));
    assert_contains(text.bytes, "record -W -n --chaos -o ./out dir/rr-name-");
    assert_contains(strstr(text.bytes, "\npack ./out dir/"), "\nreplay -W -a ./out dir/");
    sr_text_release(&text);
}

static void a_clean_program_leaves_no_trace(void **state) {
    (void)state;
    assert_true(capture_script("echo fine; [ -n \"$STACKRACE_UNDER_RR\" ]", 2));
    assert_false(capture.failed);
    assert_int_equal(capture.recordings, 2);
    assert_int_equal(count_traces(), 0);
}

static void a_summary_is_a_failure(void **state) {
    (void)state;
    assert_true(capture_script("echo 'SUMMARY: AddressSanitizer: SEGV' >&2; exit 1", 1));
    assert_true(capture.failed);
}

static void a_sanitizer_that_cannot_start_is_no_failure(void **state) {
    (void)state;
    assert_false(capture_script("echo 'FATAL: unexpected memory mapping' >&2; exit 1", 2));
    assert_lacks("cannot record this program");
    assert_int_equal(count_traces(), 0);
}

static void an_error_inside_rr_is_no_failure(void **state) {
    (void)state;
    assert_false(capture_script("echo start; echo '[FATAL Task.cc] assertion' >&2; exit 1", 1));
    assert_lacks("[FATAL Task.cc] assertion");
}

static void bad_input_keeps_its_exit_code(void **state) {
    (void)state;
    assert_false(capture_script("exit 2", 5));
    assert_int_equal(error.code, SR_EXIT_BAD_INPUT);
    assert_int_equal(capture.recordings, 0);
}

static void a_spoiled_recording_is_made_again(void **state) {
    (void)state;
    assert_true(capture_script("echo >>runs; [ $(wc -l <runs) -gt 3 ] && echo torn; exit 1", 1));
    assert_true(capture.failed);
    assert_int_equal(capture.recordings, 1);
}

static void a_replay_must_show_the_same_failure(void **state) {
    (void)state;
    setenv("MOCK_RR_FAULT", "diverge", 1);
    assert_false(capture_script("echo torn; exit 1", 1));
    assert_lacks("does not show the recorded failure");
    assert_int_equal(count_traces(), 1);
}

static void a_full_disk_keeps_the_unpacked_trace(void **state) {
    (void)state;
    setenv("MOCK_RR_FAULT", "full", 1);
    assert_false(capture_script("echo torn; exit 1", 1));
    assert_lacks("free some space");
    assert_int_equal(count_traces(), 1);
}

static void each_complaint_has_its_cure(void **state) {
    (void)state;
    static const char *const cures[][2] = {
        {"Unable to open performance counter with 'perf_event_open'", "software-counter"},
        {"Permission denied to use 'perf_event_open'; are hardware", "perf_event_paranoid=1"},
        {"rr needs /proc/sys/kernel/perf_event_paranoid <= 1", "perf_event_paranoid=1"},
        {"On Zen CPUs, disable the SpecLockMap optimization", "zen_workaround"},
        {"Intel CPU type 0xb06f0 unknown", "newer rr"},
        {"PTRACE_SEIZE failed for tid 7", "CAP_SYS_PTRACE"},
        {"something new", "something new"},
    };
    for (size_t i = 0; i < SR_COUNT_OF(cures); i++) {
        setenv("MOCK_RR_COMPLAINT", cures[i][0], 1);
        assert_false(sr_rr_probe(&mock, &error));
        assert_lacks(cures[i][1]);
    }
    assert_false(sr_rr_probe(&(struct sr_rr){.command = "no-such-rr"}, &error));
    assert_lacks("install rr");
    assert_false(sr_rr_probe(&(struct sr_rr){.command = "true"}, &error));
    assert_lacks("it said \"nothing\"");
}

static void a_process_reports_how_it_ended(void **state) {
    (void)state;
    struct sr_process run = {0};
    char *missing[] = {"./no-such-program", NULL}, *endless[] = {"sleep", "1000", NULL};
    assert_false(sr_process_run(missing, NULL, 0, &run, &error));
    assert_lacks("No such file");
    assert_true(sr_process_run(endless, NULL, 1, &run, &error));
    assert_true(run.timed_out);
    assert_int_equal(run.signal, SIGKILL);
    sr_process_release(&run);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_scratch, leave_scratch)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(records_until_the_failure_and_keeps_only_that_trace),
        TEST(a_clean_program_leaves_no_trace),
        TEST(a_summary_is_a_failure),
        TEST(a_sanitizer_that_cannot_start_is_no_failure),
        TEST(an_error_inside_rr_is_no_failure),
        TEST(bad_input_keeps_its_exit_code),
        TEST(a_spoiled_recording_is_made_again),
        TEST(a_replay_must_show_the_same_failure),
        TEST(a_full_disk_keeps_the_unpacked_trace),
        TEST(each_complaint_has_its_cure),
        TEST(a_process_reports_how_it_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
