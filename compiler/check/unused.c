// Warnings for names that are never used, and the uses that unchecked code makes of them.
#include "check/checker.h"

void check_warn_unused(Checker *checker, AstName name, const char *role) {
    if (name.text[0] != '_')
        check_warn(checker, name.span, "unused %s `%s`", role, name.text);
}

static void mention(Checker *checker, const char *name) {
    NameBinding *binding = check_find_local(checker, name);
    Namespace *home = checker->context->home;
    const AstDecl *decl = map_get_string(&home->module->named, name);
    if (binding)
        binding->is_used = true;
    else if (decl)
        check_global_of(checker, home, decl)->is_used = true;
}

void check_skip_expr(Checker *checker, const AstExpr *expr) {
    if (!expr || checker->has_target)
        return;
    switch (expr->kind) {
    case AST_NAME: mention(checker, expr->name); break;
    case AST_ARRAY:
        for (uint32_t i = 0; i < expr->elements.count; i++)
            check_skip_expr(checker, expr->elements.items[i]);
        break;
    case AST_UNARY: check_skip_expr(checker, expr->operand); break;
    case AST_BINARY:
        check_skip_expr(checker, expr->left);
        check_skip_expr(checker, expr->right);
        break;
    case AST_CHOOSE:
        check_skip_expr(checker, expr->condition);
        check_skip_expr(checker, expr->if_true);
        check_skip_expr(checker, expr->if_false);
        break;
    case AST_CALL:
    case AST_INDEX:
        check_skip_expr(checker, expr->base);
        for (uint32_t i = 0; i < expr->args.count; i++) {
            check_skip_expr(checker, expr->args.items[i].value);
            check_skip_expr(checker, expr->args.items[i].end);
            check_skip_expr(checker, expr->args.items[i].step);
        }
        break;
    case AST_MEMBER: check_skip_expr(checker, expr->base); break;
    default: break;
    }
}

static void skip_stmt(Checker *checker, const AstStmt *stmt) {
    switch (stmt->kind) {
    case AST_ASSIGN:
        check_skip_expr(checker, stmt->assign.target);
        check_skip_expr(checker, stmt->assign.value);
        break;
    case AST_EVALUATE:
    case AST_RETURN: check_skip_expr(checker, stmt->value); break;
    case AST_BLOCK: check_skip_block(checker, stmt->block); break;
    case AST_IF:
        for (uint32_t i = 0; i < stmt->branch.arms.count; i++) {
            check_skip_expr(checker, stmt->branch.arms.items[i].condition);
            check_skip_block(checker, stmt->branch.arms.items[i].body);
        }
        check_skip_block(checker, stmt->branch.otherwise);
        break;
    case AST_FOR:
        check_skip_expr(checker, stmt->loop->axis.start);
        check_skip_expr(checker, stmt->loop->axis.end);
        check_skip_expr(checker, stmt->loop->step);
        check_skip_block(checker, stmt->loop->body);
        break;
    case AST_WHILE:
        check_skip_expr(checker, stmt->repeat.condition);
        check_skip_block(checker, stmt->repeat.body);
        break;
    case AST_BREAK:
    case AST_CONTINUE: break;
    default:
        check_skip_expr(checker, stmt->binding.type);
        check_skip_expr(checker, stmt->binding.value);
        break;
    }
}

void check_skip_block(Checker *checker, const AstBlock *block) {
    for (uint32_t i = 0; block && !checker->has_target && i < block->stmts.count; i++)
        skip_stmt(checker, block->stmts.items[i]);
}
