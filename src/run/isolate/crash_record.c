#include "run/isolate/crash_record.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

#include "base/array.h"
#include "base/random.h"
#include "engine/runner/runner.h"

#if defined(__SANITIZE_ADDRESS__)
#define UNDER_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define UNDER_ASAN 1
#endif
#endif

static struct sr_crash_record *crash_record; /* null outside a worker's child */
static bool (*is_known_crash)(uint64_t fingerprint);
static bool dumps_core;

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *unused) {
    (void)unused;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
    if (interrupted) /* the frames so far are a signal handler's */
        crash_record->frame_count = 0;
    /* A return address may belong to the line after the call. */
    crash_record->frames[crash_record->frame_count++] = interrupted ? address : address - 1;
    /* Which search had called the runner makes no difference to the crash. */
    bool is_last = crash_record->frame_count == SR_LAST_FRAMES ||
                   _Unwind_GetRegionStart(frame) == (uintptr_t)sr_runner_run;
    return is_last ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static void take_fingerprint(uint64_t kind) {
    _Unwind_Backtrace(note_frame, NULL);
    crash_record->fingerprint =
        sr_hash(kind, crash_record->frames, crash_record->frame_count * sizeof(uintptr_t)) | 1;
}

static void raise_unhandled(int number) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void die_of_signal(int number) {
    if (crash_record->death == SR_DEATH_UNANNOUNCED) {
        crash_record->death = SR_DEATH_SIGNAL;
        crash_record->signal = number;
        take_fingerprint((uint64_t)number);
    }
    if (dumps_core)
        raise_unhandled(number);
    _exit(EXIT_FAILURE);
}

#ifdef UNDER_ASAN
/* Hashes the words that hold no digit, so that addresses and sizes make no difference. */
static uint64_t hash_wording(const char *text) {
    uint64_t hash = 0;
    while (*text != '\0') {
        size_t length = strcspn(text, " ");
        if (strcspn(text, "0123456789") >= length)
            hash = sr_hash(hash, text, length);
        text += length + strspn(text + length, " ");
    }
    return hash;
}

/* The sanitizer calls this with all that it prints. The headline comes before the stack. */
void __sanitizer_on_print(const char *text);
void __sanitizer_on_print(const char *text) {
    if (crash_record == NULL || crash_record->death != SR_DEATH_UNANNOUNCED)
        return;
    if (strstr(text, "Sanitizer: ") == NULL && strstr(text, "runtime error: ") == NULL)
        return;
    crash_record->death = SR_DEATH_SANITIZER;
    memcpy(crash_record->headline, text, strnlen(text, sizeof crash_record->headline - 1));
    take_fingerprint(hash_wording(text));
    if (is_known_crash(crash_record->fingerprint) && !dumps_core)
        _exit(EXIT_FAILURE);
}
#endif

/* So that the handler can run after a stack overflow. A sanitizer brings its own. */
static void provide_signal_stack(void) {
    static char room[128 << 10];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0)
        sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
}

void sr_crash_record_prepare(struct sr_crash_record *record,
                             bool (*is_known)(uint64_t fingerprint)) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};
    crash_record = record;
    is_known_crash = is_known;
    provide_signal_stack();
    for (size_t i = 0; i < SR_COUNT_OF(fatal); i++) {
        struct sigaction present;
        struct sigaction ours = {.sa_handler = die_of_signal, .sa_flags = SA_ONSTACK};
        /* Sanitizers handle signals with SA_SIGINFO, and say more than we can. */
        if (sigaction(fatal[i], NULL, &present) == 0 && (present.sa_flags & SA_SIGINFO) == 0)
            sigaction(fatal[i], &ours, NULL);
    }
}

#ifdef UNDER_ASAN
static void abort_after_report(void) {
    raise_unhandled(SIGABRT);
}
#endif

void sr_crash_record_dump_core(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_CORE, &limit);
    setrlimit(RLIMIT_CORE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    dumps_core = true;
#ifdef UNDER_ASAN
    void __sanitizer_set_death_callback(void (*callback)(void));
    __sanitizer_set_death_callback(abort_after_report);
#endif
}

void sr_crash_record_ignore_log_path(void) {
#ifdef UNDER_ASAN
    void __sanitizer_set_report_path(const char *path);
    __sanitizer_set_report_path("stderr");
#endif
}

void sr_worker_set_child_group(pid_t group) {
    if (crash_record != NULL)
        crash_record->group = group;
}

static _Noreturn void announce(enum sr_death death, struct sr_slice log) {
    if (log.length > 0)
        (void)fwrite(log.bytes, 1, log.length, stderr);
    if (crash_record == NULL)
        abort();
    crash_record->death = death;
    _exit(EXIT_FAILURE);
}

void sr_worker_report_crash(const char *kind, struct sr_slice log) {
    if (crash_record != NULL)
        (void)snprintf(crash_record->kind, sizeof crash_record->kind, "%s", kind);
    announce(SR_DEATH_ELSEWHERE, log);
}

void sr_worker_report_spin(void) {
    announce(SR_DEATH_SPIN, sr_slice_of("the unwinder spins\n"));
}

void sr_worker_give_up(const struct sr_error *error) {
    if (crash_record != NULL)
        crash_record->error = *error;
    announce(SR_DEATH_GAVE_UP, sr_slice_of(error->text));
}
