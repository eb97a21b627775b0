/* Borrowed bytes, and the reading of hand-edited text. Nothing here allocates. */
#ifndef SR_BASE_SLICE_H
#define SR_BASE_SLICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sr_slice {
    const char *bytes; /* not terminated */
    size_t length;
};

/* The arguments for "%.*s", kept short enough for a one-line message. */
#define SR_SLICE_ARGS(slice) (int)((slice).length < 80 ? (slice).length : 80), (slice).bytes

struct sr_slice sr_slice_of(const char *text);
bool sr_slice_equal(struct sr_slice a, struct sr_slice b);
/* Compares with a keyword, in any letter case. */
bool sr_slice_is(struct sr_slice slice, const char *keyword);
/* Drops spaces, tabs and no-break spaces from both ends. */
struct sr_slice sr_slice_trim(struct sr_slice slice);
/* Returns what stands before the first `separator`, or everything. *rest keeps what follows. */
struct sr_slice sr_slice_split(struct sr_slice *rest, char separator);
/* Takes the next blank-separated word off *rest. The word is empty at the end. */
struct sr_slice sr_slice_word(struct sr_slice *rest);
/* Parses decimal or 0x digits. A minus sign gives the two's complement. */
bool sr_slice_number(struct sr_slice slice, uint64_t *value);

struct sr_lines {
    struct sr_slice rest;
    unsigned number; /* of the line last returned, from 1 */
};

/* Skips a byte order mark. Lines may end in LF, CRLF or CR. */
struct sr_lines sr_lines_of(struct sr_slice text);
/* The next line as it stands, without its end. False after the last. */
bool sr_lines_next(struct sr_lines *lines, struct sr_slice *line);
/* The next line with content, trimmed. A '#' that starts a word starts a comment. */
bool sr_lines_next_content(struct sr_lines *lines, struct sr_slice *line);

/* The length of the valid UTF-8 sequence that `text` starts with, or 0. */
size_t sr_utf8_sequence(struct sr_slice text, uint32_t *code_point);
bool sr_slice_is_ascii(struct sr_slice text);
bool sr_utf8_valid(struct sr_slice text);

#endif
