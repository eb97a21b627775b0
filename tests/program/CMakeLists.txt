add_executable(model_agreement model_agreement.c pinned_stores.c true_stacks.c)
stackrace_harness_code(model_agreement none)
target_link_libraries(model_agreement PRIVATE sr_tools_none)
# It looks for the Valgrind tool beside itself.
set_target_properties(model_agreement PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

stackrace_python_test(program.agreement agreement_test.py)
stackrace_python_test(program.scripts script_test.py)
