# A project of its own: copy this folder anywhere. docs/adding-an-unwinder.md walks through it.
cmake_minimum_required(VERSION 3.21)
project(example LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
enable_testing()

set(STACKRACE_GIT "" CACHE STRING "A git URL to fetch stackrace from, if it is not installed")
set(STACKRACE_GIT_TAG main CACHE STRING "The branch, tag or commit to fetch")
if(STACKRACE_GIT)
    include(FetchContent)
    FetchContent_Declare(stackrace GIT_REPOSITORY "${STACKRACE_GIT}" GIT_TAG ${STACKRACE_GIT_TAG})
    FetchContent_MakeAvailable(stackrace)
else()
    find_package(stackrace 0.1 REQUIRED)
endif()

# Only its headers are used. -DPython3_EXECUTABLE=PATH picks another.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

stackrace_add_unwinder(example
    SOURCES adapter.cpp unwinder.cpp
    LIBRARIES Python3::Module
    ACCEPT accepted.txt)
