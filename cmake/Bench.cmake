# The programs that the scripts in bench/ drive.
foreach(name live_sampler core_alone random_samples profiler_runs)
    add_executable(${name} bench/${name}.c)
    stackrace_harness_code(${name} none)
    target_link_libraries(${name} PRIVATE sr_tools_none)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bench)
endforeach()
