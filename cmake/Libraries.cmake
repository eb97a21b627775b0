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

# Every layout is built in. Fuzzer inputs store a position among these nine, so never change them.
set(layouts 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15 3.13.0 3.14.0)
list(TRANSFORM layouts REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/layouts/\\1.layout")
file(GLOB all_layouts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/layouts/*.layout)
list(APPEND layouts ${all_layouts})
list(REMOVE_DUPLICATES layouts)
stackrace_embed_text(builtin_layouts.inc ${layouts})

# Puts each of the given files in its folder's group, for stackrace_compile_by_folder. The commands
# stay apart, since they all use the same few private names.
function(stackrace_group_by_folder)
    list(FILTER ARGN EXCLUDE REGEX "_command\\.c$")
    foreach(source IN LISTS ARGN)
        get_filename_component(folder ${source} DIRECTORY)
        file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${folder})
        string(MAKE_C_IDENTIFIER ${folder} group)
        set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
    endforeach()
endfunction()

# Compiles each folder of src/ as one unit, so headers are parsed and described once for a folder.
function(stackrace_compile_by_folder target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    target_compile_options(${target} PRIVATE -Wno-shadow) # it would count other files' names
endfunction()

file(GLOB_RECURSE STACKRACE_SOURCES CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
stackrace_group_by_folder(${STACKRACE_SOURCES})

# Sets OUTPUT to the C files in the given folders of src/, which may be patterns.
function(stackrace_sources output)
    set(all "")
    foreach(folder IN LISTS ARGN)
        file(GLOB sources ${PROJECT_SOURCE_DIR}/src/${folder}/*.c)
        if(NOT sources)
            message(FATAL_ERROR "src/${folder} has moved: say where, in the file named below")
        endif()
        list(APPEND all ${sources})
    endforeach()
    set(${output} ${all} PARENT_SCOPE)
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

# Our own code with the bug switches, under one of STACKRACE_SANITIZERS. The build that developers
# run goes file by file: it is quick after an edit, and shows that each file compiles alone.
function(stackrace_harness_code target sanitizer)
    stackrace_own_code(${target})
    if(NOT sanitizer STREQUAL address)
        stackrace_compile_by_folder(${target})
    endif()
    if(sanitizer MATCHES "thread|memory")
        target_compile_options(${target} PRIVATE -g1) # lines for reports; nobody debugs these
    endif()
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
# All that a fuzzer links. Every other folder of src/ goes into the tools: see Programs.cmake.
stackrace_sources(engine_sources base bugs layout engine/* cpython/model unwinders unwinders/core
    run/identity run/subject search/instants search/mutate search/libfuzzer)

foreach(sanitizer IN LISTS STACKRACE_SANITIZERS)
    add_library(sr_engine_${sanitizer} STATIC ${engine_sources})
    stackrace_harness_code(sr_engine_${sanitizer} ${sanitizer})
    target_link_libraries(sr_engine_${sanitizer} PUBLIC Threads::Threads)
endforeach()
