stackrace_python_test(fuzz_command command_test.py)
stackrace_python_test(fuzz_finds_bugs detection_test.py)
stackrace_python_test(fuzz_corpus corpus_test.py)
stackrace_python_test(fuzz_oss_fuzz oss_fuzz_test.py)

add_executable(mutator_test mutator_test.c)
stackrace_harness_code(mutator_test address)
target_link_libraries(mutator_test PRIVATE sr_tools_address PkgConfig::cmocka)
add_test(NAME mutator_test COMMAND mutator_test)
