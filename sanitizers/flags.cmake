# Compile and link flags for each value of --sanitizer.
set(traceable -fno-omit-frame-pointer -fno-optimize-sibling-calls)

set(STACKRACE_FLAGS_none "")
set(STACKRACE_FLAGS_address -fsanitize=address,undefined -fno-sanitize-recover=all ${traceable})
set(STACKRACE_FLAGS_thread -fsanitize=thread ${traceable})
set(STACKRACE_FLAGS_memory -fsanitize=memory -fsanitize-memory-track-origins ${traceable})

set(STACKRACE_SANITIZERS none address thread)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
    list(APPEND STACKRACE_SANITIZERS memory)
endif()
if(STACKRACE_FUZZ_ENGINE)
    set(STACKRACE_SANITIZERS none) # OSS-Fuzz chooses one, through CFLAGS
endif()
