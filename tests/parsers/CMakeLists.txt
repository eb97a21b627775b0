# One libFuzzer program for all our parsers. It has its own copies of them, with coverage.
stackrace_python_test(parsers parsers_test.py)
if(NOT STACKRACE_CAN_FUZZ)
    return()
endif()
set(patterns base/slice base/file base/json/json layout/* engine/case/text cpython/record/format*
    cpython/record/validate run/identity/accepted run/identity/crash run/crash_log/*
    search/regress/baseline unwinders/profilers/output* unwinders/profilers/exit_status
    unwinders/profilers/template)
set(parsers "")
foreach(pattern IN LISTS patterns)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${pattern}.c)
    if(NOT sources)
        message(FATAL_ERROR "src/${pattern}.c has moved: say where, in this file")
    endif()
    list(APPEND parsers ${sources})
endforeach()

add_executable(parser_fuzzer parser_fuzzer.c ${parsers})
stackrace_harness_code(parser_fuzzer address)
target_compile_options(parser_fuzzer PRIVATE -fsanitize=fuzzer)
target_link_options(parser_fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(parser_fuzzer PRIVATE sr_tools_address)
