#include "cpython/record/capture/warm.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/process.h"
#include "cpython/record/capture/capture.h"
#include "cpython/record/capture/valgrind.h"

#define POLL_SECONDS 0.0005

static const char *const warm_driver[] = {
#include "warm_driver.inc"
};

struct sr_warm_python {
    struct sr_capture capture;
    pid_t parent;
    int socket;
};

static bool start_driver(struct sr_warm_python *python, const struct sr_record_options *options,
                         const char *prelude, struct sr_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return sr_lack(error, "cannot start %s: %s", options->argv[0], strerror(errno));
    python->socket = ends[0];
    fcntl(ends[1], F_SETFD, 0);
    char number[16];
    snprintf(number, sizeof number, "%d", ends[1]);
    struct sr_words command = {0};
    sr_words_add_all(&command, options->argv);
    sr_words_add_option(&command, "-c", warm_driver[0]);
    sr_words_add(&command, number);
    sr_words_add_option(&command, options->whole ? "whole" : "window", prelude);
    bool started = sr_capture_start(&python->capture, options, command.items, error);
    sr_words_release(&command);
    close(ends[1]);
    return started;
}

struct sr_warm_python *sr_warm_python_new(const struct sr_record_options *options,
                                          const char *prelude, struct sr_error *error) {
    struct sr_warm_python *python = sr_alloc(sizeof *python);
    struct sr_capture *capture = &python->capture;
    python->socket = -1;
    if (!start_driver(python, options, prelude, error) ||
        !sr_capture_run_to_window(capture, false, error) || !sr_capture_hold(capture)) {
        sr_warm_python_free(python);
        return NULL;
    }
    python->parent = capture->tracee.pid;
    capture->tracee.valgrind = NULL;
    if (capture->window.channel != 0)
        sr_valgrind_rehearse(&capture->window);
    return python;
}

void sr_warm_python_free(struct sr_warm_python *python) {
    if (python == NULL)
        return;
    sr_capture_release(&python->capture);
    if (python->socket >= 0)
        close(python->socket);
    free(python);
}

/* The parent stops for signals on its way, and at last writes a byte. */
static bool await_parent(struct sr_warm_python *python, struct sr_error *error) {
    struct sr_tracee *tracee = &python->capture.tracee;
    for (char byte; recv(python->socket, &byte, 1, MSG_DONTWAIT) != 1;) {
        struct sr_traced_thread *parent = &tracee->threads.items[0];
        if (sr_tracee_is_interrupted(tracee))
            return sr_fail(error, "interrupted");
        if (parent->state == SR_TASK_ENDED)
            return sr_fail(error, "the interpreter %s", sr_describe_exit(parent->status).text);
        int signal = sr_pending_signal(parent);
        sr_tracee_resume(parent, signal == SIGSTOP ? 0 : signal);
        sr_tracee_wait(tracee, POLL_SECONDS);
    }
    return true;
}

/* The first byte makes the parent fork. Both stop on their way, so a long program must not block
 * us. */
static void send_program(struct sr_warm_python *python, const char *name, struct sr_slice program) {
    struct sr_tracee *tracee = &python->capture.tracee;
    struct sr_text request = {0};
    sr_text_printf(&request, ".%zu\n%s%c", strlen(name) + 1 + program.length, name, '\0');
    sr_text_append(&request, program.bytes, program.length);
    for (size_t done = 0; done < request.length;) {
        ssize_t sent = send(python->socket, request.bytes + done, request.length - done,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            break;
        if (sent < 0 && sr_tracee_wait(tracee, POLL_SECONDS))
            sr_tracee_resume(tracee->threads.items, sr_pending_signal(tracee->threads.items));
        done += (size_t)SR_MAX(sent, 0);
    }
    sr_text_release(&request);
}

bool sr_warm_python_record(struct sr_warm_python *python, const char *name, struct sr_slice program,
                           struct sr_recording *recording, struct sr_record_report *report,
                           struct sr_error *error) {
    struct sr_capture *capture = &python->capture;
    sr_recording_release(recording);
    if (!await_parent(python, error))
        return false;
    send_program(python, name, program);
    bool recorded = sr_capture_run_to_window(capture, false, error) &&
                    (capture->tracee.pid != python->parent ||
                     sr_fail(error, "the program ended before the window opened")) &&
                    sr_capture_hold(capture) && sr_capture_record(capture);
    if (recorded && capture->window.channel != 0)
        sr_valgrind_pass_on_translations(&capture->window, python->parent);
    sr_tracee_return_to(&capture->tracee, python->parent);
    if (!recorded || !sr_capture_finish(capture, recording, report))
        return false;
    *SR_PUSH(recording->arguments) = sr_strdup(name);
    return true;
}
