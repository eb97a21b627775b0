# `cmake --install` and `cpack`. The folders are fixed, and the package can be moved, because the
# programs find their helpers and data from where they lie (src/base/paths.h).
if(NOT PROJECT_IS_TOP_LEVEL)
    return()
endif()
include(CMakePackageConfigHelpers)

set(helpers libexec/stackrace)
set(data share/stackrace)
set(package ${PROJECT_BINARY_DIR}/package)

get_property(exported GLOBAL PROPERTY STACKRACE_EXPORTED)
list(APPEND exported stackrace_adapter sr_sanitizer_defaults)
foreach(sanitizer IN LISTS STACKRACE_SANITIZERS)
    list(APPEND exported
        sr_engine_${sanitizer} sr_tools_${sanitizer} sr_cli_${sanitizer} sr_main_${sanitizer})
    set(suffix -${sanitizer})
    if(sanitizer STREQUAL address)
        set(suffix "")
        install(TARGETS stackrace DESTINATION bin)
    else()
        install(TARGETS stackrace${suffix} DESTINATION ${helpers})
    endif()
    if(STACKRACE_CAN_FUZZ)
        install(DIRECTORY ${PROJECT_BINARY_DIR}/fuzz${suffix} DESTINATION ${helpers}
            USE_SOURCE_PERMISSIONS)
    endif()
endforeach()
if(TARGET stackrace-valgrind)
    install(TARGETS stackrace-valgrind DESTINATION ${helpers})
endif()
if(STACKRACE_EMBEDDED_PROGRAMS)
    install(TARGETS ${STACKRACE_EMBEDDED_PROGRAMS} DESTINATION ${helpers})
endif()

install(TARGETS stackrace_unwind EXPORT stackrace DESTINATION lib)
install(TARGETS ${exported} EXPORT stackrace DESTINATION lib/stackrace)
install(DIRECTORY include/stackrace DESTINATION include)

# The CMake functions find these from their own folder, as they do in a checkout.
install(DIRECTORY corpus docs example layouts DESTINATION ${data})
install(DIRECTORY fuzz/oss-fuzz DESTINATION ${data}/fuzz USE_SOURCE_PERMISSIONS)
install(DIRECTORY scenarios/workloads DESTINATION ${data}/scenarios)
install(FILES cmake/Fuzzers.cmake cmake/Unwinder.cmake DESTINATION ${data}/cmake)
install(FILES sanitizers/flags.cmake DESTINATION ${data}/sanitizers)
install(FILES README.md DESTINATION ${data})

list(JOIN STACKRACE_PACKAGES " " package_names)
list(JOIN STACKRACE_FLAGS_address " " address_flags)
foreach(name stackraceConfig.cmake stackrace.pc stackrace-harness.pc)
    configure_file(cmake/${name}.in ${package}/${name} @ONLY)
endforeach()
write_basic_package_version_file(${package}/stackraceConfigVersion.cmake
    COMPATIBILITY SameMinorVersion)
install(EXPORT stackrace FILE stackraceTargets.cmake DESTINATION lib/cmake/stackrace)
install(FILES ${package}/stackraceConfig.cmake ${package}/stackraceConfigVersion.cmake
    DESTINATION lib/cmake/stackrace)
install(FILES ${package}/stackrace.pc ${package}/stackrace-harness.pc DESTINATION lib/pkgconfig)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME stackrace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
