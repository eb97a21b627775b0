#include "report/html.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2330;--faint:#5b6575;--paper:#fff;--rule:#d5dae2;"
    "--target:#e6f4ec;--unwinder:#e8effc;--guilty:#b3261e;--blush:#fdeceb}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e3e7ee;--faint:#9aa4b4;--paper:#14181f;"
    "--rule:#343c49;--target:#183126;--unwinder:#1a2740;--guilty:#ff8f86;--blush:#3d1b19}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:68rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}\n"
    "article+article{border-top:3px solid var(--rule);margin-top:3rem;padding-top:1rem}\n"
    "h1{font-size:1.4rem;margin:0}h2{font-size:1.05rem;margin:1.6rem 0 .4rem}\n"
    ".verdict{color:var(--paper);background:var(--faint);border-radius:4px;padding:0 .45em}\n"
    ".finding .verdict{background:var(--guilty)}\n"
    ".setting{color:var(--faint);margin:.3rem 0}\n"
    ".cause{border-left:4px solid var(--guilty);background:var(--blush);padding:.6rem .9rem}\n"
    "table{width:100%;table-layout:fixed;border-spacing:6px 3px}\n"
    "th{text-align:left;padding:.2rem .6rem;border-bottom:2px solid var(--rule)}\n"
    "td{padding:.2rem .6rem;vertical-align:top;border-radius:4px}\n"
    "td.target{background:var(--target)}td.unwinder{background:var(--unwinder)}\n"
    "td.heading{text-align:center;border-top:1px dashed var(--faint);border-radius:0}\n"
    "td.folded,tr.folded{background:none;color:var(--faint)}\n"
    "td.guilty{background:var(--blush);outline:2px solid var(--guilty);outline-offset:-2px}\n"
    ".mark{color:var(--guilty);font-weight:700;float:right;margin-left:.6em}\n"
    "b{margin-right:.4em}summary{cursor:pointer}\n"
    "pre,.stacks td{font:13px/1.5 ui-monospace,monospace;white-space:pre-wrap;text-align:left}\n"
    "pre{margin:.3rem 0 .3rem 1rem}\n"
    ".differs td{background:var(--blush);color:var(--guilty);font-weight:700}\n"
    "</style>\n";

static void write_escaped(struct sr_text *page, const struct sr_text *text) {
    for (size_t i = 0; i < text->length; i++) {
        char byte = text->bytes[i];
        if (byte == '<' || byte == '>' || byte == '&' || byte == '"' || byte == '\'')
            sr_text_printf(page, "&#%d;", byte);
        else
            sr_text_append(page, &byte, 1);
    }
}

static void write_between(struct sr_text *page, const char *before, const struct sr_text *text,
                          const char *after) {
    sr_text_printf(page, "%s", before);
    write_escaped(page, text);
    sr_text_printf(page, "%s", after);
}

static void write_line(struct sr_text *page, const struct sr_story_line *line) {
    static const char *const openings[] = {
        [SR_LANE_HEADING] = "<tr><td colspan=\"2\" class=\"heading",
        [SR_LANE_TARGET] = "<tr><td class=\"target",
        [SR_LANE_UNWINDER] = "<tr><td></td><td class=\"unwinder"};
    bool in_target = line->lane == SR_LANE_TARGET;
    sr_text_printf(page, "%s%s%s\">", openings[line->lane], line->folded ? " folded" : "",
                   line->guilty ? " guilty" : "");
    if (line->guilty)
        sr_text_printf(page, "<span class=\"mark\">guilty %s</span>", in_target ? "store" : "read");
    if (line->detail.length > 0)
        sr_text_printf(page, "<details><summary>");
    if (!in_target || line->guilty)
        write_between(page, "<b>", &line->label, "</b> ");
    write_escaped(page, &line->text);
    if (line->detail.length > 0)
        write_between(page, "</summary><pre>", &line->detail, "</pre></details>");
    sr_text_printf(page, in_target ? "</td><td></td></tr>\n" : "</td></tr>\n");
}

static void write_html_stacks(struct sr_text *page, const struct sr_story *story) {
    write_between(page, "<h2>Stacks of ", &story->strand, ", leaf first</h2>\n");
    sr_text_printf(page, "<table class=\"stacks\">\n<tr><th>True</th><th>Reported</th></tr>\n");
    for (size_t i = 0; i < story->rows.count; i++) {
        const struct sr_stack_row *row = &story->rows.items[i];
        sr_text_printf(page, "<tr class=\"%s\">",
                       row->differs  ? "differs"
                       : row->folded ? "folded"
                                     : "same");
        write_between(page, "<td>", &row->truth, "</td>");
        write_between(page, "<td>", &row->reported, "</td></tr>\n");
    }
    sr_text_printf(page, "</table>\n");
    if (story->history.length > 0)
        write_between(page, "<h2>Its true stacks during the sample, in turn</h2>\n<pre>",
                      &story->history, "</pre>\n");
}

static void write_story(struct sr_text *page, const struct sr_story *story, size_t number) {
    sr_text_printf(
        page, "<article id=\"story-%zu\" class=\"%s\">\n<h1><span class=\"verdict\">%s</span> ",
        number, story->finding ? "finding" : "clean",
        story->finding ? sr_verdict_names[story->verdict] : "clean");
    write_between(page, "", &story->reason, "</h1>\n");
    write_between(page, "<p class=\"setting\">", &story->title, "<br>");
    write_between(page, "", &story->setting, "</p>\n");
    if (story->cause.length > 0)
        write_between(page,
                      story->proven ? "<p class=\"cause\"><b>Cause:</b> " : "<p><b>Seen:</b> ",
                      &story->cause, "</p>\n");
    if (story->site_lines.length > 0)
        write_between(page, "<pre class=\"site\">", &story->site_lines, "</pre>\n");
    if (story->notes.length > 0)
        write_between(page, "<pre class=\"notes\">", &story->notes, "</pre>\n");
    sr_text_printf(page, "<table class=\"lanes\">\n"
                         "<tr><th>The target's stores</th><th>The unwinder's reads</th></tr>\n");
    for (size_t i = 0; i < story->lines.count; i++)
        write_line(page, &story->lines.items[i]);
    sr_text_printf(page, "</table>\n");
    if (story->rows.count > 0)
        write_html_stacks(page, story);
    if (story->error_output.length > 0)
        write_between(page, "<h2>How the run ended</h2>\n<pre>", &story->error_output, "</pre>\n");
    if (story->case_text.length > 0)
        write_between(page, "<details><summary>The case</summary><pre>", &story->case_text,
                      "</pre></details>\n");
    if (story->program.length > 0)
        write_between(page,
                      "<details><summary>As a Python program</summary><pre class=\"program\">",
                      &story->program, "</pre></details>\n");
    sr_text_printf(page, "</article>\n");
}

static void write_contents(struct sr_text *page, const struct sr_story *stories, size_t count) {
    struct sr_text site = {0};
    sr_text_printf(page, "<nav><ol>\n");
    for (size_t i = 0; i < count; i++) {
        struct sr_text name = {0};
        sr_text_printf(page, "<li><a href=\"#story-%zu\">%s: ", i + 1,
                       sr_verdict_names[stories[i].verdict]);
        write_between(page, "", &stories[i].reason, "</a>");
        sr_text_clear(&site);
        sr_text_printf(&name, "%s:%u", stories[i].site.file, stories[i].site.line);
        sr_text_append_printable(&site, sr_text_slice(&name));
        if (stories[i].site.line != 0)
            write_between(page, " at ", &site, "");
        sr_text_printf(page, "</li>\n");
        sr_text_release(&name);
    }
    sr_text_printf(page, "</ol></nav>\n");
    sr_text_release(&site);
}

void sr_stories_write_html(const struct sr_story *stories, size_t count,
                           const struct sr_text *remarks, struct sr_text *page) {
    sr_text_printf(page, "%s<title>stackrace", head);
    if (count == 1)
        write_between(page, ": ", &stories[0].title, "");
    sr_text_printf(page, "</title>\n</head>\n<body>\n");
    if (remarks->length > 0)
        write_between(page, "<pre>", remarks, "</pre>\n");
    if (count > 1)
        write_contents(page, stories, count);
    for (size_t i = 0; i < count; i++)
        write_story(page, &stories[i], i + 1);
    sr_text_printf(page, "</body>\n</html>\n");
}
