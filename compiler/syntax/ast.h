// The syntax tree: what a file says, in the order that it says it. Immutable once parsed.
//
// Types are expressions. Only a file with no syntax error has a tree, so there are no error nodes.
// Names are ASCII strings, to be compared with strcmp and looked up with map_get_string.
#ifndef AMBI_SYNTAX_AST_H
#define AMBI_SYNTAX_AST_H

#include "base/session.h"

enum {
    MAX_NESTING = 256, // of brackets and blocks
    MAX_CHAIN = 10000, // of operators, or of `else if`
    // Of a declaration's tree, in which each `else if` counts as a level, as it does in the IR.
    MAX_TREE_HEIGHT = 12000,
};

typedef struct AstExpr AstExpr;
typedef struct AstStmt AstStmt;
typedef struct Module Module; // syntax/program.h

typedef struct {
    const char *text; // NULL where an optional name is absent
    Span span;
} AstName;

typedef enum {
    AST_OP_NONE, // of a plain assignment
    AST_OP_NEGATE,
    AST_OP_NOT,
    AST_OP_COMPLEMENT,
    AST_OP_MULTIPLY,
    AST_OP_DIVIDE,
    AST_OP_REMAINDER,
    AST_OP_ADD,
    AST_OP_SUBTRACT,
    AST_OP_SHIFT_LEFT,
    AST_OP_SHIFT_RIGHT,
    AST_OP_BIT_AND,
    AST_OP_BIT_XOR,
    AST_OP_BIT_OR,
    AST_OP_EQUAL,
    AST_OP_NOT_EQUAL,
    AST_OP_LESS,
    AST_OP_LESS_EQUAL,
    AST_OP_GREATER,
    AST_OP_GREATER_EQUAL,
    AST_OP_AND,
    AST_OP_OR,
} AstOperator;

// `+`, `<<`; empty for AST_OP_NONE.
const char *ast_operator_text(AstOperator op);

// `value` or `name = value`; among an AST_INDEX's, also `value..end step step` and `...value`.
typedef struct {
    AstName name;
    AstExpr *value;      // a 0 that stands in no text, if a range has no start
    AstExpr *end, *step; // or NULL
    bool is_range, is_leading;
    Span span;
} AstArg;

typedef LIST(AstArg) AstArgList;
typedef LIST(AstExpr *) AstExprList;

typedef enum {
    AST_NAME,    // `name`
    AST_INTEGER, // `integer`; never negative, and below 2^127
    AST_FLOAT,   // `real`; finite, and never negative
    AST_BOOL,    // `truth`
    AST_STRING,  // `string`
    AST_ARRAY,   // `[elements]`, perhaps with none
    AST_UNARY,   // `op` `operand`
    AST_BINARY,  // `left` `op` `right`
    AST_CHOOSE,  // `condition` ? `if_true` : `if_false`
    AST_CALL,    // `base`(`args`)
    AST_INDEX,   // `base`[`args`], perhaps with none
    AST_MEMBER,  // `base`.`member`
} AstExprKind;

typedef struct {
    uint64_t high, low;
} AstInteger;

typedef struct {
    const char *text; // with its escapes undone; ends in a NUL, and holds no other
    uint32_t length;

} AstString;

struct AstExpr {
    AstExprKind kind;
    AstOperator op;
    Span span;            // without the parentheses around it
    uint16_t parentheses; // how many pairs stand directly around it
    uint16_t chain;       // for the parser's limits
    uint16_t height;      // 1 for a leaf
    union {
        const char *name;
        AstInteger integer;
        double real;
        bool truth;
        AstString string;
        AstExprList elements;
        AstExpr *operand;
        struct {
            AstExpr *left, *right;
        };
        struct {
            AstExpr *condition, *if_true, *if_false;
        };
        struct {
            AstExpr *base;
            union {
                AstArgList args;
                AstName member;
            };
        };
    };
};

// `@name` or `@name(args)`.
typedef struct {
    AstName name;
    AstArgList args;

    Span span;
} AstAttribute;

typedef LIST(AstAttribute) AstAttributeList;

// `index in end` or `index in start..end`.
typedef struct {
    AstName index;
    AstExpr *start; // NULL if only the end is written
    AstExpr *end;
} AstAxis;

typedef LIST(AstAxis) AstAxisList;

typedef struct {
    LIST(AstStmt *) stmts;
    Span span; // braces included
    uint16_t height;
} AstBlock;

// One `if condition body` of a chain of `else if`.
typedef struct {
    bool is_const;
    AstExpr *condition;
    AstBlock *body;
    Span span; // from `const` or `if` to the end of the body
} AstArm;

typedef LIST(AstArm) AstArmList;

typedef enum {
    AST_LET,      // `binding`: a value, and perhaps a type
    AST_CONST,    // likewise
    AST_VAR,      // `binding`: a type, a value, or both
    AST_SHARED,   // `binding`: a type
    AST_BUFFER,   // `binding`: a type, and perhaps a value
    AST_ASSIGN,   // `assign`
    AST_EVALUATE, // `value`, which is any expression: the checker insists on a call
    AST_BLOCK,    // `block`
    AST_IF,       // `branch`
    AST_FOR,      // `loop`
    AST_WHILE,    // `repeat`
    AST_BREAK,
    AST_CONTINUE,
    AST_RETURN, // `value` or NULL
} AstStmtKind;

typedef struct {
    AstName name;
    AstExpr *type, *value;
} AstBinding;

typedef struct {
    AstAttributeList attributes;
    bool is_const;
    AstAxis axis;
    AstExpr *step; // or NULL
    AstBlock *body;
} AstLoop;

struct AstStmt {
    AstStmtKind kind;
    uint16_t height;
    Span span;
    union {
        AstBinding binding;
        AstExpr *value;
        AstBlock *block;
        AstLoop *loop;
        struct {
            AstOperator op; // AST_OP_ADD for `+=`, AST_OP_NONE for `=`

            AstExpr *target, *value;
        } assign;
        struct {
            AstArmList arms;     // at least one
            AstBlock *otherwise; // the last `else`, or NULL
        } branch;
        struct {
            AstExpr *condition;
            AstBlock *body;
        } repeat;
    };
};

// A compile-time parameter. `type`, `number`, `int` and `float` are AST_NAMEs like any other.
typedef struct {
    AstName name;
    AstExpr *type;          // NULL for `fn`
    AstExpr *default_value; // or NULL
    Span span;
} AstGeneric;

typedef enum { AST_MODE_VALUE, AST_MODE_IN, AST_MODE_OUT, AST_MODE_INOUT } AstMode;

// A parameter, or a field, whose mode is AST_MODE_VALUE.
typedef struct {
    AstMode mode;
    AstName name;
    AstExpr *type;
    Span span;
} AstParameter;

typedef LIST(AstGeneric) AstGenericList;
typedef LIST(AstParameter) AstParameterList;

typedef enum {
    AST_DECL_IMPORT,  // `path`, `module`; `name` is `std` or what follows `as`
    AST_DECL_CONST,   // `value`, and perhaps `type`
    AST_DECL_STRUCT,  // `generics`, `fields`
    AST_DECL_FN,      // `generics`, `parameters`, perhaps `type`, `requirements`, `body`
    AST_DECL_HOST_FN, // likewise
    AST_DECL_KERNEL,  // `generics`, `parameters`, `axes`, `threads`, `requirements`, `body`
    AST_DECL_TEST,    // `body`; `name` is its string, with its escapes undone
} AstDeclKind;

typedef struct AstDecl {
    AstDeclKind kind;
    bool is_public;
    Span span; // from the first attribute to the end
    AstName name;
    const char *doc; // its `///` lines without the slashes and one space, joined by LF; or NULL
    AstAttributeList attributes;
    AstGenericList generics;
    AstParameterList parameters, fields;
    AstExpr *type; // of a constant, or a function's result
    AstExpr *value;
    AstAxisList axes;    // after `for` or `groups`; any number
    bool is_tiled;       // a kernel with `groups` and no `threads`
    AstAxisList threads; // a kernel is a group kernel if it has any
    AstExprList requirements;
    AstBlock *body;
    AstName path;         // the string of an import; absent in `import std;`
    const Module *module; // what an import resolved to
    // Of a backward function, which stands in no text: the one whose `body` it is derived from.
    const struct AstDecl *primal;
} AstDecl;

typedef LIST(AstDecl *) AstDeclList;

typedef struct {
    const Source *source;
    AstDeclList decls;   // imports too
    LIST(Span) comments; // of every kind, in order
} AstFile;

#endif
