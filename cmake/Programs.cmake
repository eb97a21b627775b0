# The command line, once for each sanitizer. sr_tools_SANITIZER holds what needs more than libc,
# and sr_cli_SANITIZER adds the commands.
find_package(PkgConfig REQUIRED)
set(STACKRACE_PACKAGES libelf libdw jansson libzstd libseccomp libxxhash)
pkg_check_modules(stackrace_packages REQUIRED IMPORTED_TARGET GLOBAL ${STACKRACE_PACKAGES})
find_library(STACKRACE_ZYDIS Zydis REQUIRED)

stackrace_embed_text(layout_probe.inc ${PROJECT_SOURCE_DIR}/layouts/probe.c)

stackrace_sources(cli_sources cli)
stackrace_sources(embedded_sources search/scenario/embedded)
set(tool_sources ${STACKRACE_SOURCES})
list(REMOVE_ITEM tool_sources ${engine_sources} ${cli_sources} ${embedded_sources}
    ${valgrind_sources})
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")

file(GLOB builtin_profilers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/unwinders/profilers/builtin/*.profiler)
stackrace_embed_text(builtin_profilers.inc ${builtin_profilers})
stackrace_embed_text(tachyon_driver.inc ${PROJECT_SOURCE_DIR}/src/unwinders/profilers/builtin/tachyon_driver.py)
stackrace_embed_text(warm_driver.inc ${PROJECT_SOURCE_DIR}/src/cpython/record/capture/warm_driver.py)
stackrace_embed_text(program_template.inc ${PROJECT_SOURCE_DIR}/src/cpython/program/template.txt)
stackrace_embed_text(greenlet_table.inc ${PROJECT_SOURCE_DIR}/scripts/greenlet_table.py)

set(command_list "")
foreach(source IN LISTS cli_sources)
    if(source MATCHES "/([a-z]+)_command\\.c$")
        string(APPEND command_list "SR_COMMAND(${CMAKE_MATCH_1})\n")
    endif()
endforeach()
file(CONFIGURE OUTPUT ${STACKRACE_GENERATED}/commands.inc CONTENT "${command_list}")

# Builds the command line as NAME for "address", and otherwise as NAME-SANITIZER. The programs find
# one another by those names. Sets TARGET_VARIABLE to the name.
function(stackrace_add_program name sanitizer target_variable)
    get_filename_component(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR} DIRECTORY)
    if(NOT sanitizer STREQUAL address)
        string(APPEND name -${sanitizer})
    endif()
    add_executable(${name} ${root}/src/cli/main.c)
    stackrace_harness_code(${name} ${sanitizer})
    target_link_libraries(${name} PRIVATE sr_cli_${sanitizer})
    # Read by src/base/paths.c.
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/stackrace-data.path "${root}")
    set(${target_variable} ${name} PARENT_SCOPE)
endfunction()

foreach(sanitizer IN LISTS STACKRACE_SANITIZERS)
    add_library(sr_tools_${sanitizer} STATIC ${tool_sources})
    target_link_libraries(sr_tools_${sanitizer} PUBLIC
        sr_engine_${sanitizer} PkgConfig::stackrace_packages m
        $<BUILD_INTERFACE:${STACKRACE_ZYDIS}> $<INSTALL_INTERFACE:Zydis>)
    add_library(sr_cli_${sanitizer} STATIC ${cli_sources})
    target_link_libraries(sr_cli_${sanitizer} PUBLIC sr_tools_${sanitizer})
    foreach(library sr_tools_${sanitizer} sr_cli_${sanitizer})
        stackrace_harness_code(${library} ${sanitizer})
        target_compile_definitions(${library} PRIVATE
            SR_SANITIZER="${sanitizer}" SR_VERSION="${PROJECT_VERSION}")
    endforeach()
    stackrace_add_program(stackrace ${sanitizer} program)
    if(TARGET stackrace-valgrind)
        add_dependencies(${program} stackrace-valgrind)
    endif()
    # For a user's program, which has none of our sources.
    add_library(sr_main_${sanitizer} STATIC
        ${PROJECT_SOURCE_DIR}/src/cli/main.c $<TARGET_OBJECTS:sr_sanitizer_defaults>)
    stackrace_own_code(sr_main_${sanitizer})
endforeach()
