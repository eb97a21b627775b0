/* The hooks that libFuzzer, AFL++, honggfuzz and Centipede call. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "search/libfuzzer/breach.h"
#include "search/libfuzzer/harness.h"
#include "search/libfuzzer/settings.h"

/* Only a program built around a user's unwinder defines it. */
#pragma weak sr_linked_adapter

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *donor,
                                 size_t donor_size, uint8_t *out, size_t limit, unsigned seed);

/* libFuzzer finds these by their section, and clears them a word at a time. */
__attribute__((section("__libfuzzer_extra_counters"), aligned(64),
               used)) static uint8_t counters[SR_FEATURE_COUNTERS];

static struct sr_fuzz_settings settings;
static struct sr_harness *harness;

static struct sr_slice slice_of(const uint8_t *data, size_t size) {
    return (struct sr_slice){(const char *)data, size};
}

static size_t copy_out(uint8_t *out, struct sr_slice input) {
    memcpy(out, input.bytes, input.length);
    return input.length;
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; (at = strstr(at, word)) != NULL; at++)
        if ((at == text || !isalpha((unsigned char)at[-1])) &&
            !isalpha((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

/* One program serves every target, and its file's name says which: race, or my_race_fuzzer. */
static const struct sr_fuzz_target *find_own_target(struct sr_error *error) {
    struct sr_text path = {0};
    if (!sr_path_of_self(&path, error))
        return NULL;
    const char *name = strrchr(path.bytes, '/') + 1;
    const struct sr_fuzz_target *target = NULL;
    unsigned matches = 0;
    for (size_t i = SR_TARGET_ANY + 1; i < SR_TARGET_COUNT; i++) {
        if (has_word(name, sr_targets[i].name)) {
            target = &sr_targets[i];
            matches++;
        }
    }
    if (matches != 1)
        sr_fail(error, "rename '%s': its name must hold one fuzz target's, such as race", name);
    sr_text_release(&path);
    return matches == 1 ? target : NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the engines declare it so */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    struct sr_error error;
    const struct sr_adapter *adapter = &sr_linked_adapter;
    const struct sr_fuzz_target *target = find_own_target(&error);
    if (target == NULL ||
        !sr_fuzz_settings_read(&settings, adapter != NULL ? adapter : &sr_core_adapter, target,
                               (*argv)[0], &error)) {
        fprintf(stderr, "stackrace: %s\n", error.text);
        _exit((int)error.code);
    }
    harness = sr_harness_new(&settings, counters);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (settings.tally->executions >= settings.tally->limit)
        _exit(SR_EXIT_CLEAN);
    const struct sr_finding *finding = sr_harness_test(harness, slice_of(data, size));
    if (finding != NULL)
        sr_breach_announce(sr_harness_subject(harness), finding);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed) {
    return copy_out(data, sr_harness_mutate(harness, slice_of(data, size), limit, seed));
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *donor,
                                 size_t donor_size, uint8_t *out, size_t limit, unsigned seed) {
    return copy_out(out, sr_harness_cross_over(harness, slice_of(data, size),
                                               slice_of(donor, donor_size), limit, seed));
}
