#include <stdio.h>

#include "base/file.h"
#include "cli/output.h"
#include "cpython/live/probe.h"
#include "layout/catalog.h"

static const char *output_path;

static const struct sr_option options[] = {
    {"output", "FILE", NULL, "Write the layout here, not to standard output.", .text = &output_path,
     .letter = 'o'},
    {0},
};

/* For a series that we have not seen, that is the newest one of the same threading. */
static const struct sr_layout *find_nearest(const struct sr_layout *layout) {
    const struct sr_layout *nearest = sr_layout_nearest(layout->version, layout->free_threaded);
    if (nearest != NULL)
        return nearest;
    for (size_t i = 0; i < sr_layout_builtin_count(); i++) {
        const struct sr_layout *known = sr_layout_builtin(i);
        if (known->free_threaded == layout->free_threaded &&
            (nearest == NULL || known->version > nearest->version))
            nearest = known;
    }
    return nearest;
}

static json_t *describe_value(int32_t value) {
    return value == SR_ABSENT ? json_null() : json_integer(value);
}

static void add_difference(json_t *differences, const char *prefix, enum sr_field field,
                           int32_t known, int32_t found) {
    if (known != found)
        json_array_append_new(
            differences, json_pack("{ss+ so so}", "field", prefix, sr_fields[field].name, "known",
                                   describe_value(known), "found", describe_value(found)));
}

static json_t *compare_layouts(const struct sr_layout *known, const struct sr_layout *found) {
    json_t *differences = json_array();
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++) {
        add_difference(differences, "", field, known->at[field], found->at[field]);
        add_difference(differences, "debug slot of ", field, known->debug_slot[field],
                       found->debug_slot[field]);
    }
    return differences;
}

static void append_value(struct sr_text *line, const json_t *value) {
    if (json_is_null(value))
        sr_text_printf(line, "absent");
    else
        sr_text_printf(line, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

static void print_differences(const struct sr_layout *known, const struct sr_layout *found,
                              const json_t *differences) {
    size_t count = json_array_size(differences);
    sr_print_note("Python %s %s the nearest known layout, %s%s", sr_layout_release(found).text,
                  count == 0 ? "is the same as" : "differs from", sr_layout_release(known).text,
                  count == 0 ? "." : ":");
    for (size_t i = 0; i < count; i++) {
        const json_t *difference = json_array_get(differences, i);
        struct sr_text change = {0};
        append_value(&change, json_object_get(difference, "known"));
        sr_text_printf(&change, " -> ");
        append_value(&change, json_object_get(difference, "found"));
        sr_print_note("  %-42s %s", json_string_value(json_object_get(difference, "field")),
                      change.bytes);
        sr_text_release(&change);
    }
}

static void print_result(const struct sr_invocation *invocation, const struct sr_text *text,
                         const struct sr_layout *layout) {
    const struct sr_layout *nearest = find_nearest(layout);
    json_t *differences = compare_layouts(nearest, layout);
    if (invocation->json) {
        sr_print_json(json_pack("{ss ss sO so}", "python", sr_layout_release(layout).text,
                                "nearest", sr_layout_release(nearest).text, "differences",
                                differences, "layout", sr_json_slice(sr_text_slice(text))));
    } else {
        if (output_path == NULL)
            fputs(sr_text_string(text), stdout);
        print_differences(nearest, layout, differences);
    }
    json_decref(differences);
    struct sr_error lack;
    if (!sr_layout_require_traits(layout, "This layout", &lack))
        sr_print_note("%s.", lack.text);
}

static enum sr_exit run(const struct sr_invocation *invocation) {
    struct sr_error error;
    struct sr_python python;
    if (!sr_python_ask(invocation->operands[0], &python, &error))
        return sr_print_error(&error);
    struct sr_text text = {0};
    struct sr_layout layout;
    bool made = sr_probe_layout(&python, &text, &layout, &error) &&
                (output_path == NULL || sr_file_write(output_path, sr_text_slice(&text), &error));
    if (made)
        print_result(invocation, &text, &layout);
    sr_text_release(&text);
    sr_python_release(&python);
    return made ? SR_EXIT_CLEAN : sr_print_error(&error);
}

const struct sr_command sr_layout_command = {
    .name = "layout",
    .summary = "Make the layout of an interpreter from its headers.",
    .usage = "PYTHON [OPTION...]",
    .details = "It needs the interpreter's headers and a C compiler ($CC). Give the result to\n"
               "--python. What differs from the nearest known layout goes to standard error.",
    .example = "stackrace layout python3 -o my.layout",
    .options = options,
    .shared = SR_TAKES_JSON,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
