# The searches that run many schedules are built without a sanitizer, for speed.
foreach(entry reduction:none shrinking:none near_miss:none cause:none crash_log:address stored_formats:address)
    string(REPLACE ":" ";" entry ${entry})
    list(GET entry 0 name)
    list(GET entry 1 sanitizer)
    add_executable(search_${name}_test ${name}_test.c)
    stackrace_harness_code(search_${name}_test ${sanitizer})
    target_include_directories(search_${name}_test PRIVATE ..)
    target_compile_definitions(search_${name}_test PRIVATE HERE="${CMAKE_CURRENT_SOURCE_DIR}")
    target_link_libraries(search_${name}_test PRIVATE sr_tools_${sanitizer} PkgConfig::cmocka)
    add_test(NAME search.${name} COMMAND search_${name}_test)
endforeach()

foreach(sanitizer address none)
    stackrace_add_program(altered ${sanitizer} program)
    target_sources(${program} PRIVATE altered_core.c)
endforeach()

foreach(name against classes exit_codes explore grouping isolation real_cases recordings regress
        reports reproduce saving wide)
    stackrace_python_test(search.${name} ${name}_test.py)
endforeach()
# The longest test starts first, so that it does not end alone.
set_property(TEST search.regress PROPERTY COST 100)
