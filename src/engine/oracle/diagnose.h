/* Says what is wrong with a stack that matches no true one. Private to src/engine/oracle. */
#ifndef SR_ENGINE_ORACLE_DIAGNOSE_H
#define SR_ENGINE_ORACLE_DIAGNOSE_H

#include "engine/oracle/compare.h"
#include "engine/oracle/judgement.h"

/* A true frame that was live in the window. Frames are compared by hashes of their text. */
struct sr_live_frame {
    uint64_t key; /* of the name and the file; for a marker, of the frame below it */
    uint32_t activation;
    int32_t line;
    bool native, loop;
    bool lasting; /* live all through the window */
    bool matched; /* a reported frame stands for its activation */
};

/* Room that is reused. All zeros is ready. */
struct sr_diagnosis {
    SR_ARRAY(struct sr_live_frame) live_frames;
    SR_ARRAY(uint32_t) lasting; /* activations, root first */
    SR_ARRAY(uint32_t) path;    /* true frames, leaf first */
    SR_ARRAY(uint64_t) seen;    /* by true frame: the last diagnosis that met it */
    uint64_t number;
};

/* Sets the verdict and the reason, and the frame if one is to blame. */
void sr_diagnose(struct sr_diagnosis *diagnosis, const struct sr_comparison *comparison,
                 struct sr_judgement *judgement);
void sr_diagnosis_release(struct sr_diagnosis *diagnosis);

#endif
