/* The cache must change nothing that the host or the oracle can see. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/random.h"
#include "unwinders/profilers/sample_cache.h"

enum { CELLS = 4, MOST_HOPS = 5 };

/* Cells that point to one another, and change or fail between any two reads. */
struct target {
    struct sr_random random;
    uint64_t accesses; /* a hash of them, in order */
};

static size_t read_target(void *context, uint64_t address, void *buffer, size_t length) {
    struct target *target = context;
    target->accesses = sr_mix(target->accesses + address + 1);
    *(uint8_t *)buffer = (uint8_t)sr_random_below(&target->random, CELLS);
    return sr_random_below(&target->random, 8) == 0 ? 0 : length;
}

static size_t write_target(void *context, uint64_t address, const void *bytes, size_t length) {
    struct target *target = context;
    target->accesses = sr_mix(target->accesses - address - *(const uint8_t *)bytes - 1);
    return length;
}

/* A profiler that follows the cells. Returns whether it failed. */
static bool walk(struct sr_host *host, uint8_t cell, bool writes, char text[MOST_HOPS + 1]) {
    memset(text, 0, MOST_HOPS + 1);
    for (int hop = 0; hop < MOST_HOPS && cell != 0; hop++) {
        if (!sr_read(host, cell, &cell, 1))
            return true;
        text[hop] = (char)('0' + cell);
        if (writes && cell == 2)
            sr_write(host, cell, &cell, 1);
    }
    return false;
}

/* Takes each sample with and without the cache. Returns how often the profiler had to run. */
static unsigned compare_samples(unsigned samples, bool writes) {
    struct sr_sample_cache *cache = sr_sample_cache_new();
    unsigned runs = 0;
    for (unsigned seed = 0; seed < samples; seed++) {
        struct target plain = {{seed}, 0};
        struct target remembered = plain;
        struct sr_host host = {.context = &plain, .read = read_target, .write = write_target};
        char expected[MOST_HOPS + 1];
        char text[MOST_HOPS + 1];
        bool failed = walk(&host, 1, writes, expected);

        host.context = &remembered;
        struct sr_sample_end sample = {0};
        struct sr_host *live = sr_sample_cache_recall(cache, &host, &sample);
        if (live != NULL) {
            runs++;
            sample.failed = walk(live, 1, writes, text);
            sample.text = sr_slice_of(text);
            sr_sample_cache_keep(cache, sample);
        }
        assert_int_equal(sample.failed, failed);
        assert_true(sr_slice_equal(sample.text, sr_slice_of(expected)));
        assert_int_equal(remembered.accesses, plain.accesses);
    }
    sr_sample_cache_free(cache);
    return runs;
}

static void gives_the_same_accesses_and_answers_in_fewer_runs(void **state) {
    (void)state;
    /* There are 3^5 whole walks, and two ways for each of their 121 prefixes to end. */
    assert_in_range(compare_samples(5000, false), 200, 243 + 2 * 121);
}

static void repeats_every_write(void **state) {
    (void)state;
    assert_true(compare_samples(5000, true) > 1000);
}

static void stops_recalling_a_profiler_that_varies(void **state) {
    (void)state;
    struct sr_sample_cache *cache = sr_sample_cache_new();
    struct target target = {{1}, 0};
    struct sr_host host = {.context = &target, .read = read_target};
    unsigned recalled_late = 0;
    for (unsigned round = 0; round < 200; round++) {
        char text[MOST_HOPS + 1];
        struct sr_sample_end sample = {0};
        struct sr_host *live = sr_sample_cache_recall(cache, &host, &sample);
        recalled_late += live == NULL && round >= 20;
        if (live == NULL)
            continue;
        sample.failed = walk(live, 1 + round % 2, false, text);
        sample.text = sr_slice_of(text);
        sr_sample_cache_keep(cache, sample);
    }
    assert_int_equal(recalled_late, 0);
    sr_sample_cache_free(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_same_accesses_and_answers_in_fewer_runs),
        cmocka_unit_test(repeats_every_write),
        cmocka_unit_test(stops_recalling_a_profiler_that_varies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
