# A project of its own: copy this folder anywhere. It needs rustc, and no crate.
cmake_minimum_required(VERSION 3.21)
project(rust_example LANGUAGES C)
enable_testing()

find_package(stackrace 0.1 REQUIRED)
find_program(RUSTC rustc REQUIRED)

# A panic aborts, and so is a crash. The last line gives libFuzzer its coverage.
add_custom_command(OUTPUT libunwinder.a DEPENDS unwinder.rs stackrace.rs VERBATIM
    COMMAND ${RUSTC} ${CMAKE_CURRENT_SOURCE_DIR}/unwinder.rs --edition=2021 --crate-type=staticlib
        -g -Copt-level=1 -Cdebug-assertions=on -Cpanic=abort
        -Cpasses=sancov-module "-Cllvm-args=-sanitizer-coverage-level=3 -sanitizer-coverage-inline-8bit-counters -sanitizer-coverage-pc-table")
add_custom_target(build_unwinder DEPENDS libunwinder.a)
add_library(unwinder STATIC IMPORTED)
set_property(TARGET unwinder PROPERTY IMPORTED_LOCATION ${CMAKE_CURRENT_BINARY_DIR}/libunwinder.a)
add_dependencies(unwinder build_unwinder)

stackrace_add_unwinder(rust-example LIBRARIES unwinder)
