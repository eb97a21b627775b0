# A profiler that lives in its target, around the unwinder in the folder above. Copy both folders.
# docs/adding-an-unwinder.md walks through it.
cmake_minimum_required(VERSION 3.21)
project(in_process LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
enable_testing()

find_package(stackrace 0.1 REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

stackrace_add_unwinder(in-process
    SOURCES adapter.cpp profiler.cpp ../unwinder.cpp
    LIBRARIES Python3::Module
    ACCEPT ../accepted.txt)
