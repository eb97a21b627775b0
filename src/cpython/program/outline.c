#include "cpython/program/outline.h"

#include <stdio.h>

uint32_t sr_outline_add_function(struct sr_outline *outline, uint32_t code, uint32_t interpreter) {
    *SR_PUSH(outline->functions) = (struct sr_function){.code = code, .interpreter = interpreter};
    return (uint32_t)outline->functions.count - 1;
}

/* Each interpreter counts its own calls, so it gets functions of its own. */
uint32_t sr_outline_function(struct sr_outline *outline, uint32_t code, uint32_t interpreter) {
    for (uint32_t i = 0; i < outline->functions.count; i++)
        if (outline->functions.items[i].code == code &&
            outline->functions.items[i].interpreter == interpreter)
            return i;
    uint32_t index = sr_outline_add_function(outline, code, interpreter);
    struct sr_function *function = &outline->functions.items[index];
    const char *name =
        code == SR_LOOP_CODE ? "in_loop" : sr_ops[SR_OP_CODE].operands[SR_DEFINE_CODE].word(code);
    if (interpreter == 0)
        snprintf(function->name, sizeof function->name, "%s", name);
    else
        snprintf(function->name, sizeof function->name, "%s_in_%u", name, interpreter);
    return index;
}

void sr_outline_release(struct sr_outline *outline) {
    for (size_t i = 0; i < outline->statements.count; i++)
        sr_text_release(&outline->statements.items[i].text);
    for (size_t i = 0; i < outline->functions.count; i++)
        SR_RELEASE(outline->functions.items[i].bodies);
    for (size_t i = 0; i < outline->lives.count; i++)
        sr_text_release(&outline->lives.items[i].name);
    for (size_t i = 0; i < SR_COUNT_OF(outline->uses); i++)
        sr_text_release(&outline->uses[i].make);
    SR_RELEASE(outline->statements);
    SR_RELEASE(outline->bodies);
    SR_RELEASE(outline->functions);
    SR_RELEASE(outline->lives);
    SR_RELEASE(outline->alive);
    *outline = (struct sr_outline){0};
}
