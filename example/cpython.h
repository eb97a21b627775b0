/* CPython's private structures, and the few places where 3.11 to 3.15 differ. */
#ifndef EXAMPLE_CPYTHON_H
#define EXAMPLE_CPYTHON_H

#define Py_BUILD_CORE
#include <Python.h>
#undef HAVE_STD_ATOMIC /* <stdatomic.h> is not C++ */
#undef _PyGC_FINALIZED /* 3.12 defines it twice */
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_VERSION_HEX >= 0x030e0000
#include <internal/pycore_interpframe_structs.h>
#endif

#include <cstdint>

#if PY_VERSION_HEX < 0x030b0000 || defined(Py_GIL_DISABLED)
#error "The example needs CPython 3.11 or later, with the GIL."
#endif

inline uint64_t address_of(const void *pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

inline uint64_t code_of(const _PyInterpreterFrame &frame) {
#if PY_VERSION_HEX >= 0x030e0000
    return frame.f_executable.bits & ~uint64_t{3};
#elif PY_VERSION_HEX >= 0x030d0000
    return address_of(frame.f_executable);
#else
    return address_of(frame.f_code);
#endif
}

/* The index of the frame's instruction in its code. */
inline int64_t instruction_of(const _PyInterpreterFrame &frame) {
#if PY_VERSION_HEX >= 0x030d0000
    uint64_t pointer = address_of(frame.instr_ptr);
#else
    uint64_t pointer = address_of(frame.prev_instr);
#endif
    uint64_t bytecode = code_of(frame) + offsetof(PyCodeObject, co_code_adaptive);
    return static_cast<int64_t>(pointer - bytecode) / 2;
}

/* The address of what a suspended frame awaits, in its value stack. */
inline uint64_t awaited_slot_of(const _PyInterpreterFrame &frame,
                                [[maybe_unused]] uint64_t address) {
#if PY_VERSION_HEX >= 0x030f0000
    return address_of(frame.stackpointer) - 2 * sizeof(void *);
#elif PY_VERSION_HEX >= 0x030e0000
    return address_of(frame.stackpointer) - sizeof(void *);
#else
    return address + offsetof(_PyInterpreterFrame, localsplus) +
           (static_cast<uint64_t>(frame.stacktop) - 1) * sizeof(void *);
#endif
}

#endif
