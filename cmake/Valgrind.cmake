# The fast recorder: a Valgrind tool, which is a static program with no libc. Without Valgrind's
# libraries it is left out, and `record` single-steps.
find_package(PkgConfig REQUIRED)
pkg_check_modules(valgrind QUIET valgrind>=3.19)
stackrace_sources(valgrind_sources cpython/record/valgrind)
if(NOT valgrind_FOUND)
    message(STATUS "No Valgrind 3.19 or later: `stackrace record` will be slow")
    return()
endif()
pkg_get_variable(valgrind_address valgrind valt_load_address)
find_library(STACKRACE_VALGRIND_GCC gcc-sup-amd64-linux HINTS ${valgrind_LIBRARY_DIRS})

add_executable(stackrace-valgrind ${valgrind_sources})
stackrace_own_code(stackrace-valgrind)
stackrace_compile_by_folder(stackrace-valgrind)
target_include_directories(stackrace-valgrind SYSTEM PRIVATE ${valgrind_INCLUDE_DIRS})
target_compile_definitions(stackrace-valgrind PRIVATE
    VGA_amd64=1 VGO_linux=1 VGP_amd64_linux=1 VGPV_amd64_linux_vanilla=1)
target_compile_options(stackrace-valgrind PRIVATE
    -O2 -fno-stack-protector -fno-builtin -fno-strict-aliasing -fno-pie -fno-sanitize=all)
target_link_options(stackrace-valgrind PRIVATE
    -static -nodefaultlibs -nostartfiles -fno-sanitize=all -Wl,-u,_start -Wl,--strip-debug
    -Wl,-Ttext-segment=${valgrind_address} -Wl,--wrap=vgPlain_di_notify_mmap)
target_link_libraries(stackrace-valgrind PRIVATE ${valgrind_LDFLAGS})
if(STACKRACE_VALGRIND_GCC)
    target_link_libraries(stackrace-valgrind PRIVATE ${STACKRACE_VALGRIND_GCC})
endif()
