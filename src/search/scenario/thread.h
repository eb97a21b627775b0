/* Threads in a scenario's worker. */
#ifndef SR_SEARCH_SCENARIO_THREAD_H
#define SR_SEARCH_SCENARIO_THREAD_H

#include <pthread.h>
#include <string.h>

#include "run/isolate/worker.h"

/* The name shows in gdb and in TSan's reports. If no thread can start, the worker gives up. */
static inline pthread_t sr_thread_start(const char *name, void *(*run)(void *), void *context) {
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, run, context);
    if (cause != 0) {
        struct sr_error error;
        sr_lack(&error, "cannot start a thread (%s): raise `ulimit -u`", strerror(cause));
        sr_worker_give_up(&error);
    }
    pthread_setname_np(thread, name);
    return thread;
}

#endif
