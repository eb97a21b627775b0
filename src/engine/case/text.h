/* Cases as `.case` text. docs/case-format.md describes it, and sr_ops drives it. */
#ifndef SR_ENGINE_CASE_TEXT_H
#define SR_ENGINE_CASE_TEXT_H

#include "base/text.h"
#include "engine/case/case.h"

/* Room for SR_MAX_STEPS steps with every operand and a comment. */
enum { SR_CASE_FILE_LIMIT = 32 << 20 };

enum sr_origin_kind {
    SR_ORIGIN_BUILTIN,     /* `python 3.14` */
    SR_ORIGIN_LAYOUT_FILE, /* `python PATH` */
    SR_ORIGIN_RECORDING,   /* `recording PATH` */
};

/* What a case runs on: its second line. All zeros is a built-in build. */
struct sr_case_origin {
    enum sr_origin_kind kind;
    struct sr_text path; /* as written, so a relative one starts from the case file's folder */
    unsigned line;
    uint64_t checksum; /* of that file's content, from a `checksum N` line after it; or 0 */
    bool all_builds;   /* a line `builds all` follows a built-in build */
};

void sr_case_origin_release(struct sr_case_origin *origin);
/* Replaces *path with the origin's path as seen from the working directory. */
void sr_case_origin_resolve(const struct sr_case_origin *origin, const char *case_path,
                            struct sr_text *path);

/* Replaces *test_case and *origin, which the caller releases even after a failure. Unless the
 * origin is built in, the layout is left null and the caller loads the file. With a null `origin`,
 * only built-in builds are accepted. `source` names the text in errors. */
bool sr_case_parse(struct sr_slice text, const char *source, struct sr_case *test_case,
                   struct sr_case_origin *origin, struct sr_error *error);

/* Appends the case, without its defaults. A null `origin` means built in. `comment` may be null;
 * each of its lines is written after the header, behind a '#'. */
void sr_case_write(struct sr_text *text, const struct sr_case *test_case,
                   const struct sr_case_origin *origin, const char *comment);
/* Appends one step, with no line end. */
void sr_step_write(struct sr_text *text, const struct sr_step *step);

#endif
