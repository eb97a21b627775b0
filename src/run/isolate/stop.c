#include "run/isolate/stop.h"

#include <signal.h>
#include <unistd.h>

#include "base/error.h"

/* timeout(1) and job runners signal a process and then its group, which is one request. */
static const double REPEAT_SECONDS = 1;

static volatile sig_atomic_t interrupted;
static double interrupted_at; /* only the handler uses it */
static unsigned grace_seconds;

double sr_deadline_in(double seconds) {
    return seconds > 0 ? sr_now() + seconds : 0;
}

static void end_late(int number) {
    static const char message[] = "stackrace: interrupted, and too slow to stop\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(SR_EXIT_BAD_INPUT);
}

static void note_interrupt(int number) {
    if (!interrupted) {
        interrupted = 1;
        interrupted_at = sr_now();
        (void)signal(SIGALRM, end_late);
        alarm(grace_seconds);
    } else if (sr_now() - interrupted_at > REPEAT_SECONDS) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

void sr_catch_interrupts(unsigned grace) {
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    grace_seconds = grace;
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool sr_interrupted(void) {
    return interrupted != 0;
}

bool sr_should_stop(double deadline) {
    return sr_interrupted() || (deadline > 0 && sr_now() >= deadline);
}
