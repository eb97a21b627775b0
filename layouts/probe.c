/* Prints the layout of the CPython whose headers it is compiled against. It links nothing.
 * `stackrace layout` compiles and runs it, and defines HAS_CACHED_CHUNK and HAS_MAIN_THREAD where
 * the headers have those members, because patch releases added them. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <internal/pycore_code.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <opcode.h>

#define FROM(minor) (PY_MINOR_VERSION >= (minor))

#if FROM(14)
#include <internal/pycore_interpframe_structs.h>
#endif

#include <stddef.h>
#include <stdio.h>

#ifdef Py_GIL_DISABLED
#define FREE_THREADED 1
#else
#define FREE_THREADED 0
#endif

#define NO_SLOT (-1L)

/* Where _Py_DebugOffsets repeats a value, for each release that added members to it. */
#if FROM(13)
#define SLOT(member) ((long)offsetof(_Py_DebugOffsets, member))
#else
#define SLOT(member) NO_SLOT
#endif
#if FROM(14)
#define SLOT_14(member) SLOT(member)
#else
#define SLOT_14(member) NO_SLOT
#endif
#if FROM(15)
#define SLOT_15(member) SLOT(member)
#else
#define SLOT_15(member) NO_SLOT
#endif

static void print(const char *name, size_t value, long slot) {
    printf(slot == NO_SLOT ? "%s %zu\n" : "%s %zu debug %ld\n", name, value, slot);
}

static void print_frame(void) {
    typedef _PyInterpreterFrame frame;
    print("frame.size", sizeof(frame), SLOT(interpreter_frame.size));
#if FROM(13)
    print("frame.executable", offsetof(frame, f_executable), SLOT(interpreter_frame.executable));
    print("frame.instruction", offsetof(frame, instr_ptr), SLOT(interpreter_frame.instr_ptr));
#else
    print("frame.executable", offsetof(frame, f_code), NO_SLOT);
    print("frame.instruction", offsetof(frame, prev_instr), NO_SLOT);
#endif
    print("frame.previous", offsetof(frame, previous), SLOT(interpreter_frame.previous));
#if FROM(12)
    print("frame.function", offsetof(frame, f_funcobj), NO_SLOT);
    print("frame.return_offset", offsetof(frame, return_offset), NO_SLOT);
#else
    print("frame.function", offsetof(frame, f_func), NO_SLOT);
    print("frame.is_entry", offsetof(frame, is_entry), NO_SLOT);
#endif
    print("frame.globals", offsetof(frame, f_globals), NO_SLOT);
    print("frame.builtins", offsetof(frame, f_builtins), NO_SLOT);
    print("frame.locals", offsetof(frame, f_locals), NO_SLOT);
    print("frame.frame_obj", offsetof(frame, frame_obj), NO_SLOT);
#if FROM(14)
    print("frame.stackpointer", offsetof(frame, stackpointer),
          SLOT(interpreter_frame.stackpointer));
#else
    print("frame.stacktop", offsetof(frame, stacktop), NO_SLOT);
#endif
#if FROM(14) && FREE_THREADED
    print("frame.tlbc_index", offsetof(frame, tlbc_index), SLOT(interpreter_frame.tlbc_index));
#endif
    print("frame.owner", offsetof(frame, owner), SLOT(interpreter_frame.owner));
    print("frame.localsplus", offsetof(frame, localsplus), SLOT(interpreter_frame.localsplus));

    print("chunk.size", sizeof(_PyStackChunk), NO_SLOT);
    print("chunk.previous", offsetof(_PyStackChunk, previous), NO_SLOT);
    print("chunk.length", offsetof(_PyStackChunk, size), NO_SLOT);
    print("chunk.top", offsetof(_PyStackChunk, top), NO_SLOT);
    print("chunk.data", offsetof(_PyStackChunk, data), NO_SLOT);
}

static void print_runtime(void) {
    typedef _PyRuntimeState runtime;
    print("runtime.size", sizeof(runtime), SLOT(runtime_state.size));
    print("runtime.interpreters", offsetof(runtime, interpreters.head),
          SLOT(runtime_state.interpreters_head));
    print("runtime.main", offsetof(runtime, interpreters.main), NO_SLOT);
    print("runtime.next_id", offsetof(runtime, interpreters.next_id), NO_SLOT);
    print("runtime.main_storage", offsetof(runtime, _main_interpreter), NO_SLOT);
#if FROM(13)
    print("runtime.debug_table_end", sizeof(_Py_DebugOffsets), NO_SLOT);
#endif

    typedef PyInterpreterState interpreter;
    print("interpreter.size", sizeof(interpreter), SLOT(interpreter_state.size));
    print("interpreter.next", offsetof(interpreter, next), SLOT(interpreter_state.next));
    print("interpreter.id", offsetof(interpreter, id), SLOT(interpreter_state.id));
    print("interpreter.threads", offsetof(interpreter, threads.head),
          SLOT(interpreter_state.threads_head));
#ifdef HAS_MAIN_THREAD
    print("interpreter.main_thread", offsetof(interpreter, threads.main),
          SLOT_14(interpreter_state.threads_main));
#endif
    print("interpreter.runtime", offsetof(interpreter, runtime), NO_SLOT);
#if FROM(14)
    print("interpreter.code_generation", offsetof(interpreter, _code_object_generation),
          SLOT(interpreter_state.code_object_generation));
#endif
#if FROM(14) && FREE_THREADED
    print("interpreter.tlbc_generation", offsetof(interpreter, tlbc_indices.tlbc_generation),
          SLOT(interpreter_state.tlbc_generation));
#endif
    print("interpreter.thread_storage", offsetof(interpreter, _initial_thread), NO_SLOT);
}

static void print_thread(void) {
    typedef PyThreadState thread;
    print("thread.size", sizeof(thread), SLOT(thread_state.size));
    print("thread.allocation", sizeof(((PyInterpreterState *)NULL)->_initial_thread), NO_SLOT);
    print("thread.prev", offsetof(thread, prev), SLOT(thread_state.prev));
    print("thread.next", offsetof(thread, next), SLOT(thread_state.next));
    print("thread.interpreter", offsetof(thread, interp), SLOT(thread_state.interp));
#if FROM(12)
    print("thread.status", offsetof(thread, _status), SLOT(thread_state.status));
#else
    print("thread.status", offsetof(thread, _initialized), NO_SLOT);
#endif
    print("thread.id", offsetof(thread, id), NO_SLOT);
    print("thread.pthread", offsetof(thread, thread_id), SLOT(thread_state.thread_id));
    print("thread.native_id", offsetof(thread, native_thread_id),
          SLOT(thread_state.native_thread_id));
#if FROM(13)
    print("thread.current_frame", offsetof(thread, current_frame),
          SLOT(thread_state.current_frame));
#else
    print("thread.cframe", offsetof(thread, cframe), NO_SLOT);
    print("thread.root_cframe", offsetof(thread, root_cframe), NO_SLOT);
    print("cframe.size", sizeof(_PyCFrame), NO_SLOT);
    print("cframe.current_frame", offsetof(_PyCFrame, current_frame), NO_SLOT);
    print("cframe.previous", offsetof(_PyCFrame, previous), NO_SLOT);
#endif
#if FROM(15)
    print("thread.base_frame", offsetof(thread, base_frame), SLOT(thread_state.base_frame));
    print("thread.base_frame_storage", offsetof(_PyThreadStateImpl, base_frame), NO_SLOT);
    print("thread.anchor", offsetof(thread, last_profiled_frame),
          SLOT(thread_state.last_profiled_frame));
    print("thread.anchor_seq", offsetof(thread, last_profiled_frame_seq),
          SLOT(thread_state.last_profiled_frame_seq));
#endif
    print("thread.chunk", offsetof(thread, datastack_chunk), SLOT(thread_state.datastack_chunk));
    print("thread.top", offsetof(thread, datastack_top), NO_SLOT);
    print("thread.limit", offsetof(thread, datastack_limit), NO_SLOT);
#ifdef HAS_CACHED_CHUNK
    print("thread.cached_chunk", offsetof(thread, datastack_cached_chunk), NO_SLOT);
#endif
}

static void print_code(void) {
    typedef PyCodeObject code;
    print("code.size", sizeof(code), SLOT(code_object.size));
    print("code.units", offsetof(PyVarObject, ob_size), NO_SLOT);
    print("code.flags", offsetof(code, co_flags), NO_SLOT);
    print("code.stacksize", offsetof(code, co_stacksize), NO_SLOT);
    print("code.first_line", offsetof(code, co_firstlineno), SLOT(code_object.firstlineno));
    print("code.nlocalsplus", offsetof(code, co_nlocalsplus), NO_SLOT);
#if FROM(12)
    print("code.framesize", offsetof(code, co_framesize), NO_SLOT);
    print("code.version", offsetof(code, co_version), NO_SLOT);
#endif
    print("code.filename", offsetof(code, co_filename), SLOT(code_object.filename));
    print("code.name", offsetof(code, co_name), SLOT(code_object.name));
    print("code.qualname", offsetof(code, co_qualname), SLOT(code_object.qualname));
    print("code.linetable", offsetof(code, co_linetable), SLOT(code_object.linetable));
    print("code.first_traceable", offsetof(code, _co_firsttraceable), NO_SLOT);
    print("code.bytecode", offsetof(code, co_code_adaptive), SLOT(code_object.co_code_adaptive));
#if FROM(14) && FREE_THREADED
    print("code.tlbc", offsetof(code, co_tlbc), SLOT(code_object.co_tlbc));
    print("tlbc.size", sizeof(_PyCodeArray), NO_SLOT);
    print("tlbc.count", offsetof(_PyCodeArray, size), NO_SLOT);
    print("tlbc.entries", offsetof(_PyCodeArray, entries), NO_SLOT);
#endif
    print("linetable.size", sizeof(PyBytesObject), SLOT(bytes_object.size));
    print("linetable.length", offsetof(PyVarObject, ob_size), SLOT(bytes_object.ob_size));
    print("linetable.data", offsetof(PyBytesObject, ob_sval), SLOT(bytes_object.ob_sval));

    print("opcode.resume", RESUME, NO_SLOT);
    print("opcode.yield_value", YIELD_VALUE, NO_SLOT);
    print("opcode.call", CALL, NO_SLOT);
    print("opcode.nop", NOP, NO_SLOT);
}

static size_t find_string_kind_bit(void) {
    PyASCIIObject string = {.state.kind = 1};
    unsigned state;
    memcpy(&state, &string.state, sizeof state);
    return (size_t)__builtin_ctz(state);
}

static void print_objects(void) {
    print("object.size", sizeof(PyObject), SLOT(pyobject.size));
#if FREE_THREADED
    print("object.refcount", offsetof(PyObject, ob_ref_local), NO_SLOT);
#else
    print("object.refcount", offsetof(PyObject, ob_refcnt), NO_SLOT);
#endif
    print("object.type", offsetof(PyObject, ob_type), SLOT(pyobject.ob_type));

    print("type.size", sizeof(PyTypeObject), SLOT(type_object.size));
    print("type.name", offsetof(PyTypeObject, tp_name), SLOT(type_object.tp_name));
    print("type.flags", offsetof(PyTypeObject, tp_flags), SLOT(type_object.tp_flags));

    print("string.size", sizeof(PyUnicodeObject), SLOT(unicode_object.size));
    print("string.length", offsetof(PyASCIIObject, length), SLOT(unicode_object.length));
    print("string.hash", offsetof(PyASCIIObject, hash), NO_SLOT);
    print("string.state", offsetof(PyASCIIObject, state), SLOT(unicode_object.state));
    print("string.ascii_data", sizeof(PyASCIIObject), SLOT(unicode_object.asciiobject_size));
    print("string.compact_data", sizeof(PyCompactUnicodeObject),
          SLOT_15(unicode_object.compactunicodeobject_size));
    print("string.data_pointer", offsetof(PyUnicodeObject, data), NO_SLOT);
    print("string.kind_bit", find_string_kind_bit(), NO_SLOT);

    typedef PyGenObject generator;
    print("generator.size", sizeof(generator), SLOT_14(gen_object.size));
#if !FROM(12)
    print("generator.code", offsetof(generator, gi_code), NO_SLOT);
#endif
    print("generator.name", offsetof(generator, gi_name), SLOT_14(gen_object.gi_name));
    print("generator.qualname", offsetof(generator, gi_qualname), NO_SLOT);
    print("generator.state", offsetof(generator, gi_frame_state),
          SLOT_14(gen_object.gi_frame_state));
    print("generator.frame", offsetof(generator, gi_iframe), SLOT_14(gen_object.gi_iframe));

    print("frame_object.size", sizeof(PyFrameObject), NO_SLOT);
    print("frame_object.back", offsetof(PyFrameObject, f_back), NO_SLOT);
    print("frame_object.frame", offsetof(PyFrameObject, f_frame), NO_SLOT);
    print("frame_object.storage", offsetof(PyFrameObject, _f_frame_data), NO_SLOT);
}

/* TaskObj is in no header. These are its members' places after the object header. */
static void print_task(void) {
    size_t head = sizeof(PyObject);
    size_t waiter = head + (FROM(14) ? 104 : FROM(13) ? 96 : 112);
    print("task.size", waiter + (FROM(14) ? 48 + 8 * FREE_THREADED : FROM(13) ? 32 : 48), NO_SLOT);
    print("task.loop", head, NO_SLOT);
    print("task.callback", head + 8, NO_SLOT);
    print("task.state", head + (FROM(14) ? 88 : FROM(13) ? 80 : 72), NO_SLOT);
    print("task.waiter", waiter, NO_SLOT);
    print("task.coroutine", waiter + 8, NO_SLOT);
    print("task.name", waiter + 16, NO_SLOT);
#if FROM(14)
    print("task.awaited_by", head + 80, NO_SLOT);
    print("task.is_task", head + 92, NO_SLOT);
    print("task.awaited_by_is_set", head + 93, NO_SLOT);
    print("task.node", waiter + 32, NO_SLOT);
    print("interpreter.tasks", offsetof(PyInterpreterState, asyncio_tasks_head), NO_SLOT);
    print("thread.tasks", offsetof(_PyThreadStateImpl, asyncio_tasks_head), NO_SLOT);
    print("thread.running_loop", offsetof(_PyThreadStateImpl, asyncio_running_loop), NO_SLOT);
    print("thread.running_task", offsetof(_PyThreadStateImpl, asyncio_running_task), NO_SLOT);
#endif
    printf("node.size 16\nnode.next 0\nnode.prev 8\n");
    printf("awaited.size 8\nawaited.object 0\n");
    printf("greenlet.size 24\ngreenlet.id 0\ngreenlet.parent 8\ngreenlet.frame 16\n");
}

/* What lies between one task and another. */
static void print_containers(void) {
    print("type.base", offsetof(PyTypeObject, tp_base), NO_SLOT);
    print("weakref.target", offsetof(PyWeakReference, wr_object), NO_SLOT);
    print("function.closure", offsetof(PyFunctionObject, func_closure), NO_SLOT);
    print("method.self", offsetof(PyMethodObject, im_self), NO_SLOT);
    print("tuple.length", offsetof(PyVarObject, ob_size), SLOT(tuple_object.ob_size));
    print("tuple.items", offsetof(PyTupleObject, ob_item), SLOT(tuple_object.ob_item));

    print("set.size", sizeof(PySetObject), SLOT_14(set_object.size));
    print("set.fill", offsetof(PySetObject, fill), NO_SLOT);
    print("set.used", offsetof(PySetObject, used), SLOT_14(set_object.used));
    print("set.mask", offsetof(PySetObject, mask), SLOT_14(set_object.mask));
    print("set.table", offsetof(PySetObject, table), SLOT_14(set_object.table));
    print("set.small_table", offsetof(PySetObject, smalltable), NO_SLOT);

    print("int.size", sizeof(PyLongObject), SLOT(long_object.size));
#if FROM(12)
    print("int.tag", offsetof(PyLongObject, long_value.lv_tag), SLOT(long_object.lv_tag));
    print("int.digits", offsetof(PyLongObject, long_value.ob_digit), SLOT(long_object.ob_digit));
#else
    print("int.tag", offsetof(PyVarObject, ob_size), NO_SLOT);
    print("int.digits", offsetof(PyLongObject, ob_digit), NO_SLOT);
#endif
}

int main(void) {
    printf("stackrace layout 1\n");
    printf("# Python %s, generated from its headers by `stackrace layout`.\n", PY_VERSION);
    printf("version 0x%08x\nfree_threaded %d\n", PY_VERSION_HEX, FREE_THREADED);
    print_frame();
    print_runtime();
    print_thread();
    print_code();
    print_objects();
    print_task();
    print_containers();
    return 0;
}
