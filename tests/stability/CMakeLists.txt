foreach(sanitizer none address)
    add_executable(summarise-${sanitizer} summarise.c)
    stackrace_harness_code(summarise-${sanitizer} ${sanitizer})
    target_link_libraries(summarise-${sanitizer} PRIVATE sr_engine_${sanitizer})
endforeach()
stackrace_python_test(determinism determinism_test.py)

# The frozen adapter: recompiled with today's header, and prebuilt with the header of its own day.
# ASan guards the end of its sr_adapter, which later releases have made longer.
foreach(name recompiled prebuilt)
    foreach(objects ${name}-objects ${name}-fuzz-objects)
        add_library(${objects} OBJECT version1/adapter.c)
        stackrace_harness_code(${objects} address)
        if(name STREQUAL prebuilt)
            target_compile_options(${objects} PRIVATE
                -include ${CMAKE_CURRENT_SOURCE_DIR}/version1/include/stackrace/adapter.h)
        endif()
    endforeach()
    stackrace_add_program(${name} address program)
    target_link_libraries(${program} PRIVATE ${name}-objects)
    stackrace_add_fuzzers(${name}-fuzz address ${name}-fuzz-objects)
endforeach()

stackrace_python_test(stability stability_test.py)
set_property(TEST stability APPEND PROPERTY ENVIRONMENT "CC=${CMAKE_C_COMPILER}")
