/* What recorders_test and its subject agree on. */
#ifndef SR_TESTS_EXERCISE_H
#define SR_TESTS_EXERCISE_H

enum {
    ARENA = 0x20000000, /* mapped before the window opens */
    ARENA_SIZE = 0x10000,
    FILL_SIZE = 3000,
    INCREMENTS = 200, /* by each of two threads */
};

#endif
