/* Code objects, names and line tables: valid, then corrupted field by field. */
const char sr_fuzz_target[] = "code";
