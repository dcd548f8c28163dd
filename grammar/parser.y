// The grammar. Types are expressions, which keeps it LALR(1) with no feedback to the scanner.
%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {grammar_}
%define api.token.prefix {TOKEN_}
%define api.token.raw
%define api.value.type union
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%param {Parser *p}

%code requires {
#include "syntax/construct.h"
}

%code provides {
// The next token, with its value and place.
int grammar_lex(GRAMMAR_STYPE *value, Span *span, Parser *p);
// A keyword or punctuation as it is written.
const char *grammar_spelling(int kind);
}

%code {
#include "syntax/parse.h"

// A rule's place leaves out those of its parts that are absent.
#define YYLLOC_DEFAULT(span, parts, count) ((span) = parser_join_spans(&(parts)[1], count))

// The stacks grow in the session, so that leaving an action by a jump leaks nothing.
#define yyoverflow(message, states, states_bytes, values, values_bytes, spans, spans_bytes, size) \
    do {                                                                                           \
        *(states) = parser_grow_stack(p, *(states), (size_t)(states_bytes), (size_t)*(size));      \
        *(values) = parser_grow_stack(p, *(values), (size_t)(values_bytes), (size_t)*(size));      \
        *(spans) = parser_grow_stack(p, *(spans), (size_t)(spans_bytes), (size_t)*(size));         \
        *(size) *= 2;                                                                              \
    } while (0)

#define APPEND(list, item) PUSH(p->session, list, item)

static void grammar_error(const Span *span, Parser *p, const char *message);
}

// syntax/token.h relies on the order within each group.
%token END 0
%token NAME BUFFER "buffer" GROUPS "groups" HOST "host" INOUT "inout" OUT "out" REQUIRES "requires"
       SHARED "shared" STEP "step" TEST "test" THREADS "threads"
%token AS "as" BREAK "break" CONST "const" CONTINUE "continue" ELSE "else" FALSE "false" FN "fn"
       FOR "for" IF "if" IMPORT "import" IN "in" KERNEL "kernel" LET "let" PUB "pub" RETURN "return"
       STRUCT "struct" TRUE "true" VAR "var" WHILE "while"
%token <AstInteger> INTEGER
%token <double> FLOAT
%token BARE_POINT LEADING_ZERO BARE_HEX_FRACTION
%token <AstString> STRING
%token <AstOperator> COMPOUND_ASSIGN
%token OPEN_PAREN "(" OPEN_BRACKET "[" COLON ":" ASSIGN "=" COMMA "," SEMICOLON ";" CLOSE_PAREN ")"
       CLOSE_BRACKET "]" OPEN_BRACE "{" CLOSE_BRACE "}" DOT "." DOTS ".." ELLIPSIS "..." OPEN_STEP ARROW "->" AT "@"
%token QUESTION "?" OR "||" AND "&&" EQUAL "==" NOT_EQUAL "!=" LESS "<" LESS_EQUAL "<=" GREATER ">"
       GREATER_EQUAL ">=" BAR "|" CARET "^" AMPERSAND "&" SHIFT_LEFT "<<" SHIFT_RIGHT ">>" PLUS "+"
       MINUS "-" STAR "*" SLASH "/" PERCENT "%" NOT "!" TILDE "~"

%right "?"
%left "||"
%left "&&"
%nonassoc "==" "!=" "<" "<=" ">" ">="
%left "|"
%left "^"
%left "&"
%left "<<" ">>"
%left "+" "-"
%left "*" "/" "%"
%precedence "!" "~"

// These the scanner finds, and no rule accepts.
%token LINE_END COMMENT DIRECTIVE OPEN_COMMENT OPEN_STRING SINGLE_QUOTED FOREIGN_OPERATOR STRAY
// These stand in no text. After a mistake, syntax/recover.c skips ahead and sends a RESUME.
%token START_FILE START_EXPRESSION RESUME RESUME_AT_BLOCK
%token KIND_COUNT

%type <AstName> name
%type <AstExpr *> expr postfix primary annotation initializer result step bound
%type <AstExprList> elements element_list requirements
%type <AstArg> arg index
%type <AstArgList> args arg_list indexes index_list
%type <AstAttribute> attribute
%type <AstAttributeList> attributes some_attributes
%type <AstAxis> axis
%type <AstAxisList> axes
%type <AstArm> arm
%type <AstArmList> arms
%type <AstBlock *> block stmts
%type <AstStmt *> stmt
%type <AstLoop> loop
%type <AstGeneric> generic
%type <AstGenericList> generics generic_list
%type <AstMode> mode
%type <AstParameter> parameter field
%type <AstParameterList> parameters parameter_list fields field_list
%type <AstDecl *> decl function geometry
%type <bool> visibility constness

%%

start
    : START_FILE decls
    | START_EXPRESSION expr { p->expression = $2; }
    ;

decls
    : %empty
    | decls "import" name ";"             { ast_add_std_import(p, $3, parser_join_spans(&@2, 3)); }
    | decls "import" STRING "as" name ";" { ast_add_import(p, (AstName){$3.text, @3}, $5, parser_join_spans(&@2, 5)); }
    | decls attributes visibility decl    { ast_add_decl(p, $4, $2, $3, &@2); }
    | decls resumption
    | decls resumption_at_block block
    ;

resumption: error RESUME { yyerrok; } ;
resumption_at_block: error RESUME_AT_BLOCK { yyerrok; } ;

visibility: %empty { $$ = false; } | "pub" { $$ = true; } ;

decl
    : "const" name annotation "=" expr ";"  { $$ = ast_constant(p, $2, $3, $5); }
    | "struct" name generics "{" fields "}" { $$ = ast_struct(p, $2, $3, $5); }
    | "fn" function                         { $$ = $2; }
    | "host" "fn" function                  { $$ = $3; $$->kind = AST_DECL_HOST_FN; }
    | "kernel" name generics parameters geometry requirements block
                                            { $$ = ast_routine($5, $2, $3, $4, $6, $7); }
    | "test" STRING block                   { $$ = ast_test(p, (AstName){$2.text, @2}, $3); }
    ;

function
    : name generics parameters result requirements block
      { $$ = ast_routine(ast_function(p, $4), $1, $2, $3, $5, $6); }
    ;

result: %empty { $$ = NULL; } | "->" postfix { $$ = $2; } ;

geometry
    : %empty                       { $$ = ast_kernel(p, (AstAxisList){0}, (AstAxisList){0}); }
    | "for" axes                   { $$ = ast_kernel(p, $2, (AstAxisList){0}); }
    | "groups" axes                { $$ = ast_kernel(p, $2, (AstAxisList){0}); $$->is_tiled = true; }
    | "groups" axes "threads" axes { $$ = ast_kernel(p, $2, $4); }
    ;

axes
    : axis          { $$ = (AstAxisList){0}; APPEND($$, $1); }
    | axes "," axis { $$ = $1; APPEND($$, $3); }
    ;

axis
    : name "in" expr           { $$ = (AstAxis){$1, NULL, $3}; }
    | name "in" expr ".." expr { $$ = (AstAxis){$1, $3, $5}; }
    ;

requirements
    : %empty                       { $$ = (AstExprList){0}; }
    | requirements "requires" expr { $$ = $1; APPEND($$, $3); }
    ;

comma: %empty | "," ;

generics
    : %empty                     { $$ = (AstGenericList){0}; }
    | "[" "]"                    { $$ = (AstGenericList){0}; }
    | "[" generic_list comma "]" { $$ = $2; }
    ;

generic_list
    : generic                  { $$ = (AstGenericList){0}; APPEND($$, $1); }
    | generic_list "," generic { $$ = $1; APPEND($$, $3); }
    ;

generic
    : name ":" postfix initializer { $$ = (AstGeneric){$1, $3, $4, @$}; }
    | name ":" "fn" initializer    { $$ = (AstGeneric){$1, NULL, $4, @$}; }
    ;

parameters
    : "(" ")"                      { $$ = (AstParameterList){0}; }
    | "(" parameter_list comma ")" { $$ = $2; }
    ;

parameter_list
    : parameter                    { $$ = (AstParameterList){0}; APPEND($$, $1); }
    | parameter_list "," parameter { $$ = $1; APPEND($$, $3); }
    ;

parameter
    : field
    | mode field { $$ = (AstParameter){$1, $2.name, $2.type, @$}; }
    ;

mode
    : "in"    { $$ = AST_MODE_IN; }
    | "out"   { $$ = AST_MODE_OUT; }
    | "inout" { $$ = AST_MODE_INOUT; }
    ;

fields: %empty { $$ = (AstParameterList){0}; } | field_list comma { $$ = $1; } ;

field_list
    : field                { $$ = (AstParameterList){0}; APPEND($$, $1); }
    | field_list "," field { $$ = $1; APPEND($$, $3); }
    ;

field: name ":" postfix { $$ = (AstParameter){AST_MODE_VALUE, $1, $3, @$}; } ;

attributes: %empty { $$ = (AstAttributeList){0}; } | some_attributes ;

some_attributes
    : attribute                 { $$ = (AstAttributeList){0}; APPEND($$, $1); }
    | some_attributes attribute { $$ = $1; APPEND($$, $2); }
    ;

attribute
    : "@" name              { $$ = (AstAttribute){$2, {0}, @$}; }
    | "@" name "(" args ")" { $$ = (AstAttribute){$2, $4, @$}; }
    ;

block: "{" stmts "}" { $$ = $2; $$->span = @$; } ;

stmts
    : %empty           { $$ = ast_block(p); }
    | stmts stmt       { $$ = ast_add_stmt(p, $1, $2); }
    | stmts resumption { $$ = $1; }
    ;

stmt
    : "let" name annotation "=" expr ";"        { $$ = ast_binding(p, AST_LET, (AstBinding){$2, $3, $5}, @$); }
    | "const" name annotation "=" expr ";"      { $$ = ast_binding(p, AST_CONST, (AstBinding){$2, $3, $5}, @$); }
    | "var" name ":" postfix initializer ";"    { $$ = ast_binding(p, AST_VAR, (AstBinding){$2, $4, $5}, @$); }
    | "var" name "=" expr ";"                   { $$ = ast_binding(p, AST_VAR, (AstBinding){$2, NULL, $4}, @$); }
    | "shared" name ":" postfix ";"             { $$ = ast_binding(p, AST_SHARED, (AstBinding){$2, $4, NULL}, @$); }
    | "buffer" name ":" postfix initializer ";" { $$ = ast_binding(p, AST_BUFFER, (AstBinding){$2, $4, $5}, @$); }
    | expr "=" expr ";"                         { $$ = ast_assign(p, $1, AST_OP_NONE, $3, @$); }
    | expr COMPOUND_ASSIGN expr ";"             { $$ = ast_assign(p, $1, $2, $3, @$); }
    | expr ";"                                  { $$ = ast_simple(p, AST_EVALUATE, $1, @$); }
    | block                                     { $$ = ast_nested(p, $1); }
    | arms                                      { $$ = ast_if(p, $1, NULL, @$); }
    | arms "else" block                         { $$ = ast_if(p, $1, $3, @$); }
    | loop                                      { $$ = ast_for(p, &$1, (AstAttributeList){0}, @$); }
    | some_attributes loop                      { $$ = ast_for(p, &$2, $1, @$); }
    | "while" expr block                        { $$ = ast_while(p, $2, $3, @$); }
    | "break" ";"                               { $$ = ast_simple(p, AST_BREAK, NULL, @$); }
    | "continue" ";"                            { $$ = ast_simple(p, AST_CONTINUE, NULL, @$); }
    | "return" ";"                              { $$ = ast_simple(p, AST_RETURN, NULL, @$); }
    | "return" expr ";"                         { $$ = ast_simple(p, AST_RETURN, $2, @$); }
    ;

annotation: %empty { $$ = NULL; } | ":" postfix { $$ = $2; } ;
initializer: %empty { $$ = NULL; } | "=" expr { $$ = $2; } ;
constness: %empty { $$ = false; } | "const" { $$ = true; } ;

// Left recursion keeps a long `else if` off the stack. A body whose head had a mistake is read as
// an arm, since an `else` may follow.
arms
    : arm                       { $$ = ast_add_arm(p, (AstArmList){0}, $1); }
    | arms "else" arm           { $$ = ast_add_arm(p, $1, $3); }
    | resumption_at_block block { $$ = (AstArmList){0}; }
    ;

arm: constness "if" expr block { $$ = (AstArm){$1, $3, $4, @$}; } ;

loop: constness "for" axis step block { $$ = (AstLoop){{0}, $1, $3, $4, $5}; } ;

step: %empty { $$ = NULL; } | "step" expr { $$ = $2; } ;

expr
    : postfix
    | "-" expr %prec "!"               { $$ = ast_unary(p, AST_OP_NEGATE, $2, @$); }
    | "!" expr                         { $$ = ast_unary(p, AST_OP_NOT, $2, @$); }
    | "~" expr                         { $$ = ast_unary(p, AST_OP_COMPLEMENT, $2, @$); }
    | expr "*" expr                    { $$ = ast_binary(p, $1, AST_OP_MULTIPLY, @2, $3, @$); }
    | expr "/" expr                    { $$ = ast_binary(p, $1, AST_OP_DIVIDE, @2, $3, @$); }
    | expr "%" expr                    { $$ = ast_binary(p, $1, AST_OP_REMAINDER, @2, $3, @$); }
    | expr "+" expr                    { $$ = ast_binary(p, $1, AST_OP_ADD, @2, $3, @$); }
    | expr "-" expr                    { $$ = ast_binary(p, $1, AST_OP_SUBTRACT, @2, $3, @$); }
    | expr "<<" expr                   { $$ = ast_binary(p, $1, AST_OP_SHIFT_LEFT, @2, $3, @$); }
    | expr ">>" expr                   { $$ = ast_binary(p, $1, AST_OP_SHIFT_RIGHT, @2, $3, @$); }
    | expr "&" expr                    { $$ = ast_binary(p, $1, AST_OP_BIT_AND, @2, $3, @$); }
    | expr "^" expr                    { $$ = ast_binary(p, $1, AST_OP_BIT_XOR, @2, $3, @$); }
    | expr "|" expr                    { $$ = ast_binary(p, $1, AST_OP_BIT_OR, @2, $3, @$); }
    | expr "==" expr                   { $$ = ast_binary(p, $1, AST_OP_EQUAL, @2, $3, @$); }
    | expr "!=" expr                   { $$ = ast_binary(p, $1, AST_OP_NOT_EQUAL, @2, $3, @$); }
    | expr "<" expr                    { $$ = ast_binary(p, $1, AST_OP_LESS, @2, $3, @$); }
    | expr "<=" expr                   { $$ = ast_binary(p, $1, AST_OP_LESS_EQUAL, @2, $3, @$); }
    | expr ">" expr                    { $$ = ast_binary(p, $1, AST_OP_GREATER, @2, $3, @$); }
    | expr ">=" expr                   { $$ = ast_binary(p, $1, AST_OP_GREATER_EQUAL, @2, $3, @$); }
    | expr "&&" expr                   { $$ = ast_binary(p, $1, AST_OP_AND, @2, $3, @$); }
    | expr "||" expr                   { $$ = ast_binary(p, $1, AST_OP_OR, @2, $3, @$); }
    | expr "?" expr ":" expr %prec "?" { $$ = ast_choose(p, $1, $3, $5, @$); }
    ;

postfix
    : primary
    | postfix "(" args ")"    { $$ = ast_apply(p, AST_CALL, $1, $3, @$); }
    | postfix "[" indexes "]" { $$ = ast_apply(p, AST_INDEX, $1, $3, @$); }
    | postfix "." name        { $$ = ast_member(p, $1, $3, @$); }
    ;

primary
    : name             { $$ = ast_leaf(p, AST_NAME, @$); $$->name = $1.text; }
    | INTEGER          { $$ = ast_leaf(p, AST_INTEGER, @$); $$->integer = $1; }
    | FLOAT            { $$ = ast_leaf(p, AST_FLOAT, @$); $$->real = $1; }
    | STRING           { $$ = ast_leaf(p, AST_STRING, @$); $$->string = $1; }
    | "true"           { $$ = ast_leaf(p, AST_BOOL, @$); $$->truth = true; }
    | "false"          { $$ = ast_leaf(p, AST_BOOL, @$); }
    | "(" expr ")"     { $$ = $2; $$->parentheses++; }
    | "[" elements "]" { $$ = ast_array(p, $2, @$); }
    ;

elements: %empty { $$ = (AstExprList){0}; } | element_list comma { $$ = $1; } ;

element_list
    : expr                  { $$ = (AstExprList){0}; APPEND($$, $1); }
    | element_list "," expr { $$ = $1; APPEND($$, $3); }
    ;

args: %empty { $$ = (AstArgList){0}; } | arg_list comma { $$ = $1; } ;

arg_list
    : arg              { $$ = ast_first_arg(p, $1); }
    | arg_list "," arg { $$ = $1; APPEND($$, $3); }
    ;

arg
    : expr          { $$ = (AstArg){.value = $1, .span = @$}; }
    | name "=" expr { $$ = (AstArg){.name = $1, .value = $3, .span = @$}; }
    ;

indexes: %empty { $$ = (AstArgList){0}; } | index_list comma { $$ = $1; } ;

index_list
    : index                { $$ = ast_first_arg(p, $1); }
    | index_list "," index { $$ = $1; APPEND($$, $3); }
    ;

index
    : arg
    | "..." expr                    { $$ = (AstArg){.value = $2, .is_leading = true, .span = @$}; }
    | bound ".."                    { $$ = ast_range(p, $1, NULL, NULL, @$); }
    | bound ".." expr step          { $$ = ast_range(p, $1, $3, $4, @$); }
    | bound ".." OPEN_STEP expr     { $$ = ast_range(p, $1, NULL, $4, @$); }
    ;

bound: %empty { $$ = NULL; } | expr ;

name: word { $$ = ast_name(p, @1); } ;

word
    : NAME | "buffer" | "groups" | "host" | "inout" | "out" | "requires" | "shared" | "step"
    | "test" | "threads"
    ;

%%

const char *grammar_spelling(int kind) {
    return yysymbol_name((yysymbol_kind_t)kind);
}

static int yyreport_syntax_error(const yypcontext_t *context, Parser *p) {
    yysymbol_kind_t kinds[YYNTOKENS];
    bool expected[YYNTOKENS] = {false};
    const int count = yypcontext_expected_tokens(context, kinds, YYNTOKENS);
    for (int i = 0; i < count; i++)
        expected[kinds[i]] = true;
    parser_recover(p, parser_explain(p, expected));
    return 0;
}

// Bison calls this only if its own small stack for looking ahead is too small.
static void grammar_error(const Span *span, Parser *p, const char *message) {
    report_bug(p->session, *span, "%s", message);
}
