// The declaration of a backward function, which is made from that of its primal.
#ifndef AMBI_SYNTAX_BACKWARD_H
#define AMBI_SYNTAX_BACKWARD_H

#include "syntax/program.h"

const AstAttribute *ast_attribute_named(const AstDecl *decl, const char *name); // or NULL

// `f_backward`, if `@differentiable` declares it; or NULL.
AstDecl *backward_entry(Session *session, const Module *module, const AstDecl *primal);

// The one that a host function's adjoint launches. It has a gradient for each parameter that
// `is_varied` and each that is written, and takes an `out` as it does an `inout`.
AstDecl *backward_of_launch(Session *session, const Module *module, const AstDecl *primal,
                            const bool *is_varied);

#endif
