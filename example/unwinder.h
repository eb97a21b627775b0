/* A small unwinder, written the obvious way against one CPython's own headers. It knows nothing
 * of stackrace: like any sampling profiler, it has one function that copies the target's memory. */
#ifndef EXAMPLE_UNWINDER_H
#define EXAMPLE_UNWINDER_H

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

struct Frame {
    std::string name, file;
    int line;
};

struct Stack {
    uint64_t thread_id = 0, pthread = 0;
    std::vector<Frame> frames; /* leaf first */
    bool readable = false;
    bool cut = false; /* it goes on past the unwinder's depth */
};

struct Sample {
    std::vector<Stack> stacks;
    bool complete = false; /* no thread is missing */
};

class Unwinder {
  public:
    static constexpr unsigned max_frames = 128;
    static constexpr unsigned max_string = 1024; /* characters */
    static constexpr unsigned max_list = 512;    /* interpreters, or threads in one */

    using Reader = bool (*)(uint64_t address, void *buffer, size_t length);

    /* `runtime` is the address of _PyRuntime in the target. */
    Unwinder(Reader reader, uint64_t runtime, size_t depth = max_frames)
        : reader_(reader), runtime_(runtime), depth_(depth) {
    }

    Sample sample();
    /* Adds this frame and its callers. */
    bool read_frames(uint64_t frame, Stack &stack);

    void forget_code(uint64_t address) {
        codes_.erase(address);
    }

    void forget_all_code() {
        codes_.clear();
    }

    template <typename T> bool copy(uint64_t address, T &value) const {
        return reader_(address, &value, sizeof(T)); // NOLINT(bugprone-sizeof-expression)
    }

  private:
    struct Code {
        std::string name, file, line_table;
        int first_line, first_traceable;
    };

    bool read_threads(uint64_t interpreter, std::vector<Stack> &stacks);
    const Code *find_code(uint64_t address);
    std::optional<std::string> read_string(uint64_t address) const;
    std::optional<std::string> read_bytes(uint64_t address) const;

    Reader reader_;
    uint64_t runtime_;
    size_t depth_;
    std::unordered_map<uint64_t, Code> codes_; /* by address */
};

#endif
