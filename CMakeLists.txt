cmake_minimum_required(VERSION 3.21)
project(stackrace VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
add_compile_options("$<$<CONFIG:>:-O2;-g>") # inside a project that names no build type
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(STACKRACE_WERROR "Treat warnings as errors, as CI does" OFF)
option(STACKRACE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(STACKRACE_FUZZ_ENGINE "" CACHE STRING "Build only the fuzz targets, and link this engine")

include(cmake/Libraries.cmake)

if(STACKRACE_FUZZ_ENGINE)
    enable_language(CXX) # the engines are written in it
    include(cmake/Fuzz.cmake)
    include(cmake/Library.cmake)
    return()
endif()

# In order of dependency.
foreach(part Valgrind Programs Fuzz Scenarios Library Bench Install)
    include(cmake/${part}.cmake)
endforeach()

if(STACKRACE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
