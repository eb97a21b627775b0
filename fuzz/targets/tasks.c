/* asyncio tasks and greenlets: reachable histories, and corrupted structures. */
const char sr_fuzz_target[] = "tasks";
