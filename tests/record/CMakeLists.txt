function(record_test_program name)
    add_executable(record_${name} ${name}.c)
    stackrace_harness_code(record_${name} address)
    target_link_libraries(record_${name} PRIVATE sr_tools_address PkgConfig::cmocka)
endfunction()

add_executable(record_exercise exercise.c)
stackrace_own_code(record_exercise)
target_link_libraries(record_exercise PRIVATE Threads::Threads)

record_test_program(recorders_test)
target_compile_definitions(record_recorders_test PRIVATE EXERCISE="$<TARGET_FILE:record_exercise>")
add_dependencies(record_recorders_test record_exercise)
add_test(NAME record_stepper COMMAND record_recorders_test)
if(TARGET stackrace-valgrind)
    add_test(NAME record_valgrind COMMAND record_recorders_test $<TARGET_FILE:stackrace-valgrind>)
endif()

stackrace_python_test(record_command command_test.py)
stackrace_python_test(record_programs program_test.py)

record_test_program(list_stores)
stackrace_python_test(record_order order_test.py)
stackrace_python_test(record_agreement agreement_test.py)

record_test_program(race)
stackrace_python_test(record_workloads workload_test.py)

record_test_program(list_task_changes)
stackrace_python_test(record_task_order task_order_test.py)

record_test_program(format_test)
target_compile_definitions(record_format_test PRIVATE
    FROZEN_FOLDER="${PROJECT_SOURCE_DIR}/tests/stability")
add_test(NAME record_format COMMAND record_format_test)

add_executable(record_tracebacks tracebacks.c)
stackrace_harness_code(record_tracebacks none)
target_link_libraries(record_tracebacks PRIVATE sr_tools_none ${CMAKE_DL_LIBS})
stackrace_python_test(record_greenlets greenlet_test.py SomeGreenlets)

add_executable(record_value_ranges value_ranges.c)
stackrace_harness_code(record_value_ranges none)
target_link_libraries(record_value_ranges PRIVATE sr_tools_none)
stackrace_python_test(record_values value_test.py)
