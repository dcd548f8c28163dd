// The constructors of the syntax tree, which also bound its height.
#include "base/unicode.h"
#include "syntax/parse.h"

#include <string.h>

static const struct {
    const char *text;
    int level; // equal for binary operators that make one chain
} ast_operators[] = {
    [AST_OP_NONE] = {"", 0},          [AST_OP_NEGATE] = {"-", 0},
    [AST_OP_NOT] = {"!", 0},          [AST_OP_COMPLEMENT] = {"~", 0},
    [AST_OP_MULTIPLY] = {"*", 1},     [AST_OP_DIVIDE] = {"/", 1},
    [AST_OP_REMAINDER] = {"%", 1},    [AST_OP_ADD] = {"+", 2},
    [AST_OP_SUBTRACT] = {"-", 2},     [AST_OP_SHIFT_LEFT] = {"<<", 3},
    [AST_OP_SHIFT_RIGHT] = {">>", 3}, [AST_OP_BIT_AND] = {"&", 4},
    [AST_OP_BIT_XOR] = {"^", 5},      [AST_OP_BIT_OR] = {"|", 6},
    [AST_OP_EQUAL] = {"==", 7},       [AST_OP_NOT_EQUAL] = {"!=", 7},
    [AST_OP_LESS] = {"<", 7},         [AST_OP_LESS_EQUAL] = {"<=", 7},
    [AST_OP_GREATER] = {">", 7},      [AST_OP_GREATER_EQUAL] = {">=", 7},
    [AST_OP_AND] = {"&&", 8},         [AST_OP_OR] = {"||", 9},
};

const char *ast_operator_text(AstOperator op) {
    return ast_operators[op].text;
}

static _Noreturn void stop_at_limit(Parser *p, Span span, const char *message) {
    report_error(p->session, span, "%s", message);
    session_stop(p->session);
}

// Makes a node at least one higher than a child of it.
static void rise_above(Parser *p, uint16_t *height, uint32_t child, Span span) {
    if (child >= MAX_TREE_HEIGHT)
        stop_at_limit(p, span, "chains and nesting together are deeper than the limit of 12,000");
    if (child >= *height)
        *height = (uint16_t)(child + 1);
}

static void hold_operand(Parser *p, AstExpr *parent, const AstExpr *child) {
    if (child)
        rise_above(p, &parent->height, child->height, parent->span);
}

static void extend_chain(Parser *p, AstExpr *expr, const AstExpr *link, bool is_alike, Span span) {
    expr->chain = is_alike && !link->parentheses ? link->chain + 1 : 1;
    if (expr->chain > MAX_CHAIN)
        stop_at_limit(p, span, "this chain of operators is longer than the limit of 10,000");
    hold_operand(p, expr, link);
}

AstName ast_name(Parser *p, Span span) {
    return (AstName){
        session_string(p->session, p->source->text + span.start, span.end - span.start), span};
}

AstExpr *ast_leaf(Parser *p, AstExprKind kind, Span span) {
    AstExpr *expr = NEW(p->session, AstExpr);
    expr->kind = kind;
    expr->span = span;
    expr->height = 1;
    return expr;
}

AstExpr *ast_array(Parser *p, AstExprList elements, Span span) {
    AstExpr *expr = ast_leaf(p, AST_ARRAY, span);
    expr->elements = elements;
    for (uint32_t i = 0; i < elements.count; i++)
        hold_operand(p, expr, elements.items[i]);
    return expr;
}

AstExpr *ast_unary(Parser *p, AstOperator op, AstExpr *operand, Span span) {
    AstExpr *expr = ast_leaf(p, AST_UNARY, span);
    expr->op = op;
    expr->operand = operand;
    extend_chain(p, expr, operand, operand->kind == AST_UNARY, span);
    return expr;
}

AstExpr *ast_binary(Parser *p, AstExpr *left, AstOperator op, Span op_span, AstExpr *right,
                    Span span) {
    AstExpr *expr = ast_leaf(p, AST_BINARY, span);
    expr->op = op;
    expr->left = left;
    expr->right = right;

    extend_chain(p, expr, left, ast_operators[left->op].level == ast_operators[op].level, op_span);
    hold_operand(p, expr, right);
    return expr;
}

AstExpr *ast_choose(Parser *p, AstExpr *condition, AstExpr *if_true, AstExpr *if_false, Span span) {
    AstExpr *expr = ast_leaf(p, AST_CHOOSE, span);
    expr->condition = condition;
    expr->if_true = if_true;
    expr->if_false = if_false;
    extend_chain(p, expr, if_false, if_false->kind == AST_CHOOSE, span);
    hold_operand(p, expr, condition);
    hold_operand(p, expr, if_true);
    return expr;
}

static AstExpr *new_postfix(Parser *p, AstExprKind kind, AstExpr *base, Span span) {
    AstExpr *expr = ast_leaf(p, kind, span);
    expr->base = base;
    extend_chain(p, expr, base, base->kind >= AST_CALL, span);
    return expr;
}

AstExpr *ast_apply(Parser *p, AstExprKind kind, AstExpr *base, AstArgList args, Span span) {
    AstExpr *expr = new_postfix(p, kind, base, span);
    expr->args = args;
    for (uint32_t i = 0; i < args.count; i++) {
        hold_operand(p, expr, args.items[i].value);
        hold_operand(p, expr, args.items[i].end);
        hold_operand(p, expr, args.items[i].step);
    }
    return expr;
}

AstExpr *ast_member(Parser *p, AstExpr *base, AstName member, Span span) {
    AstExpr *expr = new_postfix(p, AST_MEMBER, base, span);
    expr->member = member;
    return expr;
}

// Most lists have one argument, and so are not given room for more.
AstArg ast_range(Parser *p, AstExpr *start, AstExpr *end, AstExpr *step, Span span) {
    if (!start)
        start = ast_leaf(p, AST_INTEGER, (Span){span.source, span.start, span.start});
    return (AstArg){.value = start, .end = end, .step = step, .is_range = true, .span = span};
}

AstArgList ast_first_arg(Parser *p, AstArg arg) {
    return (AstArgList){session_copy(p->session, &arg, sizeof arg), 1, 1};
}

AstBlock *ast_block(Parser *p) {
    return NEW(p->session, AstBlock);
}

AstBlock *ast_add_stmt(Parser *p, AstBlock *block, AstStmt *stmt) {
    PUSH(p->session, block->stmts, stmt);
    rise_above(p, &block->height, stmt->height, stmt->span);
    return block;
}

AstArmList ast_add_arm(Parser *p, AstArmList arms, AstArm arm) {
    if (arms.count > MAX_CHAIN)
        stop_at_limit(p, arm.span, "this chain of `else if` is longer than the limit of 10,000");
    PUSH(p->session, arms, arm);
    return arms;
}

// Either expression may be NULL.
static AstStmt *new_statement(Parser *p, AstStmtKind kind, Span span, const AstExpr *first,
                              const AstExpr *second) {
    AstStmt *stmt = NEW(p->session, AstStmt);
    stmt->kind = kind;
    stmt->span = span;
    rise_above(p, &stmt->height, first ? first->height : 0, span);
    rise_above(p, &stmt->height, second ? second->height : 0, span);
    return stmt;
}

AstStmt *ast_binding(Parser *p, AstStmtKind kind, AstBinding binding, Span span) {
    AstStmt *stmt = new_statement(p, kind, span, binding.type, binding.value);
    stmt->binding = binding;
    return stmt;
}

AstStmt *ast_assign(Parser *p, AstExpr *target, AstOperator op, AstExpr *value, Span span) {
    // C's `float *p = q;` would read as an assignment to a product.
    if (op == AST_OP_NONE && target->op == AST_OP_MULTIPLY && target->left->kind == AST_NAME &&
        target->right->kind == AST_NAME)
        report_error(p->session, target->span,
                     "Ambi has no pointers: `let row = x[i..j];` names part of a view");
    AstStmt *stmt = new_statement(p, AST_ASSIGN, span, target, value);
    stmt->assign.op = op;

    stmt->assign.target = target;
    stmt->assign.value = value;
    return stmt;
}

AstStmt *ast_simple(Parser *p, AstStmtKind kind, AstExpr *value, Span span) {
    AstStmt *stmt = new_statement(p, kind, span, value, NULL);
    stmt->value = value;
    return stmt;
}

AstStmt *ast_nested(Parser *p, AstBlock *block) {
    AstStmt *stmt = new_statement(p, AST_BLOCK, block->span, NULL, NULL);
    stmt->block = block;
    rise_above(p, &stmt->height, block->height, block->span);
    return stmt;
}

AstStmt *ast_if(Parser *p, AstArmList arms, AstBlock *otherwise, Span span) {
    AstStmt *stmt = new_statement(p, AST_IF, span, NULL, NULL);
    stmt->branch.arms = arms;
    stmt->branch.otherwise = otherwise;
    for (uint32_t i = 0; i < arms.count; i++) {
        const AstArm *arm = &arms.items[i];
        rise_above(p, &stmt->height, i + arm->condition->height, arm->span);
        rise_above(p, &stmt->height, i + arm->body->height, arm->span);
    }
    if (otherwise)
        rise_above(p, &stmt->height, arms.count + otherwise->height, otherwise->span);
    return stmt;
}

AstStmt *ast_for(Parser *p, const AstLoop *loop, AstAttributeList attributes, Span span) {
    AstStmt *stmt = new_statement(p, AST_FOR, span, loop->axis.start, loop->axis.end);
    stmt->loop = session_copy(p->session, loop, sizeof *loop);
    stmt->loop->attributes = attributes;
    rise_above(p, &stmt->height, loop->step ? loop->step->height : 0, span);
    rise_above(p, &stmt->height, loop->body->height, span);
    return stmt;
}

AstStmt *ast_while(Parser *p, AstExpr *condition, AstBlock *body, Span span) {
    AstStmt *stmt = new_statement(p, AST_WHILE, span, condition, NULL);
    stmt->repeat.condition = condition;
    stmt->repeat.body = body;
    rise_above(p, &stmt->height, body->height, span);
    return stmt;
}

static AstDecl *keep_declaration(Parser *p, const AstDecl *decl) {
    return session_copy(p->session, decl, sizeof *decl);
}

AstDecl *ast_constant(Parser *p, AstName name, AstExpr *type, AstExpr *value) {
    return keep_declaration(p,
                            &(AstDecl){AST_DECL_CONST, .name = name, .type = type, .value = value});
}

AstDecl *ast_struct(Parser *p, AstName name, AstGenericList generics, AstParameterList fields) {
    return keep_declaration(
        p, &(AstDecl){AST_DECL_STRUCT, .name = name, .generics = generics, .fields = fields});
}

AstDecl *ast_test(Parser *p, AstName name, AstBlock *body) {
    return keep_declaration(p, &(AstDecl){AST_DECL_TEST, .name = name, .body = body});
}

AstDecl *ast_function(Parser *p, AstExpr *result) {
    return keep_declaration(p, &(AstDecl){AST_DECL_FN, .type = result});
}

AstDecl *ast_kernel(Parser *p, AstAxisList axes, AstAxisList threads) {
    return keep_declaration(p, &(AstDecl){AST_DECL_KERNEL, .axes = axes, .threads = threads});
}

AstDecl *ast_routine(AstDecl *decl, AstName name, AstGenericList generics,
                     AstParameterList parameters, AstExprList requirements, AstBlock *body) {
    decl->name = name;
    decl->generics = generics;
    decl->parameters = parameters;
    decl->requirements = requirements;
    decl->body = body;
    return decl;
}

// Whether a `///` comment is followed, on the next line or after blank ones, by `next`.
static bool is_doc_before(const Parser *p, Span comment, uint32_t next, bool allows_blank_lines) {
    const char *text = p->source->text;
    if (strncmp(text + comment.start, "///", 3) != 0 || text[comment.start + 3] == '/')
        return false;
    Token token = lexer_scan(text, comment.end);
    do
        token = lexer_scan(text, token.end);
    while (allows_blank_lines && token.kind == TOKEN_LINE_END);
    return token.start == next;
}

// The documentation that stands just before an offset, and after the previous declaration.
static const char *doc_before(Parser *p, uint32_t offset) {
    const Span *comments = p->file->comments.items;
    uint32_t end = p->file->comments.count;
    while (end && comments[end - 1].start > offset)
        end--;
    uint32_t first = end;
    for (; first && is_doc_before(p, comments[first - 1], offset, first == end); first--)
        offset = comments[first - 1].start;

    Text doc = {.session = p->session};
    for (uint32_t i = first; i < end; i++) {
        const uint32_t start =
            comments[i].start + 3 + (p->source->text[comments[i].start + 3] == ' ');
        text_put(&doc, i > first ? "\n" : "");
        utf8_append_repaired(&doc, p->source->text + start, comments[i].end - start);
    }
    return doc.data;
}

void ast_add_decl(Parser *p, AstDecl *decl, AstAttributeList attributes, bool is_public,
                  const Span spans[3]) {
    decl->attributes = attributes;
    decl->is_public = is_public;
    decl->span = parser_join_spans(spans, 3);
    decl->doc = doc_before(p, decl->span.start);
    if (!decl->doc && attributes.count)
        decl->doc = doc_before(p, parser_join_spans(spans + 1, 2).start);
    PUSH(p->session, p->file->decls, decl);
}

void ast_add_import(Parser *p, AstName path, AstName name, Span span) {
    AstDecl *decl =
        keep_declaration(p, &(AstDecl){AST_DECL_IMPORT, .span = span, .name = name, .path = path});
    PUSH(p->session, p->file->decls, decl);
}

void ast_add_std_import(Parser *p, AstName name, Span span) {
    if (strcmp(name.text, "std") != 0)
        report_error(p->session, name.span,
                     "only `std` is imported by name; for a file write `import \"%s.ambi\" as %s;`",
                     name.text, name.text);
    ast_add_import(p, (AstName){0}, name, span);
}
