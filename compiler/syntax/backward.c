// Backward functions are declared as soon as a file is parsed, so that names, reflection and the
// C API take them as they do any other. The checker derives their bodies.
#include "syntax/backward.h"

#include <string.h>

const AstAttribute *ast_attribute_named(const AstDecl *decl, const char *name) {
    EACH_ITEM (attribute, decl->attributes)
        if (strcmp(attribute->name.text, name) == 0)
            return attribute;
    return NULL;
}

static bool attribute_lists(const AstAttribute *attribute, const char *name) {
    for (uint32_t i = 0; attribute && i < attribute->args.count; i++) {
        const AstExpr *value = attribute->args.items[i].value;
        if (value->kind == AST_NAME && strcmp(value->name, name) == 0)
            return true;
    }
    return false;
}

static bool names_integer_type(const char *name) {
    static const char *const scalars[] = {"bool", "i8",  "i16", "i32", "i64",
                                          "u8",   "u16", "u32", "u64"};
    for (size_t i = 0; i < COUNT_OF(scalars); i++) {
        const size_t length = strlen(scalars[i]);
        if (strncmp(name, scalars[i], length) == 0 && (!name[length] || name[length] == 'x'))
            return true;
    }
    return false;
}

// Whether its spelling shows that a type holds no float, whatever the compile-time arguments.
static bool is_floatless(const Module *module, const AstDecl *owner, const AstExpr *type,
                         int *budget) {
    if (--*budget < 0)
        return false;
    if (type->kind == AST_INDEX) {
        const bool is_vec = type->base->kind == AST_NAME && strcmp(type->base->name, "vec") == 0;
        return is_floatless(module, owner,
                            is_vec && type->args.count ? type->args.items[0].value : type->base,
                            budget);
    }
    const AstDecl *decl = NULL;
    if (type->kind == AST_NAME) {
        EACH_ITEM (generic, owner->generics)
            if (strcmp(generic->name.text, type->name) == 0)
                return generic->type && generic->type->kind == AST_NAME &&
                       strcmp(generic->type->name, "int") == 0;
        decl = map_get_string(&module->named, type->name);
        if (!decl)
            return names_integer_type(type->name);
    }
    if (decl && decl->kind == AST_DECL_CONST)
        return is_floatless(module, decl, decl->value, budget);
    bool holds_none = decl && decl->kind == AST_DECL_STRUCT;
    for (uint32_t i = 0; holds_none && i < decl->fields.count; i++)
        holds_none = is_floatless(module, decl, decl->fields.items[i].type, budget);
    return holds_none;
}

static bool may_hold_floats(const Module *module, const AstDecl *owner, const AstExpr *type) {
    enum { MOST_TYPES_READ = 1000 };
    return !is_floatless(module, owner, type, &(int){MOST_TYPES_READ});
}

static void add_gradient_parameter(Session *session, AstDecl *backward, AstParameter parameter,
                                   AstMode mode) {
    parameter.mode = mode;
    parameter.name.text = session_format(session, "d_%s", parameter.name.text);
    PUSH(session, backward->parameters, parameter);
}

static AstDecl *backward_heading(Session *session, const AstDecl *primal) {
    static const char *const inherited[] = {"math", "unchecked", "tune"};
    AstDecl *backward = session_copy(session, primal, sizeof *primal);
    backward->primal = primal;
    backward->name.text = session_format(session, "%s_backward", primal->name.text);
    backward->doc = session_format(session, "The gradient of `%s`.", primal->name.text);
    backward->parameters = (AstParameterList){0};
    backward->attributes = (AstAttributeList){0};
    backward->type = NULL;
    backward->is_tiled = false;
    EACH_ITEM (attribute, primal->attributes)
        for (size_t i = 0; i < COUNT_OF(inherited); i++)
            if (strcmp(attribute->name.text, inherited[i]) == 0)
                PUSH(session, backward->attributes, *attribute);
    // A rule may launch anything.
    if (ast_attribute_named(primal, "backward") || primal->threads.count) {
        backward->kind = AST_DECL_HOST_FN;
        backward->axes = backward->threads = (AstAxisList){0};
    }
    return backward;
}

static AstDecl *backward_declaration(Session *session, const Module *module, const AstDecl *primal,
                                     const bool *is_varied, bool keeps_outs) {
    AstDecl *backward = backward_heading(session, primal);
    EACH_ITEM (parameter, primal->parameters) {
        AstParameter input = *parameter;
        input.mode = input.mode == AST_MODE_VALUE ? input.mode : AST_MODE_IN;
        if (parameter->mode != AST_MODE_OUT || keeps_outs)
            PUSH(session, backward->parameters, input);
    }
    EACH_ITEM (parameter, primal->parameters)
        if (parameter->mode > AST_MODE_IN && may_hold_floats(module, primal, parameter->type))
            add_gradient_parameter(session, backward, *parameter,
                                   parameter->mode == AST_MODE_OUT && !keeps_outs ? AST_MODE_IN
                                                                                  : AST_MODE_INOUT);
    if (primal->type && may_hold_floats(module, primal, primal->type)) {
        const Span span = primal->type->span;
        add_gradient_parameter(session, backward,
                               (AstParameter){AST_MODE_OUT, {"result", span}, primal->type, span},
                               AST_MODE_IN);
    }
    for (uint32_t i = 0; is_varied && i < primal->parameters.count; i++)
        if (is_varied[i] && primal->parameters.items[i].mode <= AST_MODE_IN)
            add_gradient_parameter(session, backward, primal->parameters.items[i], AST_MODE_OUT);
    return backward;
}

AstDecl *backward_entry(Session *session, const Module *module, const AstDecl *primal) {
    const AstAttribute *attribute = ast_attribute_named(primal, "differentiable");
    if (!attribute || (primal->kind != AST_DECL_KERNEL && primal->kind != AST_DECL_HOST_FN))
        return NULL;
    AstDecl *backward = backward_declaration(session, module, primal, NULL, false);
    // These go in the order of the attribute.
    EACH_ITEM (arg, attribute->args)
        EACH_ITEM (parameter, primal->parameters)
            if (arg->value->kind == AST_NAME && parameter->mode <= AST_MODE_IN &&
                strcmp(arg->value->name, parameter->name.text) == 0)
                add_gradient_parameter(session, backward, *parameter, AST_MODE_OUT);
    return attribute_lists(ast_attribute_named(primal, "backward"), backward->name.text) ? NULL
                                                                                         : backward;
}

AstDecl *backward_of_launch(Session *session, const Module *module, const AstDecl *primal,
                            const bool *is_varied) {
    return backward_declaration(session, module, primal, is_varied, true);
}
