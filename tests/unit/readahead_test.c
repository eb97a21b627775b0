/* Reading ahead saves calls, and never lets one of an attempt's readings overlap the next. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/array.h"
#include "base/random.h"
#include "unwinders/core/readahead.h"

/* Each cell of the target gives its address and the time, and each span takes one tick. */
struct cell {
    uint64_t address, time;
};

enum { FIRST = 4, MIDDLE = 2, SECOND = 3, READS = FIRST + MIDDLE + SECOND, PAGE = 4096 };

struct bench {
    uint64_t time, calls, spans, unmapped_page;
    uint64_t earliest, latest; /* what this reading must come after; what it has reached */
    struct sr_heap heap;
    struct sr_target target;
    struct sr_readahead ahead;
};

static bool serve_spans(void *context, const struct sr_span *spans, size_t count) {
    struct bench *bench = context;
    bench->calls++;
    for (size_t i = 0; i < count; i++, bench->spans++) {
        if (spans[i].address / PAGE == bench->unmapped_page)
            return false;
        struct cell *cells = spans[i].buffer;
        bench->time++;
        for (size_t j = 0; j < spans[i].length / sizeof *cells; j++)
            cells[j] = (struct cell){spans[i].address + j * sizeof *cells, bench->time};
    }
    return true;
}

static size_t serve_read(void *context, uint64_t address, void *buffer, size_t length) {
    return serve_spans(context, &(struct sr_span){address, buffer, length}, 1) ? length : 0;
}

static bool serve_write(void *context, uint64_t address, const void *bytes, size_t length) {
    (void)address, (void)bytes, (void)length;
    struct bench *bench = context;
    bench->earliest = bench->time;
    return true;
}

static void open_bench(struct bench *bench) {
    *bench = (struct bench){.target = {bench, 0, serve_read, serve_spans, serve_write},
                            .ahead = {.target = &bench->target, .heap = &bench->heap}};
}

static void check(struct bench *bench, const struct sr_span *span) {
    const struct cell *cell = span->buffer;
    if (span->length == 0) {
        assert_int_equal(span->address / PAGE, bench->unmapped_page);
        return;
    }
    assert_int_equal(cell->address, span->address);
    assert_true(cell->time > bench->earliest);
    bench->latest = SR_MAX(bench->latest, cell->time);
}

/* With a write before read `write_at` of the first reading. */
static void attempt(struct bench *bench, const uint64_t addresses[READS], size_t write_at) {
    struct cell cells[READS];
    struct sr_span spans[READS];
    for (size_t i = 0; i < READS; i++)
        spans[i] = (struct sr_span){addresses[i], &cells[i], sizeof cells[i]};
    bench->earliest = bench->latest = bench->time;
    bench->calls = bench->spans = 0;
    sr_readahead_start(&bench->ahead);
    for (size_t i = 0; i < FIRST; i++) {
        if (i == write_at)
            sr_readahead_write(&bench->ahead, 1, "", 1);
        spans[i].length = sr_readahead_read(&bench->ahead, addresses[i], &cells[i], sizeof *cells);
        check(bench, &spans[i]);
    }
    sr_readahead_read_again(&bench->ahead, spans + FIRST,
                            (size_t[]){0, 1, MIDDLE, MIDDLE + SECOND});
    for (size_t i = FIRST; i < READS; i++) {
        if (i <= FIRST + MIDDLE)
            bench->earliest = SR_MAX(bench->earliest, bench->latest);
        check(bench, &spans[i]);
    }
    sr_readahead_stop(&bench->ahead);
}

static const uint64_t usual[READS] = {0x3000, 0x1000, 0x1100, 0x2000, 0x2000,
                                      0x1000, 0x1000, 0x1100, 0x3000};

static void a_steady_attempt_takes_one_call_and_joins_near_reads(void **state) {
    (void)state;
    struct bench bench;
    open_bench(&bench);
    for (unsigned i = 0; i < 5; i++) {
        attempt(&bench, usual, SIZE_MAX);
        assert_int_equal(bench.calls, i < 2 ? FIRST + 1 : 1);
        assert_int_equal(bench.spans, i < 2 ? READS : READS - 2);
    }
    sr_readahead_free(&bench.ahead);
    assert_int_equal(bench.heap.used, 0);
}

static void reads_that_alternate_stay_and_a_read_that_stops_leaves(void **state) {
    (void)state;
    static const uint64_t other[READS] = {0x3000, 0x5000, 0x1000, 0x2000, 0x2000,
                                          0x1000, 0x1000, 0x5000, 0x3000};
    struct bench bench;
    open_bench(&bench);
    for (unsigned i = 0; i < 20; i++) {
        attempt(&bench, i % 2 == 0 ? usual : other, SIZE_MAX);
        assert_true(i < 4 || bench.calls == 1);
    }
    for (unsigned i = 0; i < 30; i++)
        attempt(&bench, usual, SIZE_MAX);
    assert_int_equal(bench.spans, READS - 2);
    sr_readahead_free(&bench.ahead);
}

static void no_reading_overlaps_the_next(void **state) {
    (void)state;
    struct bench bench;
    struct sr_random random = {1};
    uint64_t addresses[READS];
    unsigned single_calls = 0;
    for (size_t i = 0; i < READS; i++)
        addresses[i] = usual[i];
    open_bench(&bench);
    for (unsigned i = 0; i < 20000; i++) {
        size_t changed = sr_random_below(&random, (uint64_t)4 * READS);
        if (changed < READS)
            addresses[changed] =
                (1 + sr_random_below(&random, 6)) * PAGE + sr_random_below(&random, 3) * 0x300;
        bench.unmapped_page = sr_random_below(&random, 100);
        attempt(&bench, addresses, sr_random_below(&random, 30));
        single_calls += bench.calls == 1;
    }
    assert_in_range(single_calls, 5000, 15000);
    sr_readahead_free(&bench.ahead);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_attempt_takes_one_call_and_joins_near_reads),
        cmocka_unit_test(reads_that_alternate_stay_and_a_read_that_stops_leaves),
        cmocka_unit_test(no_reading_overlaps_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
