# Each builds the example as a project of its own, outside the checkout.
stackrace_python_test(package_installed package_test.py Installed)
stackrace_python_test(package_fetched package_test.py Fetched)
set_property(TEST package_installed package_fetched APPEND PROPERTY ENVIRONMENT
    "CC=${CMAKE_C_COMPILER}" "CMAKE=${CMAKE_COMMAND}")
