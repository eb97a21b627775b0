# The core as a user's project would have it, so that one file can be changed and built alone.
# subjects.py copies this file and the core's folder.
cmake_minimum_required(VERSION 3.21)
project(core LANGUAGES C)
enable_testing()
find_package(stackrace 0.1 REQUIRED)

file(GLOB sources *.c)
stackrace_add_unwinder(core
    SOURCES ${sources} ${ROOT}/src/unwinders/core_adapter.c
    INCLUDE_DIRECTORIES ${ROOT}/src
    DEFINITIONS _GNU_SOURCE ${TESTED}=sr_linked_adapter ${OTHER}=unused_adapter)
