#include "unwinders/profilers/intercept_memory.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unwinders/profilers/intercept_files.h"

/* A longer span is served as several accesses, so that a torn length costs no memory. */
enum { LONGEST_ACCESS = 16 << 20 };

struct transfer {
    bool write;
    const struct iovec *local; /* in the profiler */
    size_t local_count;
    const struct iovec *remote; /* in the target */
    size_t remote_count;
};

/* The profiler's spans together, up to what Linux moves in one call. */
static size_t measure_local(const struct transfer *transfer) {
    size_t total = 0;
    for (size_t i = 0; i < transfer->local_count; i++)
        total += SR_MIN(transfer->local[i].iov_len, INT_MAX);
    return SR_MIN(total, INT_MAX);
}

/* Moves bytes between our buffer and each of the target's spans, and stops at the first that is
 * not whole, as the kernel does. */
static size_t access_target(struct sr_interceptor *interceptor, const struct transfer *transfer,
                            size_t limit, struct sr_host *host) {
    size_t done = 0;
    for (size_t i = 0; i < transfer->remote_count; i++) {
        uint64_t address = (uintptr_t)transfer->remote[i].iov_base;
        for (size_t left = SR_MIN(transfer->remote[i].iov_len, limit - done); left > 0;) {
            size_t length = SR_MIN(left, LONGEST_ACCESS);
            SR_RESERVE(interceptor->bytes, done + length);
            char *bytes = interceptor->bytes.items + done;
            size_t moved =
                transfer->write
                    ? sr_process_image_write(interceptor->target, host, address, bytes, length)
                    : sr_process_image_read(interceptor->target, host, address, bytes, length);
            done += moved;
            if (moved < length)
                return done;
            address += length;
            left -= length;
        }
    }
    return done;
}

/* Returns the call's result. A target that gives nothing gives `unmapped`, or `gone` if it has
 * ended. */
static int64_t perform(struct sr_interceptor *interceptor, const struct sr_call *call,
                       const struct transfer *transfer, int unmapped, int gone,
                       struct sr_host *host) {
    size_t limit = measure_local(transfer);
    bool wants_any = false;
    for (size_t i = 0; i < transfer->remote_count; i++)
        wants_any |= transfer->remote[i].iov_len > 0;
    if (limit == 0 || !wants_any)
        return 0;
    if (interceptor->task_lists.target_gone)
        return gone;
    if (transfer->write) {
        limit = SR_MIN(limit, LONGEST_ACCESS);
        SR_RESERVE(interceptor->bytes, limit);
        ssize_t fetched = sr_call_fetch(call, transfer->local, transfer->local_count,
                                        interceptor->bytes.items, limit);
        if (fetched <= 0)
            return -EFAULT;
        limit = (size_t)fetched;
    }
    size_t moved = access_target(interceptor, transfer, limit, host);
    if (moved == 0)
        return host != NULL && host->ended ? gone : unmapped;
    if (transfer->write)
        return (int64_t)moved;
    ssize_t delivered = sr_call_deliver(call, transfer->local, transfer->local_count,
                                        interceptor->bytes.items, moved);
    return delivered > 0 ? delivered : -EFAULT;
}

/* Copies up to two of the caller's arrays of spans, end to end. Returns 0 or a negated errno. */
static int fetch_spans(struct sr_interceptor *interceptor, const struct sr_call *call,
                       uint64_t first, uint64_t first_count, uint64_t second,
                       uint64_t second_count) {
    if (first_count > IOV_MAX || second_count > IOV_MAX)
        return -EINVAL;
    const struct iovec arrays[] = {sr_span_at(first, first_count * sizeof(struct iovec)),
                                   sr_span_at(second, second_count * sizeof(struct iovec))};
    size_t size = arrays[0].iov_len + arrays[1].iov_len;
    ssize_t fetched = sr_call_fetch(call, arrays, SR_COUNT_OF(arrays), interceptor->spans, size);
    return fetched == (ssize_t)size ? 0 : -EFAULT;
}

static int64_t serve_process_vm(struct sr_interceptor *interceptor, const struct sr_call *call,
                                struct sr_host *host) {
    const uint64_t *arguments = call->arguments;
    if (arguments[5] != 0)
        return -EINVAL;
    int failure =
        fetch_spans(interceptor, call, arguments[1], arguments[2], arguments[3], arguments[4]);
    if (failure != 0)
        return failure;
    struct transfer transfer = {call->number == SYS_process_vm_writev, interceptor->spans,
                                arguments[2], interceptor->spans + arguments[2], arguments[4]};
    return perform(interceptor, call, &transfer, -EFAULT, -ESRCH, host);
}

static bool is_one_of(int number, const int *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

static bool uses_file_position(const struct sr_call *call) {
    static const int always[] = {SYS_read, SYS_readv, SYS_write, SYS_writev};
    bool may = call->number == SYS_preadv2 || call->number == SYS_pwritev2;
    return is_one_of(call->number, always, SR_COUNT_OF(always)) ||
           (may && call->arguments[3] == UINT64_MAX);
}

static int64_t serve_mem_file(struct sr_interceptor *interceptor, const struct sr_call *call,
                              struct sr_host *host) {
    static const int writes[] = {SYS_write, SYS_pwrite64, SYS_writev, SYS_pwritev, SYS_pwritev2};
    static const int single[] = {SYS_read, SYS_pread64, SYS_write, SYS_pwrite64};
    struct transfer transfer = {.write = is_one_of(call->number, writes, SR_COUNT_OF(writes)),
                                .local = interceptor->spans,
                                .local_count = 1};
    if (is_one_of(call->number, single, SR_COUNT_OF(single))) {
        interceptor->spans[0] = sr_span_at(call->arguments[1], call->arguments[2]);
    } else {
        int failure = fetch_spans(interceptor, call, call->arguments[1], call->arguments[2], 0, 0);
        if (failure != 0)
            return failure;
        transfer.local_count = call->arguments[2];
    }

    int descriptor_copy = sr_intercept_mem_file(interceptor, call);
    bool positioned = uses_file_position(call);
    uint64_t address =
        positioned ? (uint64_t)lseek(descriptor_copy, 0, SEEK_CUR) : call->arguments[3];
    struct iovec remote = sr_span_at(address, measure_local(&transfer));
    transfer.remote = &remote;
    transfer.remote_count = 1;
    int64_t result = perform(interceptor, call, &transfer, -EIO, 0, host);
    if (positioned && result > 0)
        lseek(descriptor_copy, result, SEEK_CUR);
    return result;
}

void sr_intercept_access(struct sr_interceptor *interceptor, const struct sr_call *call,
                         struct sr_host *host) {
    bool direct = call->number == SYS_process_vm_readv || call->number == SYS_process_vm_writev;
    sr_call_answer(call, direct ? serve_process_vm(interceptor, call, host)
                                : serve_mem_file(interceptor, call, host));
}
