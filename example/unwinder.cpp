#include "cpython.h" /* Python.h must come first */

#include "unwinder.h"

#include <unordered_set>

namespace {

constexpr Py_ssize_t max_line_table = 1 << 20;

/* Objects/locations.md in CPython describes the format. */
class LineTable {
  public:
    explicit LineTable(const std::string &bytes) : bytes_(bytes) {
    }

    int line_at(int64_t instruction, int first_line) {
        auto line = static_cast<unsigned>(first_line);
        for (int64_t end = 0; next_ < bytes_.size();) {
            unsigned head = byte();
            unsigned form = head >> 3 & 15;
            if (form == PY_CODE_LOCATION_INFO_NO_COLUMNS || form == PY_CODE_LOCATION_INFO_LONG)
                line += signed_varint();
            else if (form >= PY_CODE_LOCATION_INFO_ONE_LINE0 && form != PY_CODE_LOCATION_INFO_NONE)
                line += form - PY_CODE_LOCATION_INFO_ONE_LINE0;
            end += (head & 7) + 1;
            if (instruction < end)
                return form == PY_CODE_LOCATION_INFO_NONE ? 0 : static_cast<int>(line);
            while (next_ < bytes_.size() && !(bytes_[next_] & 0x80))
                next_++;
        }
        return 0;
    }

  private:
    unsigned byte() {
        return next_ < bytes_.size() ? static_cast<uint8_t>(bytes_[next_++]) : 0;
    }

    unsigned signed_varint() {
        unsigned value = 0;
        for (unsigned shift = 0, part = 0x40; (part & 0x40) && shift < 32; shift += 6) {
            part = byte();
            value |= (part & 0x3f) << shift;
        }
        return value & 1 ? 0 - (value >> 1) : value >> 1;
    }

    const std::string &bytes_;
    size_t next_ = 0;
};

void append_utf8(std::string &text, uint32_t character) {
    if (character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
        character = 0xfffd; /* a torn read, or a byte of a path that is not UTF-8 */
    int extra = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    text += static_cast<char>((extra == 0 ? 0 : 0xff80 >> extra) | character >> 6 * extra);
    while (extra-- > 0)
        text += static_cast<char>(0x80 | (character >> 6 * extra & 0x3f));
}

bool is_new(const PyThreadState &thread) {
#if PY_VERSION_HEX < 0x030c0000
    if (thread.cframe == nullptr) /* it already has its creator's ids */
        return true;
#endif
    return thread.native_thread_id == 0;
}

} // namespace

Sample Unwinder::sample() {
    Sample sample;
    std::unordered_set<uint64_t> seen;
    uint64_t interpreter = 0;
    if (!copy(runtime_ + offsetof(_PyRuntimeState, interpreters.head), interpreter))
        return sample;
    size_t stacks_before_last = 0;
    while (interpreter != 0) {
        stacks_before_last = sample.stacks.size();
        if (!seen.insert(interpreter).second || seen.size() > max_list ||
            !read_threads(interpreter, sample.stacks) ||
            !copy(interpreter + offsetof(PyInterpreterState, next), interpreter))
            return sample;
    }
    /* The last is the main interpreter, unless a new one with no threads hides it for a moment. */
    sample.complete = sample.stacks.size() > stacks_before_last;
    return sample;
}

bool Unwinder::read_threads(uint64_t interpreter, std::vector<Stack> &stacks) {
    std::unordered_set<uint64_t> seen;
    uint64_t address = 0;
    if (!copy(interpreter + offsetof(PyInterpreterState, threads.head), address))
        return false;
    for (PyThreadState thread; address != 0; address = address_of(thread.next)) {
        if (!seen.insert(address).second || seen.size() > max_list || !copy(address, thread))
            return false;
        if (is_new(thread))
            return false; /* a new thread, which hides the others for a moment */
        Stack &stack = stacks.emplace_back();
        stack.thread_id = thread.native_thread_id;
        stack.pthread = thread.thread_id;
#if PY_VERSION_HEX >= 0x030d0000
        stack.readable = read_frames(address_of(thread.current_frame), stack);
#else
        _PyCFrame cframe;
        stack.readable = copy(address_of(thread.cframe), cframe) &&
                         read_frames(address_of(cframe.current_frame), stack);
#endif
    }
    return true;
}

bool Unwinder::read_frames(uint64_t address, Stack &stack) {
    std::unordered_set<uint64_t> seen;
    for (_PyInterpreterFrame frame; address != 0; address = address_of(frame.previous)) {
        if (!seen.insert(address).second || !copy(address, frame))
            return false;
        if (frame.owner > FRAME_OWNED_BY_FRAME_OBJECT)
            continue; /* it marks an entry from C */
        const Code *code = find_code(code_of(frame));
        if (code == nullptr)
            return false;
        int64_t instruction = instruction_of(frame);
        if (frame.owner != FRAME_OWNED_BY_GENERATOR && instruction < code->first_traceable)
            continue; /* it has not started, or is a shim */
        stack.cut = stack.frames.size() == depth_;
        if (stack.cut)
            break;
        int line = LineTable(code->line_table).line_at(instruction, code->first_line);
        stack.frames.push_back({code->name, code->file, line});
    }
    return true;
}

const Unwinder::Code *Unwinder::find_code(uint64_t address) {
    if (auto cached = codes_.find(address); cached != codes_.end())
        return &cached->second;
    PyCodeObject object;
    if (!copy(address, object))
        return nullptr;
    auto name = read_string(address_of(object.co_qualname));
    auto file = read_string(address_of(object.co_filename));
    auto line_table = read_bytes(address_of(object.co_linetable));
    if (!name || !file || !line_table)
        return nullptr;
    Code code{*name, *file, *line_table, object.co_firstlineno, object._co_firsttraceable};
    return &codes_.emplace(address, std::move(code)).first->second;
}

std::optional<std::string> Unwinder::read_string(uint64_t address) const {
    PyASCIIObject head;
    if (!copy(address, head) || head.length < 0 || head.length > max_string)
        return std::nullopt;
    uint64_t data = address + (head.state.ascii ? sizeof head : sizeof(PyCompactUnicodeObject));
    if (!head.state.compact && !copy(address + offsetof(PyUnicodeObject, data), data))
        return std::nullopt;
    size_t width = head.state.kind;
    std::vector<char> units(static_cast<size_t>(head.length) * width);
    if (width > sizeof(uint32_t) || !reader_(data, units.data(), units.size()))
        return std::nullopt;
    std::string text;
    for (size_t i = 0; i < units.size(); i += width) {
        uint32_t character = 0;
        memcpy(&character, &units[i], width);
        append_utf8(text, character);
    }
    return text;
}

std::optional<std::string> Unwinder::read_bytes(uint64_t address) const {
    PyVarObject head;
    if (!copy(address, head) || head.ob_size < 0 || head.ob_size > max_line_table)
        return std::nullopt;
    std::string bytes(static_cast<size_t>(head.ob_size), '\0');
    if (!reader_(address + offsetof(PyBytesObject, ob_sval), bytes.data(), bytes.size()))
        return std::nullopt;
    return bytes;
}
