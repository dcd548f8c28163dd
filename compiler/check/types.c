// Types as they are written: arrays, vectors, structs and views. Each array and struct type is
// made once, so that `==` compares any two types but views.
#include "check/checker.h"

#include <string.h>

Value check_type_expr(Checker *checker, const AstExpr *expr) {
    const bool was_constant = checker->context->in_constant,
               was_dimension = checker->context->in_dimension;
    checker->context->in_constant = true;
    checker->context->in_dimension = false;
    const Value value = check_expr(checker, expr);
    checker->context->in_constant = was_constant;
    checker->context->in_dimension = was_dimension;
    return value;
}

const Type *check_type(Checker *checker, const AstExpr *expr) {
    const Value value = check_type_expr(checker, expr);
    if (value.kind == VALUE_TYPE)
        return value.type;
    check_mismatch(checker, value, "a type");
    return NULL;
}

static const Type *within_limit(Checker *checker, const Type *type, Span span) {
    if (type->size < MAX_VALUE_BYTES)
        return type;
    check_error(checker, span, "`%s` is past the limit of 1 GiB for a value",
                name_of(checker, type));
    return NULL;
}

const Type *check_array_of(Checker *checker, const Type *element, uint64_t length, Span span) {
    const uint64_t key[] = {(uintptr_t)element, length};
    const Type *type = map_get(&checker->arrays, key, sizeof key);
    if (!type) {
        type = type_array(checker->session, element, (uint32_t)length);
        map_put(checker->session, &checker->arrays, key, sizeof key, (void *)type);
    }
    return within_limit(checker, type, span);
}

bool check_no_leading_axes(Checker *checker, const AstArg *arg) {
    if (arg->is_leading)
        check_error(checker, arg->span,
                    "`...` stands only before the size that is a view parameter's first dimension");
    return !arg->is_leading;
}

static bool is_plain(Checker *checker, const AstArg *arg) {
    if (arg->name.text || arg->is_range)
        check_error(checker, arg->span, "a type's brackets hold neither a name nor a range here");
    return !arg->name.text && !arg->is_range && check_no_leading_axes(checker, arg);
}

const Type *check_array_type(Checker *checker, const Type *element, const AstExpr *index) {
    const uint32_t rank = index->args.count;
    int64_t *lengths = NEW_ARRAY(checker->session, int64_t, rank);
    check_warn_c_order(checker, index, element);
    for (uint32_t i = 0; i < rank; i++) {
        const AstArg *arg = &index->args.items[i];
        if (!is_plain(checker, arg) ||
            !check_constant_integer(checker, arg->value, "an array's length", 1,
                                    MAX_VALUE_BYTES - 1, &lengths[i]))
            element = NULL;
    }
    for (uint32_t i = rank; i-- > 0 && element;)
        element = check_array_of(checker, element, (uint64_t)lengths[i], index->span);
    return element;
}

const Type *check_vector_type(Checker *checker, const AstExpr *index) {
    const AstArg *args = index->args.items;
    if (!check_arity(checker, "vec", index->args.count, 2, index->span) ||
        !is_plain(checker, &args[0]) || !is_plain(checker, &args[1]))
        return NULL;
    const Type *lane = check_type(checker, args[0].value);
    int64_t lanes;
    if (!check_constant_integer(checker, args[1].value, "the number of lanes", 2, MAX_LANES,
                                &lanes) ||
        !lane)
        return NULL;
    if (type_is_scalar(lane))
        return type_vector(lane, (uint32_t)lanes);
    check_error(checker, args[0].span, "a vector's lanes are scalars, not `%s`",
                name_of(checker, lane));
    return NULL;
}

const Record *check_record_of(Checker *checker, const Type *type) {
    return map_get_address(&checker->records_by_type, type);
}

bool check_is_padded(Checker *checker, const Type *type) {
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    return type->kind == TYPE_STRUCT && check_record_of(checker, type)->is_padded;
}

static Field *check_fields(Checker *checker, Record *record) {
    const AstDecl *decl = record->global->decl;
    Field *fields = NEW_ARRAY(checker->session, Field, decl->fields.count);
    record->fields = (Map){0};
    if (decl->fields.count == 0)
        check_error(checker, decl->name.span, "a struct needs at least one field");
    for (uint32_t i = 0; i < decl->fields.count; i++) {
        const AstParameter *field = &decl->fields.items[i];
        fields[i] = (Field){.name = field->name.text, .type = check_type(checker, field->type)};
        checker->context->is_incomplete |= !fields[i].type;
        if (map_get_string(&record->fields, field->name.text))
            check_error(checker, field->name.span, "the field `%s` is already declared",
                        field->name.text);
        map_put_string(checker->session, &record->fields, field->name.text, &fields[i]);
    }
    return fields;
}

static void lay_out(Checker *checker, Record *record, Field *fields) {
    const AstDecl *decl = record->global->decl;
    const char *name = check_spelling(checker, decl, record->arguments);
    const Type *type = type_struct(checker->session, name, fields, decl->fields.count);
    uint64_t used = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        used += fields[i].type->size;
        record->is_padded |= check_is_padded(checker, fields[i].type);
    }
    record->is_padded |= used != type->size;
    record->type = within_limit(checker, type, decl->name.span);
    map_put_address(checker->session, &checker->records_by_type, type, record);
}

const Type *check_struct(Checker *checker, Global *global, const Argument *arguments, Span site) {
    const AstDecl *decl = global->decl;
    const Text key = check_key(checker, global, arguments, decl->generics.count);
    Record *record = map_get(&checker->records, key.data, key.length);
    if (!record) {
        record = NEW(checker->session, Record);
        *record = (Record){.global = global, .arguments = arguments};
        map_put(checker->session, &checker->records, key.data, key.length, record);
    }
    if (check_must_start(checker, &record->progress)) {
        Context context;
        check_enter(checker, &context, global->home, site);
        check_attributes(checker, decl);
        check_bind_generics(checker, decl, arguments);
        if (decl->generics.count)
            check_count_instantiation(checker, decl);
        Field *fields = check_fields(checker, record);
        if (!context.is_incomplete)
            lay_out(checker, record, fields);
        check_finish(checker, &record->progress);
    }
    if (!record->progress.is_finished)
        check_error(checker, site, "the struct `%s` contains itself", decl->name.text);
    checker->context->uses_target |= record->progress.uses_target;
    return record->progress.is_finished && !record->progress.is_incomplete ? record->type : NULL;
}

const Field *check_field(Checker *checker, const Type *type, AstName name) {
    const Field *field = map_get_string(&check_record_of(checker, type)->fields, name.text);
    if (field)
        return field;
    Suggestion suggestion = {.written = name.text};
    for (uint32_t i = 0; i < type->count; i++)
        check_consider(&suggestion, type->fields[i].name);
    check_error(checker, name.span, "`%s` has no field `%s`%s", type->name, name.text,
                check_suggest(checker, &suggestion));
    return NULL;
}

static Global *global_named(Checker *checker, Namespace *home, const AstExpr *expr) {
    if (expr->kind == AST_NAME)
        return check_find_global(checker, home, expr->name);
    if (expr->kind != AST_MEMBER || expr->base->kind != AST_NAME)
        return NULL;
    const Global *import = check_find_global(checker, home, expr->base->name);
    if (!import || import->decl->kind != AST_DECL_IMPORT)
        return NULL;
    return check_find_global(checker, &checker->modules[import->decl->module->index],
                             expr->member.text);
}

static bool is_hidden(Checker *checker, const Global *owner, const AstExpr *expr) {
    const AstExpr *root = expr->kind == AST_MEMBER ? expr->base : expr;
    if (root->kind != AST_NAME)
        return false;
    return owner ? check_generic_named(owner->decl, root->name) >= 0
                 : check_find_local(checker, root->name) != NULL;
}

const Callable *check_template_named(Checker *checker, const Global *owner, const AstExpr *expr) {
    static const Callable vec = {.spelling = "vec", .builtin = BUILTIN_VEC};
    if (is_hidden(checker, owner, expr))
        return NULL;
    const Global *global =
        global_named(checker, owner ? owner->home : checker->context->home, expr);
    if (!global)
        return expr->kind == AST_NAME && strcmp(expr->name, vec.spelling) == 0 ? &vec : NULL;
    const bool is_template = global->decl->kind == AST_DECL_STRUCT && global->decl->generics.count;
    return is_template ? &global->callable : NULL;
}

ViewSyntax check_split_view(Checker *checker, const Global *owner, const AstExpr *type) {
    if (type->kind != AST_INDEX || type->args.count == 0 ||
        check_template_named(checker, owner, type->base))
        return (ViewSyntax){.element = type};
    return (ViewSyntax){type->base, type->args.items, type->args.count,
                        .has_leading_axes = owner && type->args.items[0].is_leading};
}

bool check_looks_like_size(const AstExpr *dimension) {
    return dimension->kind == AST_NAME && dimension->name[0] >= 'a' && dimension->name[0] <= 'z';
}

const AstExpr *check_run_time_length(Checker *checker, const AstExpr *type) {
    const ViewSyntax syntax = check_split_view(checker, NULL, type);
    for (uint32_t d = 0; d < syntax.rank; d++) {
        const AstExpr *length = syntax.dims[d].value;
        if (!check_looks_like_size(length))
            continue;
        const NameBinding *local = check_find_local(checker, length->name);
        if (local ? local->var != NULL
                  : !check_find_global(checker, checker->context->home, length->name))
            return length;
    }
    return NULL;
}

const Type *check_view_type(Checker *checker, ViewSyntax syntax, Space space, bool read_only) {
    const Type *element = check_type(checker, syntax.element);
    if (syntax.rank > MAX_RANK) {
        check_error(checker, syntax.dims[MAX_RANK].span, "a view's rank is past the limit of %d",
                    MAX_RANK);
        return NULL;
    }
    for (uint32_t i = syntax.has_leading_axes; i < syntax.rank; i++)
        if (!is_plain(checker, &syntax.dims[i]))
            return NULL;
    return element ? type_view(checker->session, element, syntax.rank, space, read_only) : NULL;
}
