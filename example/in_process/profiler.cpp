#include "../cpython.h" /* Python.h must come first */

#include "profiler.h"

#include <algorithm>
#include <set>

namespace {

constexpr size_t max_await_chain = 10000;

/* How many of a thread's frames, from its leaf, lie above the event loop's. */
size_t count_above_loop(std::span<const Frame> frames) {
    auto loop = std::ranges::find_if(frames, [](const Frame &frame) {
        return frame.name == "Handle._run" || frame.name == "Runner.run" ||
               frame.name == "BaseEventLoop.run_forever";
    });
    bool is_idle = loop == frames.end() || loop->name == "BaseEventLoop.run_forever";
    return is_idle ? 0 : static_cast<size_t>(loop - frames.begin());
}

void append(Stack &stack, std::span<const Frame> frames) {
    size_t room = Unwinder::max_frames - stack.frames.size();
    stack.cut |= frames.size() > room;
    frames = frames.first(std::min(frames.size(), room));
    stack.frames.insert(stack.frames.end(), frames.begin(), frames.end());
}

} // namespace

void Profiler::thread_started(uint64_t pthread, uint64_t id) {
    thread_ids_.emplace(pthread, id);
}

void Profiler::thread_ending([[maybe_unused]] uint64_t pthread) {
}

void Profiler::code_freed(uint64_t code) {
    unwinder_.forget_code(code);
}

void Profiler::task_created(uint64_t task, uint64_t thread_id, uint64_t coroutine,
                            std::string name) {
    tasks_[task] = {thread_id, coroutine, 0, std::move(name)};
}

void Profiler::task_linked(uint64_t task, uint64_t parent) {
    tasks_.at(task).parent = parent;
}

void Profiler::task_done(uint64_t task) {
    tasks_.erase(task);
}

bool Profiler::sample(std::vector<Report> &reports) {
    locked_ = true;
    chains_.clear();
    if (PY_VERSION_HEX < 0x030c0000) /* it has no code watchers */
        unwinder_.forget_all_code();
    Sample sample = unwinder_.sample();
    for (Stack &thread : sample.stacks) {
        auto known = thread_ids_.find(thread.pthread);
        if (known == thread_ids_.end() || (thread.readable && thread.frames.empty()))
            continue;
        thread.thread_id = known->second;
        add_tasks(thread, reports);
        Stack own{.readable = thread.readable};
        append(own, thread.frames);
        reports.push_back({thread.thread_id, std::nullopt, std::move(own)});
    }
    locked_ = false;
    return sample.complete;
}

/* A task that waits for others shows in their stacks, and gets none of its own. */
void Profiler::add_tasks(const Stack &thread, std::vector<Report> &reports) {
    std::set<uint64_t> parents;
    for (const auto &[address, task] : tasks_)
        parents.insert(task.parent);
    for (const auto &[address, task] : tasks_) {
        if (task.thread_id != thread.thread_id || parents.contains(address))
            continue;
        Stack stack;
        stack.readable = thread.readable && stitch(task, thread.frames, stack);
        reports.push_back({address, task.name, std::move(stack)});
    }
}

bool Profiler::stitch(const Task &leaf, Frames thread, Stack &stack) {
    size_t above_loop = count_above_loop(thread);
    bool any_running = false;
    for (const Task *task = &leaf; task != nullptr && !stack.cut;) {
        const auto &[chain, running] = find_await_chain(task->coroutine);
        if (!chain.readable || (running && above_loop == 0))
            return false;
        append(stack, running ? thread.first(above_loop) : Frames(chain.frames));
        any_running |= running;
        auto parent = tasks_.find(task->parent);
        task = parent != tasks_.end() ? &parent->second : nullptr;
    }
    append(stack, thread.subspan(any_running ? above_loop : 0));
    return true;
}

/* Many tasks may have one parent, which is read once. */
const Profiler::Chain &Profiler::find_await_chain(uint64_t coroutine) {
    auto [entry, is_new] = chains_.try_emplace(coroutine);
    auto &[chain, running] = entry->second;
    if (is_new)
        chain.readable = read_await_chain(coroutine, chain, running);
    return entry->second;
}

/* A suspended coroutine has what it awaits on its value stack. The chain ends at a future. */
bool Profiler::read_await_chain(uint64_t address, Stack &chain, bool &running) {
    for (size_t links = 0; links < max_await_chain; links++) {
        PyObject head;
        if (!unwinder_.copy(address, head))
            return false;
        uint64_t type = address_of(head.ob_type);
        if (type == types_.asend && unwinder_.copy(address + sizeof head, address))
            continue; /* it drives an async generator */
        if (type != types_.coroutine && type != types_.async_generator) {
            std::ranges::reverse(chain.frames);
            return links > 0;
        }
        int8_t state = 0;
        uint64_t place = address + offsetof(PyGenObject, gi_iframe);
        _PyInterpreterFrame frame;
        if (!unwinder_.copy(address + offsetof(PyGenObject, gi_frame_state), state))
            return false;
        running = state == FRAME_EXECUTING;
        if (state >= FRAME_EXECUTING)
            return running && links == 0;
        if (!unwinder_.copy(place, frame) || frame.previous != nullptr ||
            !unwinder_.read_frames(place, chain) || chain.frames.empty())
            return false;
        if (state == FRAME_CREATED)
            return links == 0;
        if (!unwinder_.copy(awaited_slot_of(frame, place), address))
            return false;
        address &= ~uint64_t{3};
    }
    return false;
}
