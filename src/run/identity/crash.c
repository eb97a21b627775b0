#include "run/identity/crash.h"

#include <fnmatch.h>
#include <string.h>

#include "base/array.h"

/* These, and all that they call, only deliver the crash. A read into a buffer that is too small
 * faults inside the harness, and is still the fault of whoever asked for it. */
static const char *const harness_entries[] = {
    "sr_read", "sr_read_some", "sr_read_current", "sr_write", "sr_report_*", "serve_access",
};
static const char *const report_frames[] = {"__sanitizer_on_print", "abort_after_report",
                                            "__ubsan_handle_*", "__sanitizer::Die"};

static const char *const runner_frames[] = {"call_adapter", "sr_runner_run"};

/* Above these is a crash handler, if it ends in libc or is a known one. Otherwise a sampler's
 * handler crashed. */
static const char *const signal_frames[] = {"<signal handler called>", "__restore_rt"};

static const char *const handler_frames[] = {
    "signal_handler",   "trip_signal",    "_Py_Dump*",       "faulthandler_*",
    "*crashtracker::*", "*segv_handler*", "raise_unhandled",
};

/* Run-time libraries, which are dropped only from the top: some also start threads. */
static const char *const runtime_frames[] = {
    "__*",
    "*Interceptor*",
    "printf_common",
    "fuzzer::*",
    "std::*",
    "core::*",
    "alloc::*",
    "_$LT$core", /* Rust's <core::T as Trait>::f, as a C++ demangler leaves it */
    "_$LT$std",
    "_$LT$alloc",
    "\\?\\?",
    "libc.so*",
    "libc-*",
    "lib?san.so*",
    "libubsan.so*",
    "abort",
    "raise",
    "gsignal",
    "pthread_kill",
    "memcpy",
    "memmove",
    "memset",
    "memcmp",
    "memchr",
    "bcmp",
    "strlen",
    "strnlen",
    "strcmp",
    "strncmp",
    "strcpy",
    "strncpy",
    "strdup",
    "strndup",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "cfree",
    "malloc_printerr",
    "_int_*",
    "operator new*",
    "operator delete*",
    "rust_panic*",
    "rust_begin_unwind",
};

static bool is_among(const struct sr_crash_frame *frame, const char *const *patterns,
                     size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], frame->function, 0) == 0)
            return true;
    return false;
}

static bool same_function(const struct sr_crash_frame *a, const struct sr_crash_frame *b) {
    return strcmp(a->function, b->function) == 0;
}

/* Of Rust's <a::T as Trait>::f, a C++ demangler leaves only "_$LT$a". */
static bool may_be_same_function(const struct sr_crash_frame *reported,
                                 const struct sr_crash_frame *found) {
    static const char bracket[] = "_$LT$";
    const char *crate = found->function + strlen(bracket);
    return same_function(reported, found) ||
           (strncmp(found->function, bracket, strlen(bracket)) == 0 &&
            strncmp(reported->function, crate, strlen(crate)) == 0);
}

/* A stack runs out anywhere in a recursion, so start at the same member of it every time. */
static size_t find_recursion(const struct sr_crash_frame *stack, size_t first, size_t depth) {
    size_t best = depth;
    for (size_t i = first; i < depth; i++) {
        size_t repeats = 0;
        for (size_t j = i + 1; j < depth; j++)
            repeats += same_function(&stack[i], &stack[j]);
        if (repeats >= 2 && (best == depth || strcmp(stack[i].function, stack[best].function) < 0))
            best = i;
    }
    return best == depth ? first : best;
}

void sr_crash_set_frames(struct sr_crash *crash, const struct sr_crash_frame *stack, size_t depth) {
    size_t first = 0;
    for (size_t i = 0; i + 1 < depth; i++) {
        bool is_harness_entry = is_among(&stack[i], harness_entries, SR_COUNT_OF(harness_entries));
        crash->in_harness |= is_harness_entry;
        if (is_harness_entry || is_among(&stack[i], report_frames, SR_COUNT_OF(report_frames)) ||
            (is_among(&stack[i], signal_frames, SR_COUNT_OF(signal_frames)) &&
             (i == 0 || is_among(&stack[0], runtime_frames, SR_COUNT_OF(runtime_frames)) ||
              is_among(&stack[0], handler_frames, SR_COUNT_OF(handler_frames)))))
            first = i + 1;
    }
    for (size_t i = first + 1; i < depth; i++)
        if (is_among(&stack[i], runner_frames, SR_COUNT_OF(runner_frames)))
            depth = i;
    size_t own = first;
    while (own < depth && is_among(&stack[own], runtime_frames, SR_COUNT_OF(runtime_frames)))
        own++;
    if (own < depth)
        first = own;
    if (strcmp(crash->kind, "stack-overflow") == 0)
        first = find_recursion(stack, first, depth);
    crash->frame_count = (unsigned)SR_MIN(depth - first, SR_CRASH_FRAMES);
    for (size_t i = 0; i < crash->frame_count; i++)
        crash->frames[i] = stack[first + i];
}

bool sr_crash_frame_has_symbol(const struct sr_crash_frame *frame) {
    return frame->function[0] != '\0' && strcmp(frame->function, "??") != 0 &&
           strstr(frame->function, "+0x") == NULL;
}

enum {
    LOOSE_FRAMES = 3,
    CLOSE_FRAMES = 6,
    /* A log with no debug information leaves inlined functions out, the innermost ones too. */
    MAX_INLINED = 3,
    MAX_COPY_FRAMES = 2, /* a copy function and a typed wrapper */
};

static bool have_same_top(const struct sr_crash *reported, const struct sr_crash *found,
                          size_t depth, bool with_lines) {
    size_t next = 0;
    for (size_t i = 0; i < SR_MIN(reported->frame_count, depth); i++, next++) {
        const struct sr_crash_frame *frame = &reported->frames[i];
        if (i > 0 && next == found->frame_count) /* another program called the unwinder there */
            return true;
        size_t limit = SR_MIN(next + 1 + (frame->line == 0 ? MAX_INLINED : 0), found->frame_count);
        while (next < limit && !may_be_same_function(frame, &found->frames[next]))
            next++;
        if (next >= limit ||
            (with_lines && frame->line != 0 && frame->line != found->frames[next].line))
            return false;
    }
    return reported->frame_count > 0;
}

/* One function alone would match too much, so at least two must be left. */
static bool agree_below_copy(const struct sr_crash *reported, const struct sr_crash *found) {
    struct sr_crash rest = *reported;
    for (int i = 0; found->in_harness && i < MAX_COPY_FRAMES && rest.frame_count > 2; i++) {
        memmove(rest.frames, rest.frames + 1, --rest.frame_count * sizeof *rest.frames);
        if (same_function(rest.frames, found->frames) &&
            have_same_top(&rest, found, LOOSE_FRAMES, false))
            return true;
    }
    return false;
}

static bool is_same_place(const struct sr_crash_frame *a, const struct sr_crash_frame *b) {
    return a->line != 0 && a->line == b->line && strcmp(a->file, b->file) == 0;
}

enum sr_likeness sr_crash_compare(const struct sr_crash *reported, const struct sr_crash *found) {
    bool same_kind = reported->kind[0] == '\0' || strcmp(reported->kind, found->kind) == 0;
    bool panics = strcmp(reported->kind, "panic") == 0 && reported->place.line != 0;
    bool same_place = is_same_place(&reported->place, &found->place);
    for (size_t i = 0; i < SR_MIN(found->frame_count, 1 + MAX_INLINED); i++)
        same_place |= is_same_place(&reported->place, &found->frames[i]);
    if (same_place && (reported->frame_count == 0 || (panics && found->frame_count == 0)))
        return same_kind ? SR_SAME_LINES : SR_SAME_FRAMES;
    if (!have_same_top(reported, found, LOOSE_FRAMES, false))
        return agree_below_copy(reported, found) || (panics && same_place) ? SR_SAME_FRAMES
                                                                           : SR_UNLIKE;
    if (!same_kind)
        return SR_SAME_FRAMES;
    return have_same_top(reported, found, CLOSE_FRAMES, true) && (!panics || same_place)
               ? SR_SAME_LINES
               : SR_SAME_KIND;
}

void sr_crash_frame_describe(const struct sr_crash_frame *frame, struct sr_text *text) {
    sr_text_printf(text, "%s", frame->function);
    if (frame->line != 0)
        sr_text_printf(text, " at %s%s:%u", frame->folder, frame->file, frame->line);
}

void sr_crash_describe(const struct sr_crash *crash, struct sr_text *text) {
    sr_text_printf(text, "%s", crash->kind[0] == '\0' ? "crash" : crash->kind);
    size_t shown = SR_SIGNATURE_FRAMES;
    if (crash->place.line != 0 && (crash->frame_count == 0 || strcmp(crash->kind, "panic") == 0)) {
        sr_text_printf(text, " at %s:%u", crash->place.file, crash->place.line);
        shown = sr_crash_frame_has_symbol(crash->frames); /* one place in std serves many callers */
    }
    for (size_t i = 0; i < SR_MIN(crash->frame_count, shown); i++)
        sr_text_printf(text, "%s%s", i == 0 ? " in " : " < ", crash->frames[i].function);
}
