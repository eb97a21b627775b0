/* Makes the mistake that its argument names, for a sanitizer to report. */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *volatile block;
static volatile int number = INT_MAX;
static atomic_int written;

static void *write_number(void *unused) {
    number = 1;
    atomic_store_explicit(&written, 1, memory_order_relaxed);
    return unused;
}

static void race(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, write_number, NULL);
    while (atomic_load_explicit(&written, memory_order_relaxed) == 0)
        sched_yield();
    number = 2;
    pthread_join(thread, NULL);
}

// NOLINTBEGIN(clang-analyzer-*): the mistakes are the point
int main(int argc, char **argv) {
    const char *mistake = argc > 1 ? argv[1] : "none";
    block = malloc(8);
    if (strcmp(mistake, "overflow") == 0)
        block[8] = 1;
    if (strcmp(mistake, "uninitialised") == 0 && block[0] == 1)
        puts("one");
    if (strcmp(mistake, "arithmetic") == 0)
        number = number + argc;
    if (strcmp(mistake, "abort") == 0)
        abort();
    if (strcmp(mistake, "race") == 0)
        race();
    for (int i = 0; i < 100 && strcmp(mistake, "leak") == 0; i++)
        block = malloc(8);
    free(block);
    printf("finished %s\n", mistake);
    return 0;
}
// NOLINTEND(clang-analyzer-*)
