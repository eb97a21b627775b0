# The fuzz targets for the core: in fuzz/ under ASan and UBSan, and in fuzz-SANITIZER/ otherwise.
include(${CMAKE_CURRENT_LIST_DIR}/Fuzzers.cmake)
if(NOT STACKRACE_CAN_FUZZ)
    return()
endif()

foreach(sanitizer IN LISTS STACKRACE_SANITIZERS)
    if(NOT sanitizer STREQUAL address)
        add_library(sr_fuzz_${sanitizer} OBJECT ${PROJECT_SOURCE_DIR}/fuzz/entry.c)
        stackrace_harness_code(sr_fuzz_${sanitizer} ${sanitizer})
        set_property(GLOBAL APPEND PROPERTY STACKRACE_EXPORTED sr_fuzz_${sanitizer})
    endif()
endforeach()

if(STACKRACE_FUZZ_ENGINE)
    # The harness's own edges would drown the unwinder's. An engine that lacks libFuzzer's extra
    # counters, such as AFL++, ignores this flag and keeps those edges in their place.
    target_compile_options(sr_engine_none PRIVATE -fno-sanitize=fuzzer-no-link)
    target_compile_options(sr_fuzz_none PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

stackrace_sources(core_sources unwinders/core)
foreach(sanitizer IN LISTS STACKRACE_SANITIZERS)
    # These objects are linked first, so the engine's plain copies of them stay in its archive.
    add_library(sr_fuzzed_core_${sanitizer} OBJECT ${core_sources})
    stackrace_harness_code(sr_fuzzed_core_${sanitizer} none)
    set(folder fuzz-${sanitizer})
    if(sanitizer STREQUAL address OR STACKRACE_FUZZ_ENGINE)
        set(folder fuzz)
        # Inlining across files would change the edges that guide the search.
        set_target_properties(sr_fuzzed_core_${sanitizer} PROPERTIES UNITY_BUILD OFF)
    endif()
    stackrace_add_fuzzers(${folder} ${sanitizer} sr_fuzzed_core_${sanitizer})
endforeach()

if(STACKRACE_FUZZ_ENGINE OR NOT PROJECT_IS_TOP_LEVEL)
    return()
endif()

# For fuzz/coverage.sh.
add_library(sr_measured_core OBJECT ${core_sources})
stackrace_own_code(sr_measured_core)
stackrace_compile_by_folder(sr_measured_core)
target_compile_options(sr_measured_core PRIVATE
    -O0 -fprofile-instr-generate -fcoverage-mapping -fcoverage-compilation-dir=${PROJECT_BINARY_DIR})
target_link_options(sr_measured_core PUBLIC -fprofile-instr-generate)
stackrace_add_fuzzers(fuzz-coverage none sr_measured_core)

# `cmake --build build --target dictionaries` rewrites the committed ones.
add_executable(make_dictionary ${PROJECT_SOURCE_DIR}/fuzz/make_dictionary.c)
stackrace_own_code(make_dictionary)
target_link_libraries(make_dictionary PRIVATE sr_engine_none)
stackrace_fuzz_targets(targets)
list(TRANSFORM targets REPLACE "(.+)" "COMMAND;make_dictionary;\\1;>;dictionaries/\\1.dict")
add_custom_target(dictionaries ${targets} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/fuzz)

# The baseline of bench/detection.py and bench/fuzz_speed.py, instrumented as is usual.
add_executable(flat_fuzzer ${PROJECT_SOURCE_DIR}/bench/flat_fuzzer.c ${core_sources})
stackrace_harness_code(flat_fuzzer address)
target_compile_options(flat_fuzzer PRIVATE -fsanitize=fuzzer)
target_link_options(flat_fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(flat_fuzzer PRIVATE sr_engine_none)
add_executable(flat_seeds ${PROJECT_SOURCE_DIR}/bench/flat_seeds.c)
stackrace_own_code(flat_seeds)
target_link_libraries(flat_seeds PRIVATE sr_engine_none)
set_target_properties(flat_fuzzer flat_seeds PROPERTIES RUNTIME_OUTPUT_DIRECTORY bench)
