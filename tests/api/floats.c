// The caller's floating-point environment reaches nothing of Ambi's, and is left as it was. It is
// odd from before the device is opened, since a driver's threads inherit it.
#include "support.h"

#include <fenv.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#define FLUSH_SUBNORMALS() _mm_setcsr(_mm_getcsr() | 0x8040)
#define CONTROL_WORD() _mm_getcsr()
#else
#define FLUSH_SUBNORMALS() (void)0
#define CONTROL_WORD() 0
#endif

static const char SOURCE[] =
    "import \"tenth.ambi\" as tenth;\n"
    "kernel echo(v: f32, out y: f32[3]) {\n"
    "    y[0] = v; y[1] = v / 3; y[2] = f32(tenth.TENTH);\n"
    "    print(\"{} {} {}\", v, 0.3, f32(1e-40));\n"
    "}\n"
    "host fn third(v: f64, out y: f64[3]) { y[0] = v / 3; y[1] = tenth.TENTH; y[2] = 1e-320; }\n"
    "host fn spin() { while true {} }\n";

static unsigned control_word;
static int callbacks, strays;

static void make_odd(int rounding) {
    fesetround(rounding);
    FLUSH_SUBNORMALS();
    feclearexcept(FE_ALL_EXCEPT);
    control_word = CONTROL_WORD();
}

static bool is_as_made(int rounding) {
    return fegetround() == rounding && CONTROL_WORD() == control_word &&
           !fetestexcept(FE_ALL_EXCEPT);
}

static int note_callback(void *context) {
    (void)context;
    strays += !is_as_made(FE_DOWNWARD);
    return ++callbacks;
}

static void provide(void *context, const char *importer, const char *path, ambi_import *import) {
    static const char TEXT[] = "pub const TENTH: f64 = 0.1;";
    (void)importer, (void)note_callback(context);
    ambi_import_provide(import, path, TEXT, strlen(TEXT));
}

static void collect(void *context, const char *text, size_t length) {
    (void)note_callback(NULL);
    strncat(context, text, length);
}

static ambi_program *compile_source(void) {
    ambi_options *options = NULL;
    ambi_program *made = NULL;
    OK(ambi_options_create(&options, &error));
    ambi_options_set_import_callback(options, provide, NULL);
    OK(ambi_compile("floats.ambi", SOURCE, options, &made, &error));
    ambi_options_release(options);
    return made;
}

#define WORDS(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})

TEST(arguments_constants_results_and_prints_are_rounded_to_nearest) {
    char printed[128] = "";
    uint32_t y[3];
    uint64_t z[3];
    make_odd(FE_DOWNWARD);
    callbacks = strays = 0;
    ambi_program *own = compile_source();
    ambi_device_set_print(device, collect, printed);
    OK(ambi_call(device, own, "echo", ARGS(ambi_float(0.1), ambi_array(AMBI_F32, y, 3)), &error));
    expect_bytes(y, WORDS(uint32_t, 0x3DCCCCCD, 0x3D088889, 0x3DCCCCCD));
    OK(ambi_call(device, own, "echo", ARGS(ambi_float(1e-40), ambi_array(AMBI_F32, y, 3)), &error));
    assert_int_equal(y[0], 0x116C2);
    ambi_device_set_print(device, NULL, NULL);
    assert_string_equal(printed, "0.1 0.3 1e-40\n1e-40 0.3 1e-40\n");
    OK(ambi_call(device, own, "third", ARGS(ambi_int(5), ambi_array(AMBI_F64, z, 3)), &error));
    expect_bytes(z, WORDS(uint64_t, 0x3FFAAAAAAAAAAAAB, 0x3FB999999999999A, 2024));
    ambi_device_set_interrupt(device, note_callback, NULL);
    FAILS(ambi_call(device, own, "spin", NULL, 0, &error), AMBI_ERROR_INTERRUPTED, "");
    ambi_device_set_interrupt(device, NULL, NULL);
    ambi_program_release(own);
    assert_true(is_as_made(FE_DOWNWARD));
    assert_int_equal(callbacks, 4);
    assert_int_equal(strays, 0);
}

static ambi_output *emit_source(void) {
    ambi_program *own = compile_source();
    ambi_target *target = NULL;
    ambi_output *output = NULL;
    OK(ambi_target_create(AMBI_DIALECT_CUDA, NULL, &target, &error));
    OK(ambi_emit(own, target, NULL, 0, 0, &output, &error));
    ambi_target_release(target);
    ambi_program_release(own);
    return output;
}

TEST(emitted_text_is_the_same) {
    make_odd(FE_TOWARDZERO);
    ambi_output *odd = emit_source();
    fesetenv(FE_DFL_ENV);
    ambi_output *plain = emit_source();
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
    assert_string_equal(ambi_output_text(odd), ambi_output_text(plain));
    ambi_output_release(odd);
    ambi_output_release(plain);
}

// Rounded upward, this would be infinite.
TEST(shapes_take_what_a_launch_would) {
    ambi_entry *as_f32 = prepare_on(device, "as_f32");
    ambi_arg shapes[2];
    make_odd(FE_UPWARD);
    OK(ambi_entry_shapes(as_f32, ARGS(ambi_float(0x1.fffffe8p127)), shapes, &error));
    assert_true(is_as_made(FE_UPWARD));
    ambi_entry_release(as_f32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_constants_results_and_prints_are_rounded_to_nearest),
        cmocka_unit_test(emitted_text_is_the_same),
        cmocka_unit_test(shapes_take_what_a_launch_would),
    };
    make_odd(FE_DOWNWARD);
    return RUN_TESTS(tests);
}
