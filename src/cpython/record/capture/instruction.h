/* What one x86-64 instruction does to memory. */
#ifndef SR_CPYTHON_RECORD_INSTRUCTION_H
#define SR_CPYTHON_RECORD_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

enum { SR_LONGEST_INSTRUCTION = 15 };

enum sr_effect {
    SR_EFFECT_NONE,
    SR_EFFECT_STORE,   /* writes all of its operand */
    SR_EFFECT_MASKED,  /* may write any part of its operand, which need not all be mapped */
    SR_EFFECT_STRING,  /* writes elements at rdi, as many as rdi moves */
    SR_EFFECT_COMPARE, /* compares a word of memory with the register `other` */
    SR_EFFECT_LOAD,    /* moves a word of memory into a register */
    SR_EFFECT_SYSCALL,
    SR_EFFECT_TRAP,    /* raises a SIGTRAP of its own */
    SR_EFFECT_UNKNOWN, /* may write anywhere */
};

/* Registers are positions in user_regs_struct, from 1. 0 is none. */
struct sr_instruction {
    enum sr_effect effect;
    uint8_t length;
    bool repeats;       /* has a rep prefix */
    bool short_address; /* the address is computed in 32 bits */
    bool uses_new_rsp;  /* the address is computed from rsp as the instruction leaves it */
    uint8_t segment, base, index, scale, other;
    uint8_t bit_offset; /* the register by which bts and its kin reach past their operand */
    uint32_t size;
    int64_t displacement; /* for a rip-relative operand, the whole address */
};

/* `bytes` lie at `address`. What cannot be decoded has an unknown effect. */
struct sr_instruction sr_instruction_decode(const uint8_t *bytes, size_t length, uint64_t address);

struct sr_extent {
    uint64_t address, size;
};

/* The memory that it wrote, compared or loaded, given the registers before and after it. */
struct sr_extent sr_instruction_extent(const struct sr_instruction *instruction,
                                       const struct user_regs_struct *before,
                                       const struct user_regs_struct *after);

uint64_t sr_register_value(const struct user_regs_struct *registers, uint8_t position);

#endif
