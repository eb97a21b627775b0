stackrace_python_test(scenarios.stepped scenario_test.py Stepped Sanitizers Usage)
stackrace_python_test(scenarios.free scenario_test.py Free MockRr)
stackrace_python_test(rr.real scenario_test.py RealRr)

add_executable(witness_test witness_test.c)
stackrace_harness_code(witness_test address)
target_link_libraries(witness_test PRIVATE sr_tools_address PkgConfig::cmocka)
add_test(NAME scenarios.witness COMMAND witness_test)
