# What another project links or calls, from a checkout as from an installed package.

add_library(stackrace_adapter INTERFACE)
target_include_directories(stackrace_adapter INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

# The core as a profiler ships it: no bug switches, no sanitizer and nothing of the harness.
stackrace_sources(shipped_sources unwinders/core layout)
add_library(stackrace_unwind STATIC ${shipped_sources} src/base/error.c
    src/base/format_line.c src/base/slice.c)
stackrace_own_code(stackrace_unwind)
stackrace_compile_by_folder(stackrace_unwind)
set_target_properties(stackrace_unwind PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(stackrace_unwind PUBLIC stackrace_adapter PRIVATE Threads::Threads)

foreach(name adapter unwind)
    add_library(stackrace::${name} ALIAS stackrace_${name})
    set_target_properties(stackrace_${name} PROPERTIES EXPORT_NAME stackrace::${name})
endforeach()

set_property(GLOBAL PROPERTY STACKRACE_COMPILER_ID ${CMAKE_C_COMPILER_ID})
include(${CMAKE_CURRENT_LIST_DIR}/Unwinder.cmake)

# A project that fetches this one builds only the parts that it uses, and installs none of it.
if(NOT PROJECT_IS_TOP_LEVEL)
    set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
