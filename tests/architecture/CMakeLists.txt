stackrace_python_test(architecture includes_test.py)
stackrace_python_test(versions versions_test.py)

# The product as it would be after a release 3.99 that changed nothing: one more layout, and one
# more row of traits. These two objects take the place of the library's own.
set(next ${CMAKE_CURRENT_BINARY_DIR}/next)
set(traits_source ${PROJECT_SOURCE_DIR}/src/layout/traits.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${traits_source})
file(READ ${traits_source} traits)
string(REPLACE "rows[][2] = {" "rows[][2] = {[99][GIL] = {AS_3_15}," traits "${traits}")
file(CONFIGURE OUTPUT ${next}/traits.c CONTENT "${traits}" @ONLY)
file(READ ${PROJECT_SOURCE_DIR}/layouts/3.15.layout layout)
string(REGEX REPLACE "version 0x030f.." "version 0x036300" layout "${layout}")
file(CONFIGURE OUTPUT ${next}/3.99.layout CONTENT "${layout}" @ONLY)
stackrace_embed_text(next/builtin_layouts.inc ${layouts} ${next}/3.99.layout)
add_library(next_release OBJECT ${next}/traits.c ${PROJECT_SOURCE_DIR}/src/layout/catalog.c)
stackrace_harness_code(next_release address)
target_include_directories(next_release BEFORE PRIVATE ${STACKRACE_GENERATED}/next)

stackrace_add_program(stackrace-next address program)
target_link_libraries(stackrace-next PRIVATE next_release)

add_executable(next_release_test next_release_test.c)
stackrace_harness_code(next_release_test address)
target_link_libraries(next_release_test PRIVATE next_release sr_tools_address PkgConfig::cmocka)
add_test(NAME next_release_test COMMAND next_release_test)
