#include "cpython/model/statics.h"

#include <string.h>

#include "cpython/model/code.h"
#include "cpython/model/heap.h"

enum { NAME_ROOM = 32, PLAIN_OBJECT_SIZE = 64, PLAIN_OBJECTS = 4 };

/* Py_TPFLAGS_*. Readers tell a str or bytes by these, and not by the type's address. */
#define READY_TYPE (UINT64_C(1) << 12 | UINT64_C(1) << 8)
#define SUBCLASS_FLAG(bit) (UINT64_C(1) << (bit))

#define IMMORTAL_REFCOUNT UINT64_C(0xc0000000)

static const struct {
    const char *symbol, *name;
    uint64_t flags;
} types[SR_TYPE_COUNT] = {
    [SR_TYPE_TYPE] = {"PyType_Type", "type", SUBCLASS_FLAG(31)},
    [SR_TYPE_CODE] = {"PyCode_Type", "code", 0},
    [SR_TYPE_STRING] = {"PyUnicode_Type", "str", SUBCLASS_FLAG(28)},
    [SR_TYPE_BYTES] = {"PyBytes_Type", "bytes", SUBCLASS_FLAG(27)},
    [SR_TYPE_FUNCTION] = {"PyFunction_Type", "function", 0},
    [SR_TYPE_DICT] = {"PyDict_Type", "dict", SUBCLASS_FLAG(29)},
    [SR_TYPE_FRAME] = {"PyFrame_Type", "frame", 0},
    [SR_TYPE_GENERATOR] = {"PyGen_Type", "generator", 0},
    [SR_TYPE_NONE] = {"_PyNone_Type", "NoneType", 0},
    [SR_TYPE_COROUTINE] = {"PyCoro_Type", "coroutine", 0},
    [SR_TYPE_ASYNC_GENERATOR] = {"PyAsyncGen_Type", "async_generator", 0},
    [SR_TYPE_ASEND] = {"_PyAsyncGenASend_Type", "async_generator_asend", 0},
    [SR_TYPE_TASK] = {"_asyncio.Task", "_asyncio.Task", 0},
    [SR_TYPE_FUTURE] = {"_asyncio.Future", "_asyncio.Future", 0},
    [SR_TYPE_FUTURE_ITERATOR] = {"_asyncio.FutureIter", "_asyncio.FutureIter", 0},
    [SR_TYPE_TASK_GROUP] = {"asyncio.TaskGroup", "TaskGroup", 0},
    [SR_TYPE_INT] = {"PyLong_Type", "int", SUBCLASS_FLAG(24)},
    [SR_TYPE_SET] = {"PySet_Type", "set", 0},
    [SR_TYPE_WEAKREF] = {"_PyWeakref_RefType", "weakref.ReferenceType", 0},
    [SR_TYPE_METHOD] = {"PyMethod_Type", "method", 0},
    [SR_TYPE_CELL] = {"PyCell_Type", "cell", 0},
    [SR_TYPE_TUPLE] = {"PyTuple_Type", "tuple", SUBCLASS_FLAG(26)},
    [SR_TYPE_BUILTIN] = {"PyCFunction_Type", "builtin_function_or_method", 0},
};

/* Returns the address that the adapter wants for the symbol, now mapped, or else `fallback`. */
static uint64_t place_symbol(struct sr_model *model, const char *name, size_t size,
                             uint64_t fallback) {
    uint64_t address = fallback;
    for (const struct sr_symbol *wanted = model->options.symbols;
         wanted != NULL && wanted->name != NULL; wanted++) {
        if (strcmp(wanted->name, name) != 0)
            continue;
        address = wanted->address;
        uint64_t first_page = address / SR_PAGE * SR_PAGE;
        uint64_t pages = (address + size - first_page + SR_PAGE - 1) / SR_PAGE;
        sr_put_event(model, (struct sr_event){first_page, .size = (uint32_t)(pages * SR_PAGE),
                                              .kind = SR_EVENT_MAP});
    }
    sr_timeline_add_symbol(model->timeline, name, address);
    return address;
}

static void put_static_object(struct sr_model *model, uint64_t address, enum sr_model_type type,
                              size_t size) {
    sr_block_begin(model, type == SR_TYPE_TYPE ? SR_KIND_TYPE : SR_KIND_OBJECT, address, size,
                   SR_NO_INDEX);
    sr_image_start_object(model, size, type);
    sr_image_set(model, SR_OBJECT_REFCOUNT, IMMORTAL_REFCOUNT);
}

static void make_types_and_singletons(struct sr_model *model, size_t count) {
    size_t type_size = sr_at(model, SR_TYPE_SIZE);
    uint64_t names = sr_model_map(model, count * (NAME_ROOM + type_size) +
                                             (size_t)PLAIN_OBJECTS * PLAIN_OBJECT_SIZE);
    uint64_t next = names + count * NAME_ROOM;
    /* Mapping clears a page, so all are placed before any is written. */
    for (size_t type = 0; type < count; type++, next += type_size)
        model->types[type] = place_symbol(model, types[type].symbol, type_size, next);
    model->none = place_symbol(model, "_Py_NoneStruct", PLAIN_OBJECT_SIZE, next);
    model->function = next + PLAIN_OBJECT_SIZE;
    model->globals = model->function + PLAIN_OBJECT_SIZE;
    model->entry_instruction = model->globals + PLAIN_OBJECT_SIZE;

    for (size_t type = 0; type < count; type++) {
        sr_put_bytes(model, names + type * NAME_ROOM, types[type].name, strlen(types[type].name));
        put_static_object(model, model->types[type], SR_TYPE_TYPE, type_size);
        sr_image_set(model, SR_TYPE_NAME, names + type * NAME_ROOM);
        sr_image_set(model, SR_TYPE_FLAGS, READY_TYPE | types[type].flags);
        sr_image_put(model, model->types[type]);
    }
    const struct {
        uint64_t address;
        enum sr_model_type type;
    } plain[] = {{model->none, SR_TYPE_NONE},
                 {model->function, SR_TYPE_FUNCTION},
                 {model->globals, SR_TYPE_DICT}};
    for (size_t i = 0; i < SR_COUNT_OF(plain); i++) {
        put_static_object(model, plain[i].address, plain[i].type, sr_at(model, SR_OBJECT_SIZE));
        sr_image_put(model, plain[i].address);
    }
}

static void set_table_word(struct sr_model *model, int32_t slot, uint64_t value) {
    memcpy(model->image.bytes + slot, &value, sizeof value);
}

static void make_runtime(struct sr_model *model) {
    const struct sr_layout *layout = model->layout;
    size_t size = sr_at(model, SR_RUNTIME_SIZE);
    uint64_t runtime =
        sr_block_begin(model, SR_KIND_RUNTIME, sr_model_map(model, size), size, SR_NO_INDEX)
            .address;
    model->timeline->runtime = runtime;
    sr_timeline_add_symbol(model->timeline, "_PyRuntime", runtime);
    if (!sr_has(model, SR_RUNTIME_DEBUG_TABLE_END))
        return;
    sr_image_start(model, sr_at(model, SR_RUNTIME_DEBUG_TABLE_END));
    memcpy(model->image.bytes, SR_DEBUG_COOKIE, sizeof SR_DEBUG_COOKIE - 1);
    set_table_word(model, SR_DEBUG_VERSION, layout->version);
    set_table_word(model, SR_DEBUG_FREE_THREADED, layout->free_threaded);
    for (size_t field = 0; field < SR_FIELD_COUNT; field++)
        if (layout->debug_slot[field] != SR_ABSENT)
            set_table_word(model, layout->debug_slot[field], (uint64_t)layout->at[field]);
    sr_image_put(model, runtime);
}

void sr_statics_make(struct sr_model *model, bool with_tasks) {
    make_types_and_singletons(model, with_tasks ? SR_TYPE_COUNT : SR_TYPE_NONE + 1);
    make_runtime(model);
    if (model->traits->entry_has_trampoline)
        sr_code_make_hidden(model, &model->trampoline, "<interpreter trampoline>");
    if (model->traits->init_shim)
        sr_code_make_hidden(model, &model->init_shim, "__init__");
}
