/* The lists of interpreters and threads: valid, then corrupted field by field. */
const char sr_fuzz_target[] = "interpreter";
