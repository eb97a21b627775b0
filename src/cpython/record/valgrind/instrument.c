#include "cpython/record/valgrind/instrument.h"

#include <libvex_guest_amd64.h>

#include "cpython/record/valgrind/log.h"

enum { COMPARE_WITH_REGISTER = 0x39, COMPARE_REGISTER_WITH = 0x3b, MOVE_TO_REGISTER = 0x8b };

struct translation {
    IRSB *out;
    ULong ahead; /* instructions since the count was last brought up to date */
    /* Of the present instruction: */
    Bool repeats;
    UChar anchor_opcode; /* if its operand in memory has the anchor's offset, or 0 */
    UInt other;          /* then the number of its register */
};

#define CALL(function, arguments) unsafeIRDirty_0_N(0, #function, (void *)(function), arguments)

static IRExpr *compute(struct translation *translation, IRExpr *expression) {
    IRTemp result = newIRTemp(translation->out->tyenv, Ity_I64);
    addStmtToIRSB(translation->out, IRStmt_WrTmp(result, expression));
    return IRExpr_RdTmp(result);
}

static IRExpr *get_register(struct translation *translation, UInt number) {
    Int offset = (Int)(offsetof(VexGuestAMD64State, guest_RAX) + number * sizeof(ULong));
    return compute(translation, IRExpr_Get(offset, Ity_I64));
}

static void update_count(struct translation *translation) {
    if (translation->ahead == 0)
        return;
    IRExpr *place = mkIRExpr_HWord((HWord)&sr_channel.status.instructions);
    IRExpr *count = compute(translation, IRExpr_Load(Iend_LE, Ity_I64, place));
    count =
        compute(translation, IRExpr_Binop(Iop_Add64, count, mkIRExpr_HWord(translation->ahead)));
    addStmtToIRSB(translation->out, IRStmt_Store(Iend_LE, place, count));
    translation->ahead = 0;
}

/* `rep movs` or `rep stos`. Valgrind runs it once for each element. */
static Bool is_repeated_store(const UChar *bytes, UInt length) {
    Bool repeats = False;
    for (; length > 1 && (*bytes == 0xf3 || *bytes == 0x66 || *bytes >> 4 == 4); length--)
        repeats |= *bytes++ == 0xf3;
    return repeats && length == 1 && ((*bytes | 1) == 0xa5 || (*bytes | 1) == 0xab);
}

/* Looks for REX.W, an opcode, and an operand that is a register plus the anchor's offset. */
static void find_anchor_operand(struct translation *translation, const UChar *bytes, UInt length) {
    translation->anchor_opcode = 0;
    if (sr_channel.orders.anchor == 0 || length < 4 || bytes[0] >> 3 != 9)
        return;
    UInt mode = bytes[2] >> 6;
    const UChar *offset = bytes + ((bytes[2] & 7) == 4 ? 4 : 3);
    if ((mode != 1 && mode != 2) || offset + (mode == 1 ? 1 : 4) != bytes + length ||
        (mode == 1 ? *(const Char *)offset : *(const Int *)offset) != (Int)sr_channel.orders.anchor)
        return;
    translation->anchor_opcode = bytes[1];
    translation->other = (bytes[0] & 4) << 1 | (bytes[2] >> 3 & 7);
}

/* `guard` may be null. */
static void add_log(struct translation *translation, IRExpr *address, Int size, IRExpr *guard) {
    enum { RCX = 1 };
    IRExpr *ahead = mkIRExpr_HWord(translation->ahead), *bytes = mkIRExpr_HWord(size);
    IRDirty *call;
    if (translation->repeats)
        call = CALL(sr_log_element, mkIRExprVec_3(address, bytes, get_register(translation, RCX)));
    else if (size == sizeof(ULong))
        call = CALL(sr_log_word, mkIRExprVec_2(address, ahead));
    else
        call = CALL(sr_log_store, mkIRExprVec_3(address, bytes, ahead));
    if (guard != NULL)
        call->guard = guard;
    addStmtToIRSB(translation->out, IRStmt_Dirty(call));
}

static Int size_of(const struct translation *translation, const IRExpr *data) {
    return sizeofIRType(typeOfIRExpr(translation->out->tyenv, data));
}

static void log_writes(struct translation *translation, const IRStmt *statement) {
    if (statement->tag == Ist_Store) {
        add_log(translation, statement->Ist.Store.addr,
                size_of(translation, statement->Ist.Store.data), NULL);
    } else if (statement->tag == Ist_StoreG) {
        const IRStoreG *store = statement->Ist.StoreG.details;
        add_log(translation, store->addr, size_of(translation, store->data), store->guard);
    } else if (statement->tag == Ist_CAS) {
        const IRCAS *swap = statement->Ist.CAS.details;
        add_log(translation, swap->addr,
                size_of(translation, swap->dataLo) * (swap->dataHi == NULL ? 1 : 2), NULL);
    } else if (statement->tag == Ist_Dirty) {
        const IRDirty *call = statement->Ist.Dirty.details;
        if (call->mFx == Ifx_Write || call->mFx == Ifx_Modify)
            add_log(translation, call->mAddr, call->mSize, call->guard);
    }
}

/* Returns the statement that takes the load's place. */
static IRStmt *watch_load(struct translation *translation, IRStmt *load) {
    IRExpr *address = load->Ist.WrTmp.data->Iex.Load.addr;
    if (translation->anchor_opcode == MOVE_TO_REGISTER)
        addStmtToIRSB(translation->out, IRStmt_Dirty(CALL(sr_log_load, mkIRExprVec_1(address))));
    if (translation->anchor_opcode != COMPARE_WITH_REGISTER &&
        translation->anchor_opcode != COMPARE_REGISTER_WITH)
        return load;
    IRDirty *call = CALL(sr_log_comparison,
                         mkIRExprVec_2(address, get_register(translation, translation->other)));
    call->tmp = load->Ist.WrTmp.tmp;
    return IRStmt_Dirty(call);
}

IRSB *sr_instrument(const IRSB *block) {
    struct translation translation = {.out = deepCopyIRSBExceptStmts(block)};
    for (Int i = 0; i < block->stmts_used; i++) {
        IRStmt *statement = block->stmts[i];
        if (statement->tag == Ist_IMark) {
            const UChar *bytes = (const UChar *)statement->Ist.IMark.addr;
            translation.repeats = is_repeated_store(bytes, statement->Ist.IMark.len);
            translation.ahead += !translation.repeats;
            find_anchor_operand(&translation, bytes, statement->Ist.IMark.len);
        } else if (statement->tag == Ist_Exit) {
            update_count(&translation);
        } else if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Load) {
            statement = watch_load(&translation, statement);
        }
        addStmtToIRSB(translation.out, statement);
        log_writes(&translation, statement);
    }
    update_count(&translation);
    return translation.out;
}
