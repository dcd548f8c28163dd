// The constructors that the grammar's actions call. Past a limit they report it and stop the step.
#ifndef AMBI_SYNTAX_CONSTRUCT_H
#define AMBI_SYNTAX_CONSTRUCT_H

#include "syntax/ast.h"

typedef struct Parser Parser;

AstName ast_name(Parser *p, Span span);

// The caller sets its value.
AstExpr *ast_leaf(Parser *p, AstExprKind kind, Span span);
AstExpr *ast_array(Parser *p, AstExprList elements, Span span);
AstExpr *ast_unary(Parser *p, AstOperator op, AstExpr *operand, Span span);
AstExpr *ast_binary(Parser *p, AstExpr *left, AstOperator op, Span op_span, AstExpr *right,
                    Span span);
AstExpr *ast_choose(Parser *p, AstExpr *condition, AstExpr *if_true, AstExpr *if_false, Span span);
AstExpr *ast_apply(Parser *p, AstExprKind kind, AstExpr *base, AstArgList args, Span span);
AstExpr *ast_member(Parser *p, AstExpr *base, AstName member, Span span);
AstArg ast_range(Parser *p, AstExpr *start, AstExpr *end, AstExpr *step, Span span);
AstArgList ast_first_arg(Parser *p, AstArg arg);

AstBlock *ast_block(Parser *p);
AstBlock *ast_add_stmt(Parser *p, AstBlock *block, AstStmt *stmt);
AstArmList ast_add_arm(Parser *p, AstArmList arms, AstArm arm);
AstStmt *ast_binding(Parser *p, AstStmtKind kind, AstBinding binding, Span span);
AstStmt *ast_assign(Parser *p, AstExpr *target, AstOperator op, AstExpr *value, Span span);
AstStmt *ast_simple(Parser *p, AstStmtKind kind, AstExpr *value, Span span);
AstStmt *ast_nested(Parser *p, AstBlock *block);
AstStmt *ast_if(Parser *p, AstArmList arms, AstBlock *otherwise, Span span);
AstStmt *ast_for(Parser *p, const AstLoop *loop, AstAttributeList attributes, Span span);
AstStmt *ast_while(Parser *p, AstExpr *condition, AstBlock *body, Span span);

AstDecl *ast_constant(Parser *p, AstName name, AstExpr *type, AstExpr *value);
AstDecl *ast_struct(Parser *p, AstName name, AstGenericList generics, AstParameterList fields);
AstDecl *ast_test(Parser *p, AstName name, AstBlock *body);
// ast_routine completes either of these two with what they have in common.
AstDecl *ast_function(Parser *p, AstExpr *result);
AstDecl *ast_kernel(Parser *p, AstAxisList axes, AstAxisList threads);
AstDecl *ast_routine(AstDecl *decl, AstName name, AstGenericList generics,
                     AstParameterList parameters, AstExprList requirements, AstBlock *body);

// `spans` are those of the attributes, the `pub` and the declaration itself.
void ast_add_decl(Parser *p, AstDecl *decl, AstAttributeList attributes, bool is_public,
                  const Span spans[3]);
void ast_add_import(Parser *p, AstName path, AstName name, Span span);
void ast_add_std_import(Parser *p, AstName name, Span span);

#endif
