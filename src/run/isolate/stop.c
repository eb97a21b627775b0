#include "run/isolate/stop.h"

#include <signal.h>

static volatile sig_atomic_t interrupted;

double sr_deadline_in(double seconds) {
    return seconds > 0 ? sr_now() + seconds : 0;
}

static void note_interrupt(int number) {
    (void)number;
    interrupted = 1;
}

void sr_catch_interrupts(void) {
    struct sigaction action = {.sa_handler = note_interrupt,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool sr_interrupted(void) {
    return interrupted != 0;
}

bool sr_should_stop(double deadline) {
    return sr_interrupted() || (deadline > 0 && sr_now() >= deadline);
}
