stackrace_python_test(command_line command_line_test.py)
stackrace_python_test(run_all run_all_test.py)
stackrace_python_test(manual docs_test.py)
stackrace_python_test(limits limits_test.py)
