/* A profiler that is told of threads, code and tasks by hooks in its target. It reports each
 * asyncio task stitched to the tasks that wait for it, and to its thread's event loop. */
#ifndef EXAMPLE_PROFILER_H
#define EXAMPLE_PROFILER_H

#include <map>
#include <span>

#include "../unwinder.h"

struct Report {
    uint64_t id;                          /* a thread's, or a task's address */
    std::optional<std::string> task_name; /* none for a thread */
    Stack stack;
};

class Profiler {
  public:
    /* The addresses of these type objects in the target. */
    struct Types {
        uint64_t coroutine, async_generator, asend;
    };

    Profiler(Unwinder::Reader reader, uint64_t runtime, Types types)
        : unwinder_(reader, runtime, SIZE_MAX), types_(types) {
    }

    /* Returns whether no thread is missing. */
    bool sample(std::vector<Report> &reports);

    /* The sampler holds the lock for a whole sample, and each hook below waits for it. */
    [[nodiscard]] bool is_locked() const {
        return locked_;
    }

    void thread_started(uint64_t pthread, uint64_t id);
    void thread_ending(uint64_t pthread);
    void code_freed(uint64_t code);
    void task_created(uint64_t task, uint64_t thread_id, uint64_t coroutine, std::string name);
    void task_linked(uint64_t task, uint64_t parent);
    void task_done(uint64_t task);

  private:
    struct Task {
        uint64_t thread_id, coroutine, parent;
        std::string name;
    };

    struct Chain {
        Stack stack;
        bool running = false;
    };

    using Frames = std::span<const Frame>;

    void add_tasks(const Stack &thread, std::vector<Report> &reports);
    bool stitch(const Task &leaf, Frames thread, Stack &stack);
    const Chain &find_await_chain(uint64_t coroutine);
    bool read_await_chain(uint64_t coroutine, Stack &chain, bool &running);

    Unwinder unwinder_;
    Types types_;
    bool locked_ = false;
    std::map<uint64_t, uint64_t> thread_ids_; /* by pthread_t */
    std::map<uint64_t, Task> tasks_;          /* by address */
    std::map<uint64_t, Chain> chains_;        /* of this sample, by coroutine */
};

#endif
