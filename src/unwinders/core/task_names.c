#include "unwinders/core/task_names.h"

#include <inttypes.h>
#include <stdio.h>

struct sr_task_name {
    struct sr_task_name *older;
    size_t size;
    char text[];
};

static bool keep(struct sr_task_names *names, struct sr_heap *heap, const char *text, size_t length,
                 struct sr_task *task) {
    size_t size = sizeof(struct sr_task_name) + length + 1;
    struct sr_task_name *name = sr_heap_alloc(heap, size);
    if (name == NULL)
        return false;
    name->older = names->newest;
    name->size = size;
    names->newest = name;
    task->name = memcpy(name->text, text, length + 1);
    task->name_length = (uint32_t)length;
    return true;
}

bool sr_task_names_read(struct sr_task_names *names, struct sr_objects *objects, uint64_t name,
                        struct sr_task *task) {
    struct sr_reader *reader = objects->reader;
    enum sr_class class = sr_class_of(objects, name);
    if (class == SR_CLASS_INT) {
        char text[sizeof "Task-18446744073709551615"];
        uint64_t number;
        return sr_int_read(reader, name, &number) &&
               keep(names, &reader->heap, text,
                    (size_t)snprintf(text, sizeof text, "Task-%" PRIu64, number), task);
    }
    names->text.count = 0;
    return class != SR_CLASS_UNREADABLE && sr_string_read(reader, name, &names->text) &&
           keep(names, &reader->heap, names->text.items, names->text.count - 1, task);
}

void sr_task_names_drop(struct sr_task_names *names, struct sr_heap *heap) {
    while (names->newest != NULL) {
        struct sr_task_name *name = names->newest;
        names->newest = name->older;
        sr_heap_free(heap, name, name->size);
    }
}
