/* Layouts as text, and the ones that are compiled in from layouts/. */
#ifndef SR_LAYOUT_CATALOG_H
#define SR_LAYOUT_CATALOG_H

#include "base/error.h"
#include "base/slice.h"
#include "layout/layout.h"

enum { SR_LAYOUT_FILE_LIMIT = 256 << 10 };

/* Parses and checks a layout file's text. `source` names it in errors. */
bool sr_layout_parse(struct sr_slice text, const char *source, struct sr_layout *layout,
                     struct sr_error *error);
/* The same, but a series with no traits is let through, so that its first layout can be made. */
bool sr_layout_parse_any_series(struct sr_slice text, const char *source, struct sr_layout *layout,
                                struct sr_error *error);
/* Fails with SR_EXIT_LACKING for a series with no traits, and says what it needs. */
bool sr_layout_require_traits(const struct sr_layout *layout, const char *source,
                              struct sr_error *error);

/* The list opens with this many, in an order that fuzzer inputs depend on. The others follow by
 * name, so their positions change and nothing may store them. */
enum { SR_NUMBERED_LAYOUTS = 9 };

/* Built-in layouts live as long as the process. These functions are thread-safe. */
size_t sr_layout_builtin_count(void);
const struct sr_layout *sr_layout_builtin(size_t index);
/* The main builds are the newest known release of each series. The oldest series is first. */
size_t sr_layout_main_count(void);
const struct sr_layout *sr_layout_main(size_t index);
/* Its series for a main build, and its release for another. That is also its file's name. */
struct sr_build_name sr_layout_builtin_name(const struct sr_layout *builtin);
/* By series ("3.14t") or release ("3.14.0"). Null if there is none. */
const struct sr_layout *sr_layout_named(struct sr_slice name);
/* The one that this release has, or the newest of its series. Null if the series has none. */
const struct sr_layout *sr_layout_nearest(uint32_t version, bool free_threaded);

#endif
