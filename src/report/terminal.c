#include "report/terminal.h"

#include <string.h>

enum { LABEL_WIDTH = 13, PAGE_WIDTH = 100 };

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[1;31m"
#define CYAN "\033[36m"

struct page {
    struct sr_text *text;
    bool colour;
};

static void start_style(const struct page *page, const char *style) {
    if (page->colour)
        sr_text_printf(page->text, "%s", style);
}

static void end_line(const struct page *page) {
    while (page->text->length > 0 && page->text->bytes[page->text->length - 1] == ' ')
        page->text->length--;
    sr_text_printf(page->text, page->colour ? "\033[0m\n" : "\n");
}

/* Counts East Asian and emoji characters as two columns, which is close enough to align by. */
static size_t width_of(struct sr_slice text) {
    size_t width = 0;
    while (text.length > 0) {
        uint32_t code_point = 0;
        size_t length = SR_MAX(sr_utf8_sequence(text, &code_point), 1);
        width += code_point >= 0x2e80 && code_point != 0xfffd ? 2 : 1;
        text = (struct sr_slice){text.bytes + length, text.length - length};
    }
    return width;
}

static void write_padded(const struct page *page, struct sr_slice text, size_t width) {
    sr_text_append(page->text, text.bytes, text.length);
    sr_text_printf(page->text, "%*s", (int)(width - SR_MIN(width, width_of(text))), "");
}

/* Goes on from column `indent`, and comes back to it on each further line. */
static void write_wrapped(const struct page *page, struct sr_slice text, size_t indent) {
    size_t column = indent;
    while (text.length > 0) {
        struct sr_slice word = sr_slice_split(&text, ' ');
        if (column > indent && column + 1 + width_of(word) > PAGE_WIDTH) {
            sr_text_printf(page->text, "\n%*s", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            sr_text_printf(page->text, " ");
            column++;
        }
        sr_text_append(page->text, word.bytes, word.length);
        column += width_of(word);
    }
    end_line(page);
}

static void write_indented(const struct page *page, const struct sr_text *block) {
    struct sr_lines lines = sr_lines_of(sr_text_slice(block));
    for (struct sr_slice line; sr_lines_next(&lines, &line);) {
        sr_text_printf(page->text, "    ");
        sr_text_append(page->text, line.bytes, line.length);
        end_line(page);
    }
}

static void write_terminal_line(const struct page *page, const struct sr_story_line *line) {
    bool heading = line->lane == SR_LANE_HEADING && !line->folded;
    start_style(page, line->guilty                   ? RED
                      : line->folded                 ? FAINT
                      : heading                      ? BOLD
                      : line->lane == SR_LANE_TARGET ? CYAN
                                                     : "");
    const char *margin = line->guilty ? " >> " : heading ? "  " : "    ";
    size_t width = SR_MAX(line->label.length + 1, LABEL_WIDTH);
    sr_text_printf(page->text, "%s", margin);
    write_padded(page, sr_text_slice(&line->label), width);
    write_wrapped(page, sr_text_slice(&line->text), strlen(margin) + width);
}

static void write_stacks(const struct page *page, const struct sr_story *story) {
    static const char true_heading[] = "true stack";
    size_t width = sizeof true_heading;
    for (size_t i = 0; i < story->rows.count; i++)
        width = SR_MAX(width, width_of(sr_text_slice(&story->rows.items[i].truth)));
    sr_text_printf(page->text, "\nStacks of %s, leaf first:\n", sr_text_string(&story->strand));
    start_style(page, BOLD);
    sr_text_printf(page->text, "    %-*s   | reported", (int)width, true_heading);
    end_line(page);
    for (size_t i = 0; i < story->rows.count; i++) {
        const struct sr_stack_row *row = &story->rows.items[i];
        start_style(page, row->differs ? RED : row->folded ? FAINT : "");
        sr_text_printf(page->text, row->differs ? " != " : "    ");
        write_padded(page, sr_text_slice(&row->truth), width);
        sr_text_printf(page->text, "   | %s", sr_text_string(&row->reported));
        end_line(page);
    }
    if (story->history.length > 0) {
        sr_text_printf(page->text, "During the sample its true stack was, in turn:\n");
        write_indented(page, &story->history);
    }
}

void sr_story_write_text(const struct sr_story *story, bool colour, struct sr_text *text) {
    const char *cause_label = story->proven ? "Cause: " : "Seen: ";
    struct page page = {text, colour};
    start_style(&page, story->finding ? RED : BOLD);
    sr_text_printf(text, "%s: %s: %s", sr_text_string(&story->title),
                   story->finding ? sr_verdict_names[story->verdict] : "clean",
                   sr_text_string(&story->reason));
    end_line(&page);
    sr_text_printf(text, "%s\n\n", sr_text_string(&story->setting));
    for (size_t i = 0; i < story->lines.count; i++)
        write_terminal_line(&page, &story->lines.items[i]);
    if (story->cause.length > 0) {
        sr_text_printf(text, "\n%s", cause_label);
        write_wrapped(&page, sr_text_slice(&story->cause), strlen(cause_label));
    }
    if (story->site_lines.length > 0)
        sr_text_printf(text, "\n%s", story->site_lines.bytes);
    if (story->rows.count > 0)
        write_stacks(&page, story);
    if (story->error_output.length > 0) {
        sr_text_printf(text, "\nThe unwinder's run ended with:\n");
        write_indented(&page, &story->error_output);
    }
}
