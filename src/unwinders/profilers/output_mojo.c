#include "unwinders/profilers/output_mojo.h"

#include <string.h>

#include "cpython/record/address_map.h"

enum { MOJO_VERSION = 3 };

/* Each event starts with one of these bytes. */
enum mojo_event {
    MOJO_METADATA = 1,
    MOJO_STACK,
    MOJO_FRAME,
    MOJO_INVALID_FRAME,
    MOJO_FRAME_REFERENCE,
    MOJO_KERNEL_FRAME,
    MOJO_GC,
    MOJO_IDLE,
    MOJO_TIME,
    MOJO_MEMORY,
    MOJO_STRING,
};

/* Austin never defines this string. It stands for a name that it could not find. */
enum { MOJO_UNKNOWN_STRING = 1 };

struct mojo_string {
    size_t offset, length; /* in `text` */
};

struct mojo_frame {
    struct mojo_string file, name;
    int32_t line;
};

/* From any key to a position in an array. A key is used again when Austin's cache drops it. */
struct mojo_keys {
    struct sr_address_map positions; /* plus 1 */
    uint64_t of_zero;                /* which that map cannot hold */
};

struct sr_mojo {
    bool past_header;
    struct sr_text text;
    SR_ARRAY(struct mojo_string) strings;
    SR_ARRAY(struct mojo_frame) frames;
    struct mojo_keys string_keys, frame_keys;

    /* Of the part being read: */
    struct sr_slice rest;
    bool cut_short;
    struct sr_error *cause;
    size_t stack_count;

    /* Of the stack being read, which its first metric ends: */
    bool in_stack, invalid;
    uint64_t thread;
    SR_ARRAY(size_t) stack; /* positions in `frames`, root first */
};

bool sr_mojo_recognise(struct sr_slice start) {
    return start.length >= SR_MOJO_HEADER && memcmp(start.bytes, "MOJ", SR_MOJO_HEADER - 1) == 0;
}

static void bind_key(struct mojo_keys *keys, uint64_t key, size_t position) {
    if (key == 0)
        keys->of_zero = position + 1;
    else
        sr_address_map_put(&keys->positions, key, position + 1);
}

static bool look_up_key(const struct mojo_keys *keys, uint64_t key, size_t *position) {
    *position = (key == 0 ? keys->of_zero : sr_address_map_get(&keys->positions, key)) - 1;
    return *position != SIZE_MAX;
}

static void define_string(struct sr_mojo *mojo, uint64_t key, struct sr_slice value) {
    bind_key(&mojo->string_keys, key, mojo->strings.count);
    *SR_PUSH(mojo->strings) = (struct mojo_string){mojo->text.length, value.length};
    sr_text_append(&mojo->text, value.bytes, value.length);
}

struct sr_mojo *sr_mojo_new(void) {
    struct sr_mojo *mojo = sr_alloc(sizeof *mojo);
    define_string(mojo, MOJO_UNKNOWN_STRING, sr_slice_of("<unknown>"));
    return mojo;
}

void sr_mojo_free(struct sr_mojo *mojo) {
    if (mojo == NULL)
        return;
    sr_text_release(&mojo->text);
    SR_RELEASE(mojo->strings);
    SR_RELEASE(mojo->frames);
    SR_RELEASE(mojo->stack);
    sr_address_map_release(&mojo->string_keys.positions);
    sr_address_map_release(&mojo->frame_keys.positions);
    free(mojo);
}

static uint8_t take_byte(struct sr_mojo *mojo) {
    mojo->cut_short |= mojo->rest.length == 0;
    if (mojo->cut_short)
        return 0;
    mojo->rest.length--;
    return (uint8_t)*mojo->rest.bytes++;
}

/* Little-endian, 7 bits to a byte, whose top bit says that more follow. The first has the sign. */
static uint64_t take_integer(struct sr_mojo *mojo) {
    uint8_t byte = take_byte(mojo);
    bool negative = byte & 0x40;
    uint64_t value = byte & 0x3f;
    for (size_t shift = 6; byte & 0x80; shift += 7) {
        byte = take_byte(mojo);
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
    }
    return negative ? 0 - value : value;
}

static struct sr_slice take_string(struct sr_mojo *mojo) {
    size_t before = mojo->rest.length;
    struct sr_slice string = sr_slice_split(&mojo->rest, '\0');
    mojo->cut_short |= string.length == before;
    return string;
}

static bool read_frame_definition(struct sr_mojo *mojo) {
    enum { OTHER_POSITIONS = 3 }; /* the last line and two columns */
    uint64_t key = take_integer(mojo), file_key = take_integer(mojo), name_key = take_integer(mojo);
    uint64_t line = take_integer(mojo);
    for (int i = 0; i < OTHER_POSITIONS; i++)
        take_integer(mojo);
    size_t file = 0, name = 0;
    if (!look_up_key(&mojo->string_keys, file_key, &file) ||
        !look_up_key(&mojo->string_keys, name_key, &name))
        return sr_fail(mojo->cause, "a MOJO frame names a string that was never defined");
    bind_key(&mojo->frame_keys, key, mojo->frames.count);
    *SR_PUSH(mojo->frames) =
        (struct mojo_frame){mojo->strings.items[file], mojo->strings.items[name],
                            line <= INT32_MAX ? (int32_t)line : 0};
    return true;
}

static bool start_mojo_stack(struct sr_mojo *mojo) {
    take_integer(mojo); /* the process */
    take_integer(mojo); /* the interpreter */
    struct sr_slice digits = take_string(mojo);
    if (mojo->in_stack)
        return sr_fail(mojo->cause, "a MOJO stack has no metric");
    /* The byte that ends the string also stops strspn, unless the part is cut short. */
    if (mojo->cut_short || digits.length == 0 ||
        strspn(digits.bytes, "0123456789abcdef") != digits.length)
        return sr_fail(mojo->cause, "a MOJO stack has no thread id in hexadecimal");
    mojo->thread = strtoull(digits.bytes, NULL, 16);
    mojo->in_stack = true;
    mojo->invalid = false;
    mojo->stack.count = 0;
    mojo->stack_count++;
    return true;
}

static void report_mojo_stack(const struct sr_mojo *mojo, struct sr_host *host) {
    sr_report_thread(host, mojo->thread);
    if (mojo->invalid)
        sr_report_declined(host);
    for (size_t i = mojo->stack.count; i > 0 && !mojo->invalid; i--) {
        const struct mojo_frame *frame = &mojo->frames.items[mojo->stack.items[i - 1]];
        sr_report_frame(host, mojo->text.bytes + frame->name.offset, frame->name.length,
                        mojo->text.bytes + frame->file.offset, frame->file.length, frame->line);
    }
}

static bool read_mojo_event(struct sr_mojo *mojo, struct sr_host *host) {
    uint8_t event = take_byte(mojo);
    switch (event) {
    case MOJO_METADATA:
        take_string(mojo);
        take_string(mojo);
        return true;
    case MOJO_STRING: {
        uint64_t key = take_integer(mojo);
        define_string(mojo, key, take_string(mojo));
        return true;
    }
    case MOJO_FRAME:
        return read_frame_definition(mojo);
    case MOJO_STACK:
        return start_mojo_stack(mojo);
    case MOJO_FRAME_REFERENCE:
        return (mojo->in_stack &&
                look_up_key(&mojo->frame_keys, take_integer(mojo), SR_PUSH(mojo->stack))) ||
               sr_fail(mojo->cause, "a MOJO frame is in no stack, or was never defined");
    case MOJO_INVALID_FRAME:
        mojo->invalid = true;
        return true;
    case MOJO_TIME:
    case MOJO_MEMORY:
        take_integer(mojo);
        if (mojo->in_stack && host != NULL)
            report_mojo_stack(mojo, host);
        mojo->in_stack = false;
        return true;
    case MOJO_GC:
    case MOJO_IDLE:
        return true;
    default: /* a kernel frame comes only from a mode that pauses the target */
        return sr_fail(mojo->cause, "it has the MOJO event %u, which stackrace does not read",
                       event);
    }
}

static bool read_mojo_header(struct sr_mojo *mojo) {
    for (int i = 0; i < SR_MOJO_HEADER - 1; i++)
        take_byte(mojo);
    uint8_t version = take_byte(mojo);
    mojo->past_header = true;
    return version == MOJO_VERSION ||
           sr_fail(mojo->cause, "it is version %u of MOJO, and stackrace reads version %d", version,
                   MOJO_VERSION);
}

enum sr_output_fit sr_mojo_read(struct sr_mojo *mojo, struct sr_slice part, struct sr_host *host,
                                struct sr_error *cause) {
    mojo->rest = part;
    mojo->cause = cause;
    mojo->cut_short = mojo->in_stack = false;
    mojo->stack_count = 0;
    bool valid = mojo->past_header || read_mojo_header(mojo);
    while (valid && mojo->rest.length > 0)
        valid = read_mojo_event(mojo, host);
    if (mojo->cut_short || (valid && mojo->in_stack))
        valid = sr_fail(cause, "it ends in the middle of a MOJO stack or event");
    if (!valid)
        return SR_OUTPUT_FOREIGN;
    if (mojo->stack_count > 0)
        return SR_OUTPUT_FITS;
    sr_fail(cause, "it holds no thread");
    return SR_OUTPUT_DOUBTFUL;
}
