/* Stack chunks and the links into them: valid, then corrupted field by field. */
const char sr_fuzz_target[] = "stack_chunk";
