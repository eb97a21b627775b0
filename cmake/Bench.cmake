# The programs that the scripts in bench/ drive.
add_executable(live_sampler bench/live_sampler.c)
stackrace_harness_code(live_sampler none)
target_link_libraries(live_sampler PRIVATE sr_tools_none)
set_target_properties(live_sampler PROPERTIES RUNTIME_OUTPUT_DIRECTORY bench)
