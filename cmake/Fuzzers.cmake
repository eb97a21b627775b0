# Builds the fuzz targets around an unwinder: the core, or a user's.
include_guard(GLOBAL)
include(CheckCSourceCompiles)

if(STACKRACE_FUZZ_ENGINE)
    set(STACKRACE_CAN_FUZZ ON CACHE INTERNAL "")
else()
    set(CMAKE_REQUIRED_FLAGS -fsanitize=fuzzer)
    check_c_source_compiles(
        "int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }"
        STACKRACE_CAN_FUZZ)
    unset(CMAKE_REQUIRED_FLAGS)
    if(NOT STACKRACE_CAN_FUZZ)
        message(STATUS "No fuzz targets: they need clang with libFuzzer")
    endif()
endif()

# Sets OUTPUT to the names of the rows of sr_targets that have a fuzzer.
function(stackrace_fuzz_targets output)
    set(${output} race interpreter stack_chunk frame code tasks PARENT_SCOPE)
endfunction()

# Links one program, which takes its fuzz target from its name, and gives it each of those names in
# FOLDER of the current build directory. FOLDER-all and FOLDER-TARGET build it. OBJECTS is an object
# library that holds the unwinder and serves nothing else: it gets the flags for SANITIZER and for
# coverage.
#
# With STACKRACE_FUZZ_ENGINE, as in OSS-Fuzz, those flags come from CFLAGS, and that engine is
# linked in place of the compiler's own libFuzzer.
function(stackrace_add_fuzzers folder sanitizer objects)
    if(NOT STACKRACE_CAN_FUZZ)
        return()
    endif()
    get_filename_component(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR} DIRECTORY)
    include(${root}/sanitizers/flags.cmake)

    # Only the unwinder is under test. ASan still checks the harness's copies to and from its
    # buffers, so the rest can run at full speed. The other sanitizers must see every store.
    set(harness ${sanitizer})
    if(sanitizer STREQUAL address)
        set(harness none)
    endif()
    target_compile_options(${objects} PRIVATE ${STACKRACE_FLAGS_${sanitizer}})
    if(NOT STACKRACE_FUZZ_ENGINE)
        # No comparisons are traced: the mutator changes cases, and has no use for a target's bytes.
        target_compile_options(${objects} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
    endif()

    set(program ${folder}-all)
    set(place ${CMAKE_CURRENT_BINARY_DIR}/${folder})
    add_executable(${program})
    target_link_libraries(${program} PRIVATE ${objects} sr_fuzz_${harness} sr_engine_${harness})
    if(STACKRACE_FLAGS_${sanitizer})
        target_link_options(${program} PRIVATE ${STACKRACE_FLAGS_${sanitizer}})
        target_link_libraries(${program} PRIVATE sr_sanitizer_defaults)
    endif()
    if(STACKRACE_FUZZ_ENGINE)
        separate_arguments(engine UNIX_COMMAND "${STACKRACE_FUZZ_ENGINE}")
        target_link_libraries(${program} PRIVATE ${engine})
        set_target_properties(${program} PROPERTIES LINKER_LANGUAGE CXX)
    else()
        target_link_options(${program} PRIVATE -fsanitize=fuzzer)
    endif()

    stackrace_fuzz_targets(targets)
    foreach(target IN LISTS targets)
        add_custom_target(${folder}-${target})
        add_dependencies(${folder}-${target} ${program})
    endforeach()
    list(POP_FRONT targets first)
    set_target_properties(${program} PROPERTIES
        OUTPUT_NAME ${first} RUNTIME_OUTPUT_DIRECTORY $<1:${place}>)
    # Hard links, because the program asks the kernel for its name, which follows symbolic ones.
    foreach(target IN LISTS targets)
        add_custom_command(TARGET ${program} POST_BUILD
            COMMAND ln -f ${place}/${first} ${place}/${target} BYPRODUCTS ${place}/${target} VERBATIM)
    endforeach()
endfunction()
