/* What an unwinder reported in one sample. It holds no pointers, so it can lie in memory shared
 * with a child that may crash. It is large: allocate it, and only the part used is touched. */
#ifndef SR_ENGINE_ORACLE_ANSWER_H
#define SR_ENGINE_ORACLE_ANSWER_H

#include "base/slice.h"
#include "engine/timeline/truth.h"

enum { SR_ANSWER_STACKS = 1 << 17, SR_ANSWER_FRAMES = 1 << 19, SR_ANSWER_TEXT = 32 << 20 };

struct sr_answer_text {
    uint32_t offset, length;
};

/* Finds text that this sample has already reported. */
struct sr_answer_text_slot {
    struct sr_answer_text text;
    uint32_t sample; /* it is empty unless this is the current one */
};

enum { SR_ANSWER_TEXT_SLOTS = 1024 };

struct sr_answer_frame {
    struct sr_answer_text name, file;
    int32_t line;
    bool native, loop;
};

struct sr_answer_stack {
    enum sr_strand_kind kind;
    uint64_t id, parent;
    struct sr_answer_text name;
    uint32_t first_frame, frame_count; /* leaf first */
    bool cut, declined;
};

struct sr_answer {
    bool partial;
    bool overflowed;       /* more was reported than fits, so it cannot be judged */
    bool has_invalid_text; /* somewhere, perhaps in a stack that was then declined */
    /* What a profiler said of a sample that failed, for stories; or empty. It is not judged. */
    char remark[240];
    uint32_t stack_count, frame_count, text_length;
    uint32_t sample; /* counts the clearings */
    struct sr_answer_text_slot slots[SR_ANSWER_TEXT_SLOTS];
    struct sr_answer_stack stacks[SR_ANSWER_STACKS];
    struct sr_answer_frame frames[SR_ANSWER_FRAMES];
    char text[SR_ANSWER_TEXT];
};

void sr_answer_clear(struct sr_answer *answer);
void sr_answer_add_stack(struct sr_answer *answer, enum sr_strand_kind kind, uint64_t id);
/* These add to the last stack, and do nothing if there is none. */
void sr_answer_describe(struct sr_answer *answer, uint64_t parent, struct sr_slice name);
void sr_answer_add_frame(struct sr_answer *answer, struct sr_slice name, struct sr_slice file,
                         int32_t line);
void sr_answer_add_native(struct sr_answer *answer);
/* Keeps as much as fits. */
void sr_answer_set_remark(struct sr_answer *answer, struct sr_slice remark);

static inline struct sr_slice sr_answer_slice(const struct sr_answer *answer,
                                              struct sr_answer_text text) {
    return (struct sr_slice){answer->text + text.offset, text.length};
}

#endif
