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

# Links one program for each target into FOLDER of the current build directory, and adds the custom
# target FOLDER-all for them. OBJECTS is an object library that holds the unwinder and serves
# nothing else: it gets the flags for SANITIZER and for coverage.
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

    add_custom_target(${folder}-all)
    file(GLOB sources CONFIGURE_DEPENDS ${root}/fuzz/targets/*.c)
    foreach(source IN LISTS sources)
        get_filename_component(target ${source} NAME_WE)
        set(program ${folder}-${target})
        add_executable(${program} ${source})
        target_link_libraries(${program} PRIVATE
            ${objects} sr_fuzz_${harness} sr_engine_${harness})
        if(STACKRACE_FLAGS_${sanitizer})
            target_link_options(${program} PRIVATE ${STACKRACE_FLAGS_${sanitizer}})
            target_link_libraries(${program} PRIVATE sr_sanitizer_defaults)
        endif()
        set_target_properties(${program} PROPERTIES
            OUTPUT_NAME ${target} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
        if(STACKRACE_FUZZ_ENGINE)
            separate_arguments(engine UNIX_COMMAND "${STACKRACE_FUZZ_ENGINE}")
            target_link_libraries(${program} PRIVATE ${engine})
            set_target_properties(${program} PROPERTIES LINKER_LANGUAGE CXX)
        else()
            target_link_options(${program} PRIVATE -fsanitize=fuzzer)
        endif()
        add_dependencies(${folder}-all ${program})
    endforeach()
endfunction()
