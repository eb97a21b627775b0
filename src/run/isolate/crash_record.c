#include "run/isolate/crash_record.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#include "base/array.h"
#include "base/random.h"
#include "run/isolate/worker.h"

#if defined(__SANITIZE_ADDRESS__)
#define UNDER_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define UNDER_ASAN 1
#endif
#endif

static struct sr_last_words *last_words; /* null outside a worker's child */
static bool (*is_known_crash)(uint64_t fingerprint);

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *unused) {
    (void)unused;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
    if (interrupted) /* the frames so far are a signal handler's */
        last_words->frame_count = 0;
    /* A return address may belong to the line after the call. */
    last_words->frames[last_words->frame_count++] = interrupted ? address : address - 1;
    return last_words->frame_count < SR_LAST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void take_fingerprint(uint64_t kind) {
    _Unwind_Backtrace(note_frame, NULL);
    last_words->fingerprint =
        sr_hash(kind, last_words->frames, last_words->frame_count * sizeof(uintptr_t)) | 1;
}

static void die_of_signal(int number) {
    if (last_words->death == SR_DEATH_UNANNOUNCED) {
        last_words->death = SR_DEATH_SIGNAL;
        last_words->signal = number;
        take_fingerprint((uint64_t)number);
    }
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
    if (last_words == NULL || last_words->death != SR_DEATH_UNANNOUNCED)
        return;
    if (strstr(text, "Sanitizer: ") == NULL && strstr(text, "runtime error: ") == NULL)
        return;
    last_words->death = SR_DEATH_SANITIZER;
    memcpy(last_words->headline, text, strnlen(text, sizeof last_words->headline - 1));
    take_fingerprint(hash_wording(text));
    if (is_known_crash(last_words->fingerprint))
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

void sr_last_words_prepare(struct sr_last_words *words, bool (*is_known)(uint64_t fingerprint)) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};
    last_words = words;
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

void sr_worker_bequeath_group(pid_t group) {
    if (last_words != NULL)
        last_words->group = group;
}

static _Noreturn void announce(enum sr_death death, struct sr_slice log) {
    if (log.length > 0)
        (void)fwrite(log.bytes, 1, log.length, stderr);
    if (last_words == NULL)
        abort();
    last_words->death = death;
    _exit(EXIT_FAILURE);
}

void sr_worker_report_crash(const char *kind, struct sr_slice log) {
    if (last_words != NULL)
        (void)snprintf(last_words->kind, sizeof last_words->kind, "%s", kind);
    announce(SR_DEATH_ELSEWHERE, log);
}

void sr_worker_report_spin(void) {
    announce(SR_DEATH_SPIN, sr_slice_of("the unwinder spins\n"));
}

void sr_worker_give_up(const struct sr_error *error) {
    if (last_words != NULL)
        last_words->error = *error;
    announce(SR_DEATH_GAVE_UP, sr_slice_of(error->text));
}
