/* One pass through time, in which each cell of memory has a list of the objects that live there. */
#include "cpython/record/labels.h"

#include "cpython/record/address_map.h"

enum { CELL = 256 };

struct occupant {
    uint32_t object;
    uint32_t older; /* a position in `occupants`, or 0 for none */
};

struct labeller {
    const struct sr_timeline *timeline;
    struct sr_address_map cells;         /* by cell: the head of its list, which holds no object */
    SR_ARRAY(struct occupant) occupants; /* the first is not used */
    SR_ARRAY(uint16_t) fields[SR_KIND_COUNT]; /* by offset, up to the last */
};

static uint32_t add_occupant(struct labeller *labeller, struct occupant occupant) {
    *SR_PUSH(labeller->occupants) = occupant;
    return (uint32_t)labeller->occupants.count - 1;
}

static void move_in(struct labeller *labeller, uint32_t index) {
    const struct sr_object *object = &labeller->timeline->objects.items[index];
    for (uint64_t cell = object->address / CELL; cell * CELL < object->address + object->size;
         cell++) {
        uint64_t head = sr_address_map_get(&labeller->cells, cell);
        if (head == 0) {
            head = add_occupant(labeller, (struct occupant){0});
            sr_address_map_put(&labeller->cells, cell, head);
        }
        uint32_t added =
            add_occupant(labeller, (struct occupant){index, labeller->occupants.items[head].older});
        labeller->occupants.items[head].older = added;
    }
}

/* Unlinks the dead on its way. */
static const struct sr_object *find_holder(struct labeller *labeller, uint64_t address,
                                           sr_instant now) {
    struct occupant *occupants = labeller->occupants.items;
    uint32_t *link = &occupants[sr_address_map_get(&labeller->cells, address / CELL)].older;
    while (*link != 0) {
        const struct sr_object *object =
            &labeller->timeline->objects.items[occupants[*link].object];
        if (object->life.last < now)
            *link = occupants[*link].older;
        else if (address - object->address < object->size)
            return object;
        else
            link = &occupants[*link].older;
    }
    return NULL;
}

static enum sr_field first_field_in(struct labeller *labeller, const struct sr_object *object,
                                    const struct sr_event *event) {
    uint64_t offset = event->address - object->address;
    uint64_t end = SR_MIN(offset + event->size, (uint64_t)object->size);
    end = SR_MIN(end, (uint64_t)labeller->fields[object->kind].count);
    for (; offset < end; offset++)
        if (labeller->fields[object->kind].items[offset] != SR_NO_FIELD)
            return labeller->fields[object->kind].items[offset];
    return SR_NO_FIELD;
}

static void map_fields(struct labeller *labeller, enum sr_kind kind) {
    const struct sr_layout *layout = &labeller->timeline->layout;
    for (enum sr_field field = SR_NO_FIELD + 1; field < SR_FIELD_COUNT; field++) {
        if (!sr_layout_has(layout, field) ||
            (sr_fields[field].kind != kind && sr_fields[field].kind != SR_KIND_OBJECT))
            continue;
        size_t start = (size_t)layout->at[field], end = start + sr_fields[field].width;
        SR_RESERVE(labeller->fields[kind], end);
        labeller->fields[kind].count = SR_MAX(labeller->fields[kind].count, end);
        for (size_t offset = start; offset < end; offset++)
            labeller->fields[kind].items[offset] = (uint16_t)sr_field_at(layout, kind, offset);
    }
}

void sr_label_events(struct sr_timeline *timeline) {
    struct labeller labeller = {.timeline = timeline};
    add_occupant(&labeller, (struct occupant){0});
    for (enum sr_kind kind = 0; kind < SR_KIND_COUNT; kind++)
        map_fields(&labeller, kind);
    uint32_t born = 0;
    for (sr_instant now = timeline->start; now < sr_timeline_end(timeline); now++) {
        struct sr_event *event = &timeline->events.items[now];
        while (born < timeline->objects.count && timeline->objects.items[born].life.first <= now)
            move_in(&labeller, born++);
        const struct sr_object *object =
            sr_event_is_mapping(event) ? NULL : find_holder(&labeller, event->address, now);
        if (object != NULL)
            event->field = (uint16_t)first_field_in(&labeller, object, event);
    }
    for (enum sr_kind kind = 0; kind < SR_KIND_COUNT; kind++)
        SR_RELEASE(labeller.fields[kind]);
    SR_RELEASE(labeller.occupants);
    sr_address_map_release(&labeller.cells);
}
