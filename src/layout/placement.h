/* Finds offsets that no compiler would give, as a cut or a mistyped number does. A layout file has
 * no end mark and no checksum, and people edit it, so only its numbers can show damage. */
#ifndef SR_LAYOUT_PLACEMENT_H
#define SR_LAYOUT_PLACEMENT_H

#include "layout/layout.h"

/* For a layout that passes sr_layout_check. Returns what is wrong with the field, as in "overlaps
 * another field", or null. */
const char *sr_placement_fault(const struct sr_layout *layout, enum sr_field field);

#endif
