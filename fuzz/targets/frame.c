/* Chains of frames and generators: valid, then corrupted field by field. */
const char sr_fuzz_target[] = "frame";
