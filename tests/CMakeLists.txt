# Each unit/NAME_test.c is one cmocka program, run under ASan and UBSan.
find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
# cmocka 2 deprecates assertions whose successors cmocka 1 lacks. The spelling is its own.
target_compile_definitions(PkgConfig::cmocka INTERFACE CMOCKA_DISABLE_DEPRECTATION_WARNINGS)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS unit_tests)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    stackrace_harness_code(${name} address)
    target_compile_definitions(${name} PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(${name} PRIVATE sr_engine_address PkgConfig::cmocka)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

include(support/python.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
    get_filename_component(directory ${suite} DIRECTORY)
    add_subdirectory(${directory})
endforeach()
