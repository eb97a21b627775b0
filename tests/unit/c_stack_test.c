/* Where the model puts C stacks. */
#include "rig.h"

static bool overlap(const struct sr_object *a, const struct sr_object *b) {
    return a->address < b->address + b->size && b->address < a->address + a->size;
}

/* On 3.11 each entry from C has a cframe, and nothing else does. */
static void expect_no_cframe_where_a_chunk_was(struct rig *rig, const char *steps) {
    rig_load(rig, "3.11", steps);
    const struct sr_object *objects = rig->timeline.objects.items;
    size_t pairs = 0;
    for (size_t chunk = 0; chunk < rig->timeline.objects.count; chunk++) {
        for (size_t later = chunk; later < rig->timeline.objects.count; later++) {
            if (objects[chunk].kind != SR_KIND_CHUNK || objects[later].kind != SR_KIND_CFRAME ||
                objects[later].life.first < objects[chunk].life.last)
                continue;
            assert_false(overlap(&objects[chunk], &objects[later]));
            pairs++;
        }
    }
    assert_int_not_equal(pairs, 0);
}

#define FREE_A_CHUNK "code b extra-bytes=100000\nthread 2\ncall a\ncall b\nreturn\nthread 1\n"

static void a_first_call_does_not_map_the_stack(void **state) {
    expect_no_cframe_where_a_chunk_was(*state, FREE_A_CHUNK "call a\n");
}

static void a_stack_does_not_grow_into_a_freed_chunk(void **state) {
    expect_no_cframe_where_a_chunk_was(*state, "call a\n" FREE_A_CHUNK "call a via=c times=70\n");
}

static void nor_does_a_new_greenlet(void **state) {
    expect_no_cframe_where_a_chunk_was(*state, "call a\n" FREE_A_CHUNK "greenlet 2\ncall a\n");
}

static void a_starting_thread_maps_the_stack_of_an_ended_one(void **state) {
    struct rig *rig = *state;
    rig_load(rig, "3.11", "thread 2\nexit\nthread 3\n");
    uint64_t unmapped = 0, mapped = 0;
    for (sr_instant i = rig->timeline.start; i < sr_timeline_end(&rig->timeline); i++) {
        const struct sr_event *event = &rig->timeline.events.items[i];
        if (event->kind == SR_EVENT_UNMAP)
            unmapped = event->address;
        else if (event->kind == SR_EVENT_MAP && unmapped != 0)
            mapped = event->address;
    }
    assert_int_not_equal(mapped, 0);
    assert_int_equal(mapped, unmapped);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_first_call_does_not_map_the_stack),
        RIG_TEST(a_stack_does_not_grow_into_a_freed_chunk),
        RIG_TEST(nor_does_a_new_greenlet),
        RIG_TEST(a_starting_thread_maps_the_stack_of_an_ended_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
