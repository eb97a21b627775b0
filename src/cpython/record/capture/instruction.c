#include "cpython/record/capture/instruction.h"

#include <Zydis/Zydis.h>
#include <string.h>

/* Zydis gives only the fixed part of an xsave area. With AMX tiles the whole is 11 KB. */
enum { LARGEST_XSAVE_AREA = 16 << 10 };

#define POSITION(name) (offsetof(struct user_regs_struct, name) / sizeof(uint64_t) + 1)

static uint8_t position_of(ZydisRegister name) {
    static const uint8_t general[] = {POSITION(rax), POSITION(rcx), POSITION(rdx), POSITION(rbx),
                                      POSITION(rsp), POSITION(rbp), POSITION(rsi), POSITION(rdi),
                                      POSITION(r8),  POSITION(r9),  POSITION(r10), POSITION(r11),
                                      POSITION(r12), POSITION(r13), POSITION(r14), POSITION(r15)};
    if (name == ZYDIS_REGISTER_FS)
        return POSITION(fs_base);
    if (name == ZYDIS_REGISTER_GS)
        return POSITION(gs_base);
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return 0;
    return general[whole - ZYDIS_REGISTER_RAX];
}

uint64_t sr_register_value(const struct user_regs_struct *registers, uint8_t position) {
    uint64_t value = 0;
    if (position != 0)
        memcpy(&value, (const char *)registers + (position - 1) * sizeof value, sizeof value);
    return value;
}

static void describe_operand(struct sr_instruction *instruction, const ZydisDecodedOperand *operand,
                             uint64_t next_address) {
    instruction->size = operand->size / 8U;
    instruction->segment = position_of(operand->mem.segment);
    instruction->base = position_of(operand->mem.base);
    instruction->index = position_of(operand->mem.index);
    instruction->scale = operand->mem.scale;
    instruction->displacement = operand->mem.disp.value;
    if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP)
        instruction->displacement += (int64_t)next_address;
}

static bool is_masked_move(ZydisMnemonic mnemonic) {
    return strstr(ZydisMnemonicGetString(mnemonic), "maskmov") != NULL;
}

static bool is_bit_change(ZydisMnemonic mnemonic) {
    return mnemonic == ZYDIS_MNEMONIC_BTS || mnemonic == ZYDIS_MNEMONIC_BTR ||
           mnemonic == ZYDIS_MNEMONIC_BTC;
}

static enum sr_effect describe_store(struct sr_instruction *instruction,
                                     const ZydisDecodedInstruction *decoded,
                                     const ZydisDecodedOperand *operands,
                                     const ZydisDecodedOperand *written) {
    ZydisInstructionCategory category = decoded->meta.category;
    if (written->mem.type == ZYDIS_MEMOP_TYPE_VSIB || instruction->size == 0 ||
        decoded->mnemonic == ZYDIS_MNEMONIC_ENTER)
        return SR_EFFECT_UNKNOWN;
    if (category == ZYDIS_CATEGORY_STRINGOP) {
        instruction->repeats =
            (decoded->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPNE)) != 0;
        return SR_EFFECT_STRING;
    }
    if (category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_XSAVEOPT) {
        instruction->size = LARGEST_XSAVE_AREA;
        return SR_EFFECT_MASKED;
    }
    bool pushes = written->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                  written->mem.base == ZYDIS_REGISTER_RSP;
    instruction->uses_new_rsp = pushes || category == ZYDIS_CATEGORY_POP;
    if (pushes) {
        instruction->short_address = false; /* the prefix is for the other operand */
        instruction->displacement = 0;
    }
    if (is_bit_change(decoded->mnemonic) && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
        instruction->bit_offset = position_of(operands[1].reg.value);
    bool masked = is_masked_move(decoded->mnemonic) || decoded->avx.mask.reg > ZYDIS_REGISTER_K0;
    return masked ? SR_EFFECT_MASKED : SR_EFFECT_STORE;
}

static enum sr_effect describe_read(struct sr_instruction *instruction,
                                    const ZydisDecodedInstruction *decoded,
                                    const ZydisDecodedOperand *other) {
    if (instruction->size != sizeof(uint64_t) || other->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return SR_EFFECT_NONE;
    instruction->other = position_of(other->reg.value);
    if (decoded->mnemonic == ZYDIS_MNEMONIC_CMP)
        return SR_EFFECT_COMPARE;
    return decoded->mnemonic == ZYDIS_MNEMONIC_MOV ? SR_EFFECT_LOAD : SR_EFFECT_NONE;
}

static enum sr_effect describe(struct sr_instruction *instruction,
                               const ZydisDecodedInstruction *decoded,
                               const ZydisDecodedOperand *operands, uint64_t next_address) {
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
        return SR_EFFECT_SYSCALL;
    case ZYDIS_MNEMONIC_INT3:
        return SR_EFFECT_TRAP;
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_CLZERO:
    case ZYDIS_MNEMONIC_MOVDIR64B:
        return SR_EFFECT_UNKNOWN;
    default:
        break;
    }
    for (unsigned i = 0; i < decoded->operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
            describe_operand(instruction, &operands[i], next_address);
            return describe_store(instruction, decoded, operands, &operands[i]);
        }
    for (unsigned i = 0; i < 2 && decoded->operand_count_visible == 2; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY) {
            describe_operand(instruction, &operands[i], next_address);
            return describe_read(instruction, decoded, &operands[1 - i]);
        }
    return SR_EFFECT_NONE;
}

struct sr_instruction sr_instruction_decode(const uint8_t *bytes, size_t length, uint64_t address) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded = {0};
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, length, &decoded, operands)))
        return (struct sr_instruction){.effect = SR_EFFECT_UNKNOWN};
    struct sr_instruction instruction = {.length = decoded.length,
                                         .short_address = decoded.address_width == 32};
    instruction.effect = describe(&instruction, &decoded, operands, address + decoded.length);
    return instruction;
}

/* The offset is signed and as wide as the operand, and selects a whole operand. */
static uint64_t bytes_to_bit(uint64_t offset, uint32_t size) {
    unsigned unused = 64 - 8 * size;
    return (uint64_t)((int64_t)(offset << unused) >> unused >> 3) & ~(uint64_t)(size - 1);
}

struct sr_extent sr_instruction_extent(const struct sr_instruction *instruction,
                                       const struct user_regs_struct *before,
                                       const struct user_regs_struct *after) {
    if (instruction->effect == SR_EFFECT_STRING) {
        if (after->rdi >= before->rdi)
            return (struct sr_extent){before->rdi, after->rdi - before->rdi};
        return (struct sr_extent){after->rdi + instruction->size, before->rdi - after->rdi};
    }
    bool after_move = instruction->uses_new_rsp && instruction->base == POSITION(rsp);
    uint64_t address = sr_register_value(after_move ? after : before, instruction->base) +
                       sr_register_value(before, instruction->index) * instruction->scale +
                       (uint64_t)instruction->displacement;
    if (instruction->bit_offset != 0)
        address +=
            bytes_to_bit(sr_register_value(before, instruction->bit_offset), instruction->size);
    if (instruction->short_address)
        address &= UINT32_MAX;
    return (struct sr_extent){address + sr_register_value(before, instruction->segment),
                              instruction->size};
}
