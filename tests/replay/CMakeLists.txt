stackrace_python_test(replay replay_test.py)
stackrace_python_test(replay_cause cause_test.py)
stackrace_python_test(replay_page page_test.py)

add_executable(long_text_test long_text_test.c)
stackrace_harness_code(long_text_test address)
target_link_libraries(long_text_test PRIVATE sr_tools_address PkgConfig::cmocka)
add_test(NAME replay_long_text COMMAND long_text_test)
