# stackrace_add_unwinder: the one call that a user's project makes. It runs in that project's scope,
# from a checkout or from an installed package, so it relies on targets and not on our variables.
# Its helpers see its `name` and `arg_` variables. docs/adding-an-unwinder.md lists the keywords.
include_guard(GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/Fuzzers.cmake)

set(STACKRACE_AGAINST "" CACHE PATH "A build of this project before the change, for the gate")

function(stackrace_check_setup)
    if(NOT CMAKE_C_COMPILER_LOADED)
        message(FATAL_ERROR "stackrace needs C: add it to your project(... LANGUAGES ...)")
    endif()
    get_property(lacking GLOBAL PROPERTY STACKRACE_LACKING)
    if(lacking)
        message(FATAL_ERROR "stackrace needs the development packages of: ${lacking}")
    endif()
    # The harness is instrumented, and one compiler's sanitizer runtime cannot serve another's.
    get_property(own GLOBAL PROPERTY STACKRACE_COMPILER_ID)
    foreach(language C CXX)
        set(theirs ${CMAKE_${language}_COMPILER_ID})
        if(theirs AND NOT theirs STREQUAL own)
            message(FATAL_ERROR "stackrace is built with ${own}, but your ${language} compiler is "
                "${theirs}. Configure a new build directory with CC=clang CXX=clang++, and use a "
                "stackrace that clang built.")
        endif()
    endforeach()
endfunction()

# How the user's sources are built. As an interface, its options come after ours and so win.
function(stackrace_add_unwinder_settings settings)
    add_library(${settings} INTERFACE)
    target_include_directories(${settings} INTERFACE ${arg_INCLUDE_DIRECTORIES})
    target_compile_definitions(${settings} INTERFACE ${arg_DEFINITIONS})
    target_compile_options(${settings} INTERFACE -g $<$<CONFIG:>:-O1> ${arg_OPTIONS})
    target_link_libraries(${settings} INTERFACE stackrace::adapter ${arg_LIBRARIES})
    # Without an adapter the link must fail, or the programs would quietly test the core instead.
    target_link_options(${settings} INTERFACE
        "LINKER:--undefined=sr_linked_adapter,--defsym=sr_required_adapter=sr_linked_adapter")
endfunction()

# The sources are compiled once for each use, because each use adds flags of its own.
function(stackrace_add_unwinder_objects objects)
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
    target_link_libraries(${objects} PRIVATE ${name}-settings)
endfunction()

function(stackrace_add_unwinder_program program sanitizer)
    get_filename_component(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR} DIRECTORY)
    include(${root}/sanitizers/flags.cmake)
    if(NOT TARGET sr_main_${sanitizer})
        message(FATAL_ERROR "This stackrace has no build for the sanitizer '${sanitizer}'. "
            "The names are address, none, thread and, with clang, memory.")
    endif()
    stackrace_add_unwinder_objects(${program}-objects)
    target_compile_options(${program}-objects PRIVATE ${STACKRACE_FLAGS_${sanitizer}})
    add_executable(${program})
    target_link_libraries(${program} PRIVATE
        ${program}-objects sr_main_${sanitizer} sr_cli_${sanitizer})
    if(STACKRACE_FLAGS_${sanitizer})
        target_link_libraries(${program} PRIVATE sr_sanitizer_defaults)
    endif()
    # The programs find one another, and our data, from where they lie.
    set_target_properties(${program} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>)
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/stackrace-data.path "${root}")
endfunction()

# Fixed seeds and counted runs, so that the gate gives the same answer every time.
function(stackrace_add_unwinder_gate name)
    set(options --out ${CMAKE_CURRENT_BINARY_DIR}/${name}-findings)
    if(arg_ACCEPT)
        get_filename_component(accepted ${arg_ACCEPT} ABSOLUTE)
        list(APPEND options --accept ${accepted})
    endif()
    set(searching ${options})
    if(STACKRACE_AGAINST AND NOT arg_AGAINST) # the old build's top folder
        file(RELATIVE_PATH program ${CMAKE_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/${name})
        set(arg_AGAINST ${STACKRACE_AGAINST}/${program})
    endif()
    if(arg_AGAINST)
        list(APPEND searching --against ${arg_AGAINST})
    endif()
    if(NOT arg_FUZZ_RUNS)
        set(arg_FUZZ_RUNS 20000) # some seconds, and enough for the shallow bugs of each target
    endif()

    get_filename_component(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR} DIRECTORY)
    add_test(NAME ${name}.regress COMMAND ${name} regress ${root}/corpus/regressions ${searching})
    # Real threads never run the same race twice, so the old build cannot be asked about one.
    if(arg_ACCEPT OR NOT arg_AGAINST)
        add_test(NAME ${name}.scenarios COMMAND ${name} scenario ${options})
    endif()
    if(arg_CASES)
        get_filename_component(cases ${arg_CASES} ABSOLUTE)
        add_test(NAME ${name}.cases COMMAND ${name} regress ${cases} ${searching})
    endif()
    if(STACKRACE_CAN_FUZZ)
        # A fixed bug can make the old build's search take minutes. regress lists what was fixed.
        if(arg_AGAINST)
            list(APPEND searching --no-fixed)
        endif()
        add_test(NAME ${name}.fuzz
            COMMAND ${name} fuzz --runs ${arg_FUZZ_RUNS} --seed 1 ${searching})
    endif()
endfunction()

function(stackrace_add_unwinder name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "CASES;ACCEPT;AGAINST;FUZZ_RUNS"
        "SOURCES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS;LIBRARIES;SANITIZERS")
    if(arg_UNPARSED_ARGUMENTS OR NOT (arg_SOURCES OR arg_LIBRARIES))
        message(FATAL_ERROR "Usage: stackrace_add_unwinder(${name} SOURCES FILE... [KEYWORD ...])")
    endif()
    if(NOT arg_SOURCES) # a library has it all, and CMake needs a file to compile
        set(arg_SOURCES ${CMAKE_CURRENT_BINARY_DIR}/${name}-empty.c)
        file(CONFIGURE OUTPUT ${arg_SOURCES} CONTENT "#include <stackrace/adapter.h>\n")
    endif()
    stackrace_add_unwinder_settings(${name}-settings)
    if(STACKRACE_FUZZ_ENGINE)
        stackrace_add_unwinder_objects(${name}-fuzz-objects)
        stackrace_add_fuzzers(${name}-fuzz none ${name}-fuzz-objects)
        return()
    endif()

    stackrace_check_setup()
    set(sanitizers address ${arg_SANITIZERS})
    list(REMOVE_DUPLICATES sanitizers)
    foreach(sanitizer IN LISTS sanitizers)
        set(program ${name})
        if(NOT sanitizer STREQUAL address)
            string(APPEND program -${sanitizer})
        endif()
        stackrace_add_unwinder_program(${program} ${sanitizer})
        stackrace_add_unwinder_objects(${program}-fuzz-objects)
        stackrace_add_fuzzers(${program}-fuzz ${sanitizer} ${program}-fuzz-objects)
    endforeach()
    stackrace_add_unwinder_gate(${name})
endfunction()
