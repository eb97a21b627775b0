/* Reachable histories of several samples, with the target moving between reads. */
const char sr_fuzz_target[] = "race";
