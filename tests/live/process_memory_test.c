#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "cpython/live/exports.h"
#include "cpython/live/module.h"
#include "cpython/live/remote.h"

static const char example[] =
    "7f00-7f2000 r-xp 0001a000 fe:01 1234       /opt/my pythön/libpython.so (deleted)";

static void parses_a_line(void **state) {
    (void)state;
    struct sr_region region;
    assert_true(sr_region_parse(sr_slice_of(example), &region));
    assert_int_equal(region.start, 0x7f00);
    assert_int_equal(region.end, 0x7f2000);
    assert_int_equal(region.offset, 0x1a000);
    assert_true(region.readable && !region.writable && region.executable && !region.shared);
    assert_true(region.deleted);
    assert_true(sr_slice_equal(region.path, sr_slice_of("/opt/my pythön/libpython.so")));

    assert_true(sr_region_parse(sr_slice_of("1000-2000 rw-s 00000000 00:00 0 "), &region));
    assert_true(region.shared && !region.deleted && region.path.length == 0);
}

static void survives_damaged_lines(void **state) {
    (void)state;
    struct sr_random random = {1};
    unsigned accepted = 0;
    for (unsigned round = 0; round < 20000; round++) {
        size_t length = 1 + sr_random_below(&random, sizeof example - 1);
        char *line = memcpy(sr_alloc(length), example, length); /* so that ASan sees its end */
        for (uint64_t edits = sr_random_below(&random, 4); edits > 0; edits--)
            line[sr_random_below(&random, length)] = " -0fx\0\xff"[sr_random_below(&random, 7)];
        struct sr_region region;
        if (sr_region_parse((struct sr_slice){line, length}, &region)) {
            accepted++;
            assert_true(region.start <= region.end);
            assert_true(region.path.length <= length);
        }
        free(line);
    }
    assert_in_range(accepted, 1000, 19000);
}

static void finds_a_symbol_by_file_and_by_memory(void **state) {
    (void)state;
    struct sr_maps maps = {0};
    struct sr_modules modules;
    assert_int_equal(sr_maps_read(getpid(), &maps), 0);
    sr_modules_load((struct sr_space){.pid = getpid()}, &maps, &modules);
    uint64_t by_memory = 0;
    for (size_t i = 0; i < modules.list.count; i++) {
        const struct sr_module *module = &modules.list.items[i];
        by_memory |= sr_find_export((struct sr_space){.pid = getpid()}, module->bias,
                                    module->dynamic, "elf_version");
        assert_int_equal(sr_find_export((struct sr_space){.pid = getpid()}, module->bias,
                                        module->dynamic, "no_such"),
                         0);
    }
    assert_int_equal(sr_modules_symbol(&modules, "elf_version"), (uintptr_t)elf_version);
    assert_int_equal(by_memory, (uintptr_t)elf_version);
    assert_int_equal(sr_module_symbol(&modules.list.items[0], "example"), (uintptr_t)example);
    sr_modules_release(&modules);
    sr_maps_release(&maps);
}

static void reads_more_spans_than_one_call_takes(void **state) {
    (void)state;
    enum { COUNT = 2 * IOV_MAX + 1 };
    static uint32_t source[COUNT], copy[COUNT];
    static struct sr_span spans[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        source[i] = i + 1;
        spans[i] = (struct sr_span){(uintptr_t)&source[i], &copy[i], sizeof copy[i]};
    }
    struct sr_target target = sr_remote_target(getpid(), 0);
    assert_null(target.write);
    assert_true(target.read_spans(target.context, spans, COUNT));
    assert_memory_equal(source, copy, sizeof source);
    spans[COUNT - 2].address = 8;
    assert_false(target.read_spans(target.context, spans, COUNT));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_a_line),
        cmocka_unit_test(survives_damaged_lines),
        cmocka_unit_test(finds_a_symbol_by_file_and_by_memory),
        cmocka_unit_test(reads_more_spans_than_one_call_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
