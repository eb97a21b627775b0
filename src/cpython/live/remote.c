#include "cpython/live/remote.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "base/array.h"

/* For one system call. A quarter of IOV_MAX keeps both vectors within 8 KiB of stack. */
enum { SPANS_PER_CALL = 256 };

static pid_t pid_of(void *context) {
    return (pid_t)(intptr_t)context;
}

static size_t read_some(void *context, uint64_t address, void *buffer, size_t length) {
    struct iovec local = {buffer, length}, remote = {(void *)address, length};
    ssize_t copied = process_vm_readv(pid_of(context), &local, 1, &remote, 1, 0);
    return copied < 0 ? 0 : (size_t)copied;
}

static bool read_spans(void *context, const struct sr_span *spans, size_t count) {
    struct iovec local[SPANS_PER_CALL], remote[SPANS_PER_CALL];
    while (count > 0) {
        size_t batch = SR_MIN(count, SPANS_PER_CALL), buffers = 0, total = 0;
        for (size_t i = 0; i < batch; i++) {
            /* Buffers mostly follow one another, and the kernel checks each that it is given. */
            if (i == 0 || spans[i].buffer != (char *)spans[i - 1].buffer + spans[i - 1].length)
                local[buffers++] = (struct iovec){spans[i].buffer, 0};
            local[buffers - 1].iov_len += spans[i].length;
            remote[i] = (struct iovec){(void *)spans[i].address, spans[i].length};
            total += spans[i].length;
        }
        if (process_vm_readv(pid_of(context), local, buffers, remote, batch, 0) != (ssize_t)total)
            return false;
        spans += batch;
        count -= batch;
    }
    return true;
}

static bool write_whole(void *context, uint64_t address, const void *bytes, size_t length) {
    struct iovec local = {(void *)bytes, length}, remote = {(void *)address, length};
    return process_vm_writev(pid_of(context), &local, 1, &remote, 1, 0) == (ssize_t)length;
}

size_t sr_remote_read_some(pid_t pid, uint64_t address, void *buffer, size_t length) {
    return read_some((void *)(intptr_t)pid, address, buffer, length);
}

bool sr_remote_read(pid_t pid, uint64_t address, void *buffer, size_t length) {
    errno = EFAULT; /* a short copy sets none */
    return sr_remote_read_some(pid, address, buffer, length) == length;
}

uint64_t sr_remote_word(pid_t pid, uint64_t address) {
    uint64_t word;
    return sr_remote_read(pid, address, &word, sizeof word) ? word : 0;
}

void sr_remote_string(pid_t pid, uint64_t address, size_t limit, struct sr_text *text) {
    char bytes[4096];
    for (size_t total = 0; total < limit; total += sizeof bytes) {
        size_t length =
            strnlen(bytes, sr_remote_read_some(pid, address + total, bytes, sizeof bytes));
        sr_text_append(text, bytes, length);
        if (length < sizeof bytes)
            break;
    }
}

bool sr_remote_write(pid_t pid, uint64_t address, const void *bytes, size_t length) {
    return write_whole((void *)(intptr_t)pid, address, bytes, length);
}

struct sr_target sr_remote_target(pid_t pid, uint64_t runtime) {
    return (struct sr_target){.context = (void *)(intptr_t)pid,
                              .runtime = runtime,
                              .read = read_some,
                              .read_spans = read_spans};
}

struct sr_target sr_remote_writable_target(pid_t pid, uint64_t runtime) {
    struct sr_target target = sr_remote_target(pid, runtime);
    target.write = write_whole;
    return target;
}
