// Follows each use of a view, through `let`s, choices and calls, back to a parameter.
#include "reduce/uses.h"

#include "analysis/effects.h"

static bool is_combining(Operation operation) {
    return operation == OP_ADD || operation == OP_MULTIPLY || operation == OP_BIT_AND ||
           operation == OP_BIT_OR || operation == OP_BIT_XOR;
}

static bool is_assignment_site(const IrStmt *stmt, Accumulation *site) {
    IrExpr *value = stmt->value, *const *operands = value->operands;
    if (value->kind != IR_OPERATION || value->operand_count < 2)
        return false;
    site->place = stmt->target;
    site->combine = value->operation;
    if (value->operation == OP_MIN || value->operation == OP_MAX) {
        const bool is_first = ir_same(operands[0], stmt->target);
        site->factors[0] = operands[is_first];
        return (is_first || ir_same(operands[1], stmt->target)) &&
               !(effects_of_expr(stmt->target) & EFFECTS_ORDERED);
    }
    site->factors[0] = operands[1];
    site->factors[1] = value->operation == OP_ADD_PRODUCT ? operands[2] : NULL;
    site->is_negated = value->operation == OP_SUBTRACT;
    if (site->is_negated || site->factors[1])
        site->combine = OP_ADD;
    return operands[0]->kind == IR_TARGET && is_combining(site->combine);
}

static bool is_atomic_site(const IrExpr *atomic, Accumulation *site) {
    static const Operation combinations[] = {OP_ADD,     OP_ADD,    OP_MIN,    OP_MAX,
                                             OP_BIT_AND, OP_BIT_OR, OP_BIT_XOR};
    if (atomic->kind != IR_OPERATION)
        return false;
    if (atomic->operation == OP_ACCUMULATE)
        site->combine = (Operation)atomic->accumulation.combine;
    else if (atomic->operation >= OP_ATOMIC_ADD && atomic->operation <= OP_ATOMIC_XOR)
        site->combine = combinations[atomic->operation - OP_ATOMIC_ADD];
    else
        return false;
    site->place = atomic->operands[0];
    site->factors[0] = atomic->operands[1];
    site->is_negated = atomic->operation == OP_ATOMIC_SUB;
    return true;
}

bool accumulation_of(IrStmt *stmt, bool finds_atomics, Accumulation *site) {
    *site = (Accumulation){.stmt = stmt};
    const bool is_site = finds_atomics
                             ? stmt->kind == IR_EVALUATE && is_atomic_site(stmt->value, site)
                             : stmt->kind == IR_ASSIGN && is_assignment_site(stmt, site);
    return is_site && ir_whole(site->place)->kind == IR_ELEMENT;
}

IrExpr *accumulation_term(Builder *b, const Accumulation *site) {
    IrExpr *term = site->factors[0];
    if (site->factors[1])
        term = make_operation(b, OP_MULTIPLY, term->type, term, site->factors[1]);
    return site->is_negated ? make_operation(b, OP_NEGATE, term->type, term, NULL) : term;
}

static bool selects_memory(const IrExpr *expr) {
    return ir_is_part(expr) || expr->kind == IR_ELEMENT ||
           (expr->type->kind == TYPE_VIEW && expr->operand_count && expr->kind != IR_CHOOSE);
}

static void add_origin(Session *session, OriginList *list, ViewOrigin origin) {
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].view == origin.view) {
            list->items[i].is_whole &= origin.is_whole;
            return;
        }
    PUSH(session, *list, origin);
}

static void add_origins(Session *session, const FunctionUses *uses, const IrExpr *expr,
                        bool is_whole, OriginList *list) {
    for (; selects_memory(expr); expr = expr->operands[0])
        is_whole &= expr->type->kind != TYPE_VIEW || expr->kind == IR_FLATTEN;
    if (expr->type->kind != TYPE_VIEW)
        return;
    for (uint32_t i = 1; i < expr->operand_count; i++)
        add_origins(session, uses, expr->operands[i], is_whole, list);
    if (expr->kind != IR_VARIABLE)
        return;
    const OriginList *named = map_get_address(&uses->origins, expr->var);
    for (uint32_t i = 0; named && i < named->count; i++)
        add_origin(session, list,
                   (ViewOrigin){named->items[i].view, is_whole && named->items[i].is_whole});
    if (expr->var->kind == VAR_PARAMETER)
        add_origin(session, list, (ViewOrigin){expr->var, is_whole});
}

OriginList origins_of(Session *session, const FunctionUses *uses, const IrExpr *expr) {
    OriginList list = {0};
    add_origins(session, uses, expr, true, &list);
    return list;
}

typedef struct {
    UseFinder *finder;
    FunctionUses *uses;
} UseReader;

// With no site, it is some other use.
static void note_use(const UseReader *reader, const IrExpr *expr, const Accumulation *site) {
    const OriginList origins = origins_of(reader->finder->session, reader->uses, expr);
    for (uint32_t i = 0; i < origins.count; i++) {
        ViewUses *view = &reader->uses->views[origins.items[i].view->id];
        if (!view->has_other_use &&
            (!site || (view->sites.count && view->sites.items[0].combine != site->combine))) {
            view->has_other_use = true;
            view->other_use = expr->span;
        }
        if (!site)
            continue;
        PUSH(reader->finder->session, view->sites, *site);
        view->sites.items[view->sites.count - 1].is_direct =
            site->stmt && origins.items[i].is_whole;
    }
}

static void read_expr(const UseReader *reader, IrExpr *expr);

// What a view or a place evaluates on the way to its memory.
static void read_subscripts(const UseReader *reader, IrExpr *expr) {
    for (; selects_memory(expr); expr = expr->operands[0])
        for (uint32_t i = 1; i < expr->operand_count; i++)
            read_expr(reader, expr->operands[i]);
    if (expr->type->kind != TYPE_VIEW) {
        read_expr(reader, expr);
    } else if (expr->kind == IR_CHOOSE) {
        read_expr(reader, expr->operands[0]);
        read_subscripts(reader, expr->operands[1]);
        read_subscripts(reader, expr->operands[2]);
    }
}

static void read_argument(const UseReader *reader, const IrExpr *call, uint32_t position) {
    const IrVar *parameter = call->callee->parameters.items[position];
    const ViewUses *inside = &uses_of(reader->finder, call->callee)->views[parameter->id];
    if (inside->has_other_use || call->callee->ptx)
        note_use(reader, call->operands[position], NULL);
    else if (inside->sites.count)
        note_use(reader, call->operands[position],
                 &(Accumulation){.combine = inside->sites.items[0].combine});
    read_subscripts(reader, call->operands[position]);
}

static void read_expr(const UseReader *reader, IrExpr *expr) {
    if (expr->kind == IR_DIMENSION) {
        read_subscripts(reader, expr->operands[0]);
    } else if (selects_memory(expr) || expr->type->kind == TYPE_VIEW) {
        note_use(reader, expr, NULL);
        read_subscripts(reader, expr);
    } else {
        for (uint32_t i = 0; i < expr->operand_count; i++)
            if (expr->kind == IR_CALL && expr->operands[i]->type->kind == TYPE_VIEW)
                read_argument(reader, expr, i);
            else
                read_expr(reader, expr->operands[i]);
    }
}

static void read_slot(IrExpr **slot, void *reader) {
    read_expr(reader, *slot);
}

static void read_statement(IrStmt *stmt, void *context) {
    const UseReader *reader = context;
    Session *session = reader->finder->session;
    Accumulation site;
    const bool is_let = stmt->kind == IR_DECLARE && stmt->var->kind == VAR_LET && stmt->value;
    if (is_let)
        map_put_address(session, &reader->uses->lets, stmt->var, stmt->value);
    if (is_let && stmt->var->type->kind == TYPE_VIEW) {
        const OriginList origins = origins_of(session, reader->uses, stmt->value);
        map_put_address(session, &reader->uses->origins, stmt->var,
                        session_copy(session, &origins, sizeof origins));
        read_subscripts(reader, stmt->value);
    } else if (accumulation_of(stmt, reader->finder->finds_atomics, &site)) {
        note_use(reader, site.place, &site);
        read_subscripts(reader, site.place);
        for (int i = 0; i < 2 && site.factors[i]; i++)
            read_expr(reader, site.factors[i]);
    } else if (stmt->kind == IR_EVALUATE && stmt->value->type->kind == TYPE_VIEW) {
        read_subscripts(reader, stmt->value);
    } else {
        ir_visit_slots(stmt, read_slot, context);
    }
}

const FunctionUses *uses_of(UseFinder *finder, const IrFunction *function) {
    FunctionUses *uses = map_get_address(&finder->functions, function);
    if (uses)
        return uses;
    session_check_stack(finder->session, function->span);
    uses = NEW(finder->session, FunctionUses);
    uses->views = NEW_ARRAY(finder->session, ViewUses, function->variable_count);
    ir_walk(function->body,
            &(IrWalk){.stmt = read_statement, .context = &(UseReader){finder, uses}});
    map_put_address(finder->session, &finder->functions, function, uses);
    return uses;
}
