# Compiles this folder's options and suppressions into sr_sanitizer_defaults, the objects that
# stackrace_harness_code adds to every sanitized program. NAME.options becomes SR_NAME_OPTIONS, and
# NAME.supp becomes SR_NAME_SUPP.
function(stackrace_write_sanitizer_defaults folder header)
    file(GLOB names RELATIVE ${folder} ${folder}/*.options ${folder}/*.supp)
    set(content "")
    foreach(name IN LISTS names)
        file(READ ${folder}/${name} text)
        string(REGEX REPLACE " *#[^\n]*" "" text "${text}")
        string(REGEX REPLACE "[\r\n]+" "\\\\n" text "${text}")
        string(MAKE_C_IDENTIFIER SR_${name} macro)
        string(TOUPPER ${macro} macro)
        string(APPEND content "#define ${macro} \"${text}\"\n")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
    endforeach()
    file(CONFIGURE OUTPUT ${header} CONTENT "${content}" @ONLY)
endfunction()

stackrace_write_sanitizer_defaults(${CMAKE_CURRENT_LIST_DIR}
    ${STACKRACE_GENERATED}/sanitizer_defaults.h)

add_library(sr_sanitizer_defaults OBJECT
    ${CMAKE_CURRENT_LIST_DIR}/defaults.c ${CMAKE_CURRENT_LIST_DIR}/startup.c)
stackrace_own_code(sr_sanitizer_defaults)
target_compile_options(sr_sanitizer_defaults PRIVATE -fno-sanitize=all -fno-builtin)
