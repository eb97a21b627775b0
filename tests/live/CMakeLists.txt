stackrace_python_test(layout_command layout_test.py)
stackrace_python_test(doctor doctor_test.py)
