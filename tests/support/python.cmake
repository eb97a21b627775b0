# Tests in Python need only the standard library. The system's own interpreter comes first.
find_program(STACKRACE_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

# Adds FILE, which ends with support.main(), as a test. Further arguments go to unittest.
# One that asks support.py for an interpreter gets the label "python".
function(stackrace_python_test name file)
    get_filename_component(file ${file} ABSOLUTE)
    add_test(NAME ${name} COMMAND ${STACKRACE_TEST_PYTHON} -B ${file} ${ARGN})
    set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE 77)
    file(STRINGS ${file} uses_python REGEX "pythons\\(|need_python")
    if(uses_python)
        set_property(TEST ${name} PROPERTY LABELS python)
    endif()
    set_property(TEST ${name} PROPERTY ENVIRONMENT
        "PYTHONPATH=${CMAKE_CURRENT_FUNCTION_LIST_DIR}" "STACKRACE_BUILD=${PROJECT_BINARY_DIR}")
endfunction()
