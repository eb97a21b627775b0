/* Knows the formats that turn up beside cases. Any bytes would pass for a fuzzer's input. */
#ifndef SR_RUN_LOAD_FOREIGN_H
#define SR_RUN_LOAD_FOREIGN_H

#include "base/slice.h"

/* Such as "a gzip archive: unpack it first", or null. */
const char *sr_foreign_format(struct sr_slice content);

#endif
