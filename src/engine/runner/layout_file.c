#include "engine/runner/layout_file.h"

#include "base/file.h"
#include "layout/catalog.h"

bool sr_layout_load(const char *path, struct sr_layout *layout, struct sr_error *error) {
    struct sr_text text = {0};
    bool loaded = sr_file_read_text(path, SR_LAYOUT_FILE_LIMIT, &text, error) &&
                  sr_layout_parse(sr_text_slice(&text), path, layout, error);
    sr_text_release(&text);
    return loaded;
}
