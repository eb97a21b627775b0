/* Cases as fuzzer inputs. Every byte string is a valid case, and a zero is the simplest choice.
 *
 *   input   = target build release? real? wide? step*
 *   target  = one byte: an index in sr_targets
 *   build   = one byte: an index in the SR_NUMBERED_LAYOUTS, whose count never changes
 *   release = "\xffPython3", then bytes for minor, patch and threading: any other built-in layout
 *   real    = "\xffRealCPy": the case is for real CPython
 *   wide    = "\xffSteps/2": the steps may use more than the first release's tables had
 *   step    = op present number*    bit N of `present` says that operand N follows
 *   present = one byte, or after `wide` a LEB128
 *   number  = LEB128 of the operand less its minimum; zigzagged first for SR_SCALE_BITS
 *
 * A value past its range wraps round, and an input that ends early goes on in zeros. What we write
 * never wraps, so it keeps its meaning when anything is appended to those tables. What an engine
 * made from raw bytes may wrap, so without `wide` the ranges stay the first release's. */
#ifndef SR_ENGINE_CASE_BYTES_H
#define SR_ENGINE_CASE_BYTES_H

#include "base/text.h"
#include "engine/case/case.h"

/* Inputs store these numbers: append only. SR_TARGET_ANY admits every step and has no fuzzer. */
enum sr_target_id {
    SR_TARGET_ANY,
    SR_TARGET_INTERPRETER,
    SR_TARGET_STACK_CHUNK,
    SR_TARGET_FRAME,
    SR_TARGET_CODE,
    SR_TARGET_RACE,
    SR_TARGET_TASKS,
    SR_TARGET_COUNT
};

enum { SR_TARGET_EXTRA_FIELDS = 6 };

/* The part of all cases that one fuzzer searches. A target may grow, but never shrink. */
struct sr_fuzz_target {
    const char *name;
    /* Its weight, where a search of all targets picks one. In a corrupt case only safety is judged,
     * and most bugs give a wrong stack with no crash, so a target with a larger share also corrupts
     * less often. */
    unsigned share;
    uint64_t ops;   /* a bit for each enum sr_op */
    uint64_t kinds; /* a bit for each enum sr_kind that it may smash, or poke a field of */
    enum sr_field extra_fields[SR_TARGET_EXTRA_FIELDS]; /* links into those kinds from others */
};

extern const struct sr_fuzz_target sr_targets[SR_TARGET_COUNT];

/* In any letter case. Null if there is none. */
const struct sr_fuzz_target *sr_target_named(const char *name);
bool sr_target_admits(const struct sr_fuzz_target *target, const struct sr_step *step);
/* The target that an input's first byte names. A fuzzer binary ignores that byte, and an engine
 * that mutates raw bytes may change it, so a replay should try each target, this one first. */
const struct sr_fuzz_target *sr_target_of_input(struct sr_slice input);

/* Replaces *test_case with the input's steps that `target` admits, up to SR_MAX_STEPS. A null
 * `target` means the input's own. */
void sr_case_decode(struct sr_case *test_case, struct sr_slice input,
                    const struct sr_fuzz_target *target);
/* Replaces *input with as many whole steps as fit in `limit` bytes, which is at least 2. A layout
 * that is not built in is stored as the nearest that is, and none as the first. */
void sr_case_encode(struct sr_text *input, const struct sr_case *test_case,
                    const struct sr_fuzz_target *target, size_t limit);

#endif
