/* One intercepted system call. Its thread waits until the call is answered, once. */
#ifndef SR_UNWINDERS_PROFILERS_CALL_H
#define SR_UNWINDERS_PROFILERS_CALL_H

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

struct sr_call {
    int listener;
    uint64_t id;
    pid_t thread;
    int number;
    uint64_t arguments[6];
};

/* Takes the next call from a listener that is readable. False if its caller has gone. */
bool sr_call_receive(int listener, struct sr_call *call);

/* The answers. A result is the call's value, or a negated errno. */
void sr_call_answer(const struct sr_call *call, int64_t result);
void sr_call_pass_to_kernel(const struct sr_call *call);
/* Gives the caller a copy of `file`, as descriptor `number` or, with -1, as the lowest free one. */
void sr_call_answer_file(const struct sr_call *call, int file, int number, bool close_on_exec);

/* Copies between our buffer and spans of the caller's memory. Each returns the bytes copied, or
 * -1 with errno set. */
ssize_t sr_call_fetch(const struct sr_call *call, const struct iovec *spans, size_t count,
                      void *buffer, size_t length);
ssize_t sr_call_deliver(const struct sr_call *call, const struct iovec *spans, size_t count,
                        const void *bytes, size_t length);

static inline struct iovec sr_span_at(uint64_t address, size_t length) {
    return (struct iovec){(void *)(uintptr_t)address, length};
}

#endif
