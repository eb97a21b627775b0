pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)

add_executable(misplace misplace.c)
stackrace_own_code(misplace)
target_link_libraries(misplace PRIVATE PkgConfig::seccomp)

function(sanitizer_test name code text)
    add_test(NAME sanitizers.${name}
        COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/expect.sh ${code} ${text} ${ARGN})
    set_tests_properties(sanitizers.${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

set(sanitizers ${STACKRACE_SANITIZERS})
list(REMOVE_ITEM sanitizers none)
foreach(sanitizer IN LISTS sanitizers)
    add_executable(faulty_${sanitizer} faulty.c)
    stackrace_harness_code(faulty_${sanitizer} ${sanitizer})
    target_link_libraries(faulty_${sanitizer} PRIVATE Threads::Threads)
    set(faulty $<TARGET_FILE:faulty_${sanitizer}>)
    sanitizer_test(${sanitizer}.abort 1 "Sanitizer: ABRT" ${faulty} abort)
    sanitizer_test(${sanitizer}.limited 3 "ulimit -v unlimited"
        sh -c "ulimit -v 4000000 && exec \"$0\"" ${faulty})
    foreach(personality allow deny)
        sanitizer_test(${sanitizer}.misplaced.${personality} 0 "finished two words"
            $<TARGET_FILE:misplace> ${personality} ${faulty} "two words")
    endforeach()
endforeach()

sanitizer_test(overflow 1 heap-buffer-overflow $<TARGET_FILE:faulty_address> overflow)
sanitizer_test(arithmetic 1 "signed integer overflow" $<TARGET_FILE:faulty_address> arithmetic)
sanitizer_test(leak 1 "detected memory leaks" $<TARGET_FILE:faulty_address> leak)
sanitizer_test(race 1 "data race" $<TARGET_FILE:faulty_thread> race)
if(TARGET faulty_memory)
    sanitizer_test(uninitialised 1 use-of-uninitialized-value
        $<TARGET_FILE:faulty_memory> uninitialised)
endif()

# The placements that 32 bits of entropy give, at their edges.
add_executable(placement_test placement_test.c)
stackrace_harness_code(placement_test address)
target_include_directories(placement_test PRIVATE ${PROJECT_SOURCE_DIR}/sanitizers)
target_link_libraries(placement_test PRIVATE PkgConfig::cmocka)
add_test(NAME sanitizers.placement COMMAND placement_test)
