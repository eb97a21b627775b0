/* What a scenario declares. Each scenarios/NAME.c defines
 *
 *     const struct sr_scenario SR_SCENARIO = {...};
 *
 * and the build lists it under NAME. docs/scenarios.md shows how to write one. */
#ifndef SR_SEARCH_SCENARIO_SCENARIO_H
#define SR_SEARCH_SCENARIO_SCENARIO_H

#include <stdbool.h>
#include <stddef.h>

struct sr_sampler;

/* Set either `script` or `python`. */
struct sr_scenario {
    const char *summary; /* one sentence */

    /* A case, from its `python` line on. The target thread plays its program. A stepped run
     * follows its schedule, and a free run ignores it. */
    const char *script;
    /* Optional. Runs on a third thread, which starts when the sampler is about to read a stack. A
     * stepped run does so in its second sample, and holds the sampler there until this returns. A
     * free run does so now and then, and holds it only with `holds_sampler`. */
    void (*meanwhile)(struct sr_sampler *sampler);
    bool holds_sampler;
    /* Only TSan is sure to see its bug, so that is its default when it runs alone. */
    bool wants_tsan;

    /* Python source that defines `async def main()`, to run as an asyncio task in an embedded
     * CPython. A stepped run samples the task wherever it calls `sample()`. */
    const char *python;
};

struct sr_named_scenario {
    const char *name;
    const struct sr_scenario *scenario;
};

/* In alphabetical order. */
extern const struct sr_named_scenario sr_scenarios[];
extern const size_t sr_scenario_count;

#endif
