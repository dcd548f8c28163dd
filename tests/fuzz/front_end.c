// A libFuzzer target: any bytes as a source file, through to both emitters.
#include "ambi_compiler.h"
#include "syntax/parse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

// Equal for tokens that can mostly stand in each other's place; 0 for the rest.
static int token_class(Token token) {
    if (token_is_name(token))
        return 1;
    if (token_is_number(token))
        return 2;
    return token.kind >= TOKEN_OR && token.kind <= TOKEN_PERCENT ? 3 : 0;
}

// Evenly among the tokens of a class, or of any class if that is 0.
static Token random_token(const char *text, int wanted, unsigned *seed) {
    Token chosen = {0};
    int seen = 0;
    for (Token token = lexer_scan(text, 0); token.kind != TOKEN_END;
         token = lexer_scan(text, token.end))
        if ((wanted ? token_class(token) == wanted : token_class(token) != 0) &&
            rand_r(seed) % ++seen == 0)
            chosen = token;
    return chosen;
}

// Few changes of bytes get past the parser, so two in three put one token in the place of another.
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed) {
    char *text = seed % 3 ? strndup((const char *)bytes, size) : NULL;
    const Token old = text ? random_token(text, 0, &seed) : (Token){0};
    const Token new = text ? random_token(text, token_class(old), &seed) : old;
    const size_t length = new.end - new.start, rest = size - old.end;
    const bool fits = old.start != new.start &&old.start + length + rest <= capacity;
    if (fits) {
        memmove(bytes + old.start + length, bytes + old.end, rest);
        memcpy(bytes + old.start, text + new.start, length);
    }
    free(text);
    return fits ? old.start + length + rest : LLVMFuzzerMutate(bytes, size, capacity);
}

static void provide_import(void *context, const char *importer, const char *path,
                           ambi_import *import) {
    static const char text[] = "pub struct Pair[T: type] { first: T, second: u8 }\n"
                               "pub const N = 4;\n"
                               "pub fn twice[T: number](x: T) -> T { return x + x; }\n";
    (void)context, (void)importer;
    if (strstr(path, ".ambi"))
        ambi_import_provide(import, path, text, sizeof text - 1);
}

// A mistake in the source is the only failure allowed.
static void judge_outcome(ambi_error *error) {
    if (error && ambi_error_status(error) != AMBI_ERROR_COMPILE) {
        fprintf(stderr, "%s\n", ambi_error_message(error));
        abort();
    }
    ambi_error_release(error);
}

static void emit_program(const ambi_program *program, ambi_dialect dialect, uint32_t assumptions) {
    ambi_target *target = NULL;
    ambi_output *output = NULL;
    ambi_error *error = NULL;
    if (ambi_target_create(dialect, NULL, &target, &error) == AMBI_OK &&
        ambi_emit(program, target, NULL, 0, assumptions, &output, &error) == AMBI_OK &&
        dialect == AMBI_DIALECT_OPENCL)
        ambi_check(program, target, NULL, &error);
    judge_outcome(error);
    ambi_output_release(output);
    ambi_target_release(target);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    ambi_options *options = NULL;
    ambi_program *program = NULL;
    ambi_error *error = NULL;
    if (ambi_options_create(&options, &error) == AMBI_OK) {
        ambi_options_set_import_callback(options, provide_import, NULL);
        ambi_options_set_math(options, (ambi_math)(size % 3));
        ambi_options_set_debug(options, size % 5 == 0);
        ambi_compile_bytes("fuzz.ambi", bytes, size, options, &program, &error);
    }
    judge_outcome(error);
    if (program) {
        emit_program(program, AMBI_DIALECT_CUDA, size % 16);
        emit_program(program, AMBI_DIALECT_OPENCL, size / 16 % 16);
    }
    ambi_program_release(program);
    ambi_options_release(options);
    return 0;
}
