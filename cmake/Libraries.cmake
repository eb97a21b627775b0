# The libraries that need libc alone, once for each sanitizer.
include(${CMAKE_CURRENT_LIST_DIR}/../sanitizers/flags.cmake)

set(STACKRACE_GENERATED ${PROJECT_BINARY_DIR}/generated)

# Writes FILES as C string literals, each followed by a comma, for an #include.
function(stackrace_embed_text output)
    set(content "")
    foreach(path IN LISTS ARGN)
        file(READ ${path} text)
        string(REPLACE "\\" "\\\\" text "${text}")
        string(REPLACE "\"" "\\\"" text "${text}")
        string(REPLACE "?" "\\?" text "${text}")
        string(REPLACE "\n" "\\n\"\n\"" text "${text}")
        string(APPEND content "(\"${text}\"),\n")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    endforeach()
    file(WRITE ${STACKRACE_GENERATED}/${output}.new "${content}")
    configure_file(${STACKRACE_GENERATED}/${output}.new ${STACKRACE_GENERATED}/${output} COPYONLY)
endfunction()

# Fuzzer inputs store a position in this list, so it is append-only.
set(layouts 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15 3.13.0 3.14.0)
list(TRANSFORM layouts REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/layouts/\\1.layout")
stackrace_embed_text(builtin_layouts.inc ${layouts})

# Sets OUTPUT to the C files in the given folders of src/.
function(stackrace_sources output)
    list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.c")
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    set(${output} ${sources} PARENT_SCOPE)
endfunction()

# The language, warnings and include paths of all our own code.
function(stackrace_own_code target)
    set_target_properties(${target} PROPERTIES C_STANDARD 17 C_EXTENSIONS ON)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_include_directories(${target} PRIVATE
        ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${STACKRACE_GENERATED})
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wconversion -Wno-sign-conversion -Wshadow -Wformat=2 -Wundef -Wvla
        -Wstrict-prototypes -Wmissing-prototypes $<$<BOOL:${STACKRACE_WERROR}>:-Werror>)
endfunction()

# Our own code with the bug switches, under one of STACKRACE_SANITIZERS.
function(stackrace_harness_code target sanitizer)
    stackrace_own_code(${target})
    target_compile_definitions(${target} PRIVATE SR_WITH_BUGS)
    target_compile_options(${target} PRIVATE ${STACKRACE_FLAGS_${sanitizer}})
    target_link_options(${target} PUBLIC ${STACKRACE_FLAGS_${sanitizer}})
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE AND STACKRACE_FLAGS_${sanitizer})
        target_link_libraries(${target} PRIVATE sr_sanitizer_defaults)
    endif()
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/../sanitizers/defaults.cmake)

find_package(Threads REQUIRED)
stackrace_sources(engine_sources base bugs layout engine/* cpython/model unwinders unwinders/core)

foreach(sanitizer IN LISTS STACKRACE_SANITIZERS)
    add_library(sr_engine_${sanitizer} STATIC ${engine_sources})
    stackrace_harness_code(sr_engine_${sanitizer} ${sanitizer})
    target_link_libraries(sr_engine_${sanitizer} PUBLIC Threads::Threads)
endforeach()
