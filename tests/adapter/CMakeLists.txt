stackrace_add_program(faulty_adapter address program)
target_sources(${program} PRIVATE faulty.c)
stackrace_python_test(adapter_check adapter_test.py)
