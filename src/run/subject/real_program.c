#include "run/subject/real_program.h"

#include "base/random.h"

static uint64_t key_of_program(const struct sr_case *program) {
    const struct sr_layout *layout = program->layout;
    uint64_t key = sr_hash((uint64_t)layout->version << 1 | layout->free_threaded, layout->at,
                           sizeof layout->at);
    for (size_t i = 0; i < program->steps.count; i++) {
        const struct sr_step *step = &program->steps.items[i];
        key = sr_hash(key + step->op, step->operands, sizeof step->operands);
    }
    return key | 1;
}

static enum sr_making record_program(struct sr_real_program *real, const struct sr_case *test_case,
                                     const char *source, struct sr_error *error) {
    struct sr_case program = {0};
    enum sr_making making = SR_MADE;
    sr_case_copy(&program, test_case);
    sr_case_drop(&program, SR_ROLE_SCHEDULE);
    uint64_t key = key_of_program(&program);
    if (key != real->key) {
        if (real->is_borrowed)
            real->made = (struct sr_made_program){0};
        real->is_borrowed = false;
        making = real->maker->make(&program, source, &real->made, error);
        real->recordings += !real->made.reuses_recording;
        real->key = making == SR_MADE ? key : 0;
    }
    sr_case_release(&program);
    return making;
}

enum sr_making sr_real_program_run(struct sr_real_program *real, struct sr_case *test_case,
                                   const char *source, struct sr_timeline *timeline,
                                   struct sr_error *error) {
    enum sr_making making = record_program(real, test_case, source, error);
    if (making != SR_MADE)
        return making;
    const struct sr_timeline *made = real->made.timeline;
    real->starts.count = 0;
    for (size_t i = 0, next = 0; i < test_case->steps.count; i++) {
        struct sr_step *step = &test_case->steps.items[i];
        uint64_t *stores = sr_step_stores(step);
        bool last = next >= made->step_starts.count;
        *SR_PUSH(real->starts) = last ? sr_timeline_end(made) : made->step_starts.items[next];
        if (stores != NULL && *stores > 0 && !test_case->real)
            *stores = last ? 0 : real->maker->count_stores(&real->made, next, *stores);
        next += sr_ops[step->op].role != SR_ROLE_SCHEDULE;
    }
    test_case->real = true;
    *timeline = *made;
    timeline->step_starts.items = real->starts.items;
    timeline->step_starts.count = real->starts.count;
    return SR_MADE;
}

void sr_real_program_borrow(struct sr_real_program *copy, const struct sr_real_program *original) {
    *copy = (struct sr_real_program){original->maker, original->made, true, .key = original->key};
}

void sr_real_program_release(struct sr_real_program *real) {
    if (real->maker != NULL && !real->is_borrowed)
        real->maker->release(&real->made);
    SR_RELEASE(real->starts);
}
