stackrace_python_test(scenarios.stepped scenario_test.py Stepped Sanitizers Usage)
stackrace_python_test(scenarios.free scenario_test.py Free MockRr)
stackrace_python_test(rr.real scenario_test.py RealRr)

add_executable(infer_schedule_test infer_schedule_test.c)
stackrace_harness_code(infer_schedule_test address)
target_link_libraries(infer_schedule_test PRIVATE sr_tools_address PkgConfig::cmocka)
add_test(NAME scenarios.infer_schedule COMMAND infer_schedule_test)
