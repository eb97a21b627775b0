/* Reading ahead saves calls, and never shows the core an older moment after a newer one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/random.h"
#include "unwind/readahead.h"

/* Each read gives its address and the time, and takes one tick. */
struct reading {
    uint64_t address, time;
};

struct bench {
    uint64_t time, calls, unmapped;
    uint64_t seen; /* no later reading may be older */
    struct sr_heap heap;
    struct sr_readahead ahead;
    struct sr_target target;
};

static bool serve_spans(void *context, const struct sr_span *spans, size_t count) {
    struct bench *bench = context;
    bench->calls++;
    for (size_t i = 0; i < count; i++) {
        if (spans[i].address == bench->unmapped)
            return false;
        *(struct reading *)spans[i].buffer = (struct reading){spans[i].address, ++bench->time};
    }
    return true;
}

static size_t serve_read(void *context, uint64_t address, void *buffer, size_t length) {
    return serve_spans(context, &(struct sr_span){address, buffer, length}, 1) ? length : 0;
}

static bool serve_write(void *context, uint64_t address, const void *bytes, size_t length) {
    (void)address, (void)bytes, (void)length;
    struct bench *bench = context;
    bench->seen = bench->time;
    return true;
}

static void open_bench(struct bench *bench) {
    struct sr_target real = {bench, 0, serve_read, serve_spans, serve_write};
    *bench = (struct bench){0};
    bench->target = sr_readahead_wrap(&bench->ahead, &real, &bench->heap);
}

static void check_reading(struct bench *bench, struct reading reading, uint64_t address) {
    assert_int_equal(reading.address, address);
    assert_true(reading.time > bench->seen);
    bench->seen = reading.time;
}

/* Four reads, with a write before read `write_at`, and then two spans. */
static void attempt(struct bench *bench, const uint64_t addresses[6], size_t write_at) {
    const struct sr_target *target = &bench->target;
    struct reading got[2];
    bench->seen = bench->time;
    sr_readahead_start(&bench->ahead);
    for (size_t i = 0; i < 4; i++) {
        if (i == write_at)
            target->write(target->context, 1, "", 1);
        if (target->read(target->context, addresses[i], got, sizeof *got) != 0)
            check_reading(bench, got[0], addresses[i]);
        else
            assert_int_equal(addresses[i], bench->unmapped);
    }
    struct sr_span spans[] = {{addresses[4], &got[0], sizeof *got},
                              {addresses[5], &got[1], sizeof *got}};
    if (target->read_spans(target->context, spans, 2)) {
        check_reading(bench, got[0], addresses[4]);
        check_reading(bench, got[1], addresses[5]);
    }
    sr_readahead_stop(&bench->ahead);
}

static void a_steady_attempt_takes_one_call(void **state) {
    (void)state;
    struct bench bench;
    open_bench(&bench);
    for (unsigned i = 0; i < 5; i++) {
        bench.calls = 0;
        attempt(&bench, (uint64_t[]){1, 2, 3, 4, 1, 2}, SIZE_MAX);
        assert_int_equal(bench.calls, i < 2 ? 5 : 1);
    }
    sr_readahead_free(&bench.ahead);
    assert_int_equal(bench.heap.used, 0);
}

static void time_never_runs_backwards(void **state) {
    (void)state;
    struct bench bench;
    struct sr_random random = {1};
    uint64_t addresses[6] = {1, 2, 3, 4, 1, 2};
    open_bench(&bench);
    for (unsigned i = 0; i < 20000; i++) {
        size_t changed = sr_random_below(&random, 18);
        if (changed < 6)
            addresses[changed] = 1 + sr_random_below(&random, 4);
        bench.unmapped = sr_random_below(&random, 40);
        attempt(&bench, addresses, sr_random_below(&random, 30));
    }
    sr_readahead_free(&bench.ahead);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_attempt_takes_one_call),
        cmocka_unit_test(time_never_runs_backwards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
