// Compiles a kernel at run time, and prints "1 4 9".
#include <ambi.h>
#include <stdio.h>

// Ambi has functions of these names inside it, which must not clash with a user's.
int text_put, session_run;

int main(void) {
    const char *source = "kernel square(inout x: i32[n]) for i in n { x[i] *= x[i]; }";
    int32_t x[] = {1, 2, 3};
    const ambi_arg view = ambi_array(AMBI_I32, x, 3);
    ambi_device *device = NULL;
    ambi_program *program = NULL;
    if (ambi_device_open(NULL, &device, NULL) ||
        ambi_compile("square.ambi", source, NULL, &program, NULL) ||
        ambi_call(device, program, "square", &view, 1, NULL))
        return 1;
    printf("%d %d %d\n", x[0], x[1], x[2]);
    ambi_program_release(program);
    ambi_device_release(device);
    return 0;
}
