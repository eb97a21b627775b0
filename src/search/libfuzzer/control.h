/* How a fuzzer program is set up and watched from outside. docs/oss-fuzz.md lists the variables. */
#ifndef SR_SEARCH_LIBFUZZER_CONTROL_H
#define SR_SEARCH_LIBFUZZER_CONTROL_H

#define SR_ENV_BUG "STACKRACE_BUG"
#define SR_ENV_PYTHON "STACKRACE_PYTHON"
#define SR_ENV_UNWINDER "STACKRACE_UNWINDER"
#define SR_ENV_STRICT "STACKRACE_STRICT"
#define SR_ENV_JUDGE_FAULTS "STACKRACE_JUDGE_FAULTS"
#define SR_ENV_ACCEPT "STACKRACE_ACCEPT"
#define SR_ENV_EDGES_ONLY "STACKRACE_EDGES_ONLY"
#define SR_ENV_ALL_TARGETS "STACKRACE_ALL_TARGETS"
#define SR_ENV_TALLY "STACKRACE_TALLY_FD"         /* holds an sr_fuzz_tally */
#define SR_ENV_OLD_BUILD "STACKRACE_OLD_BUILD_FD" /* the socket of old_build.h */
#define SR_ENV_TIMELINE "STACKRACE_TIMELINE_FD"   /* from sr_fixed_timeline_write */

#endif
