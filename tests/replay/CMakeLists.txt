stackrace_python_test(replay replay_test.py)
stackrace_python_test(replay_page page_test.py)
