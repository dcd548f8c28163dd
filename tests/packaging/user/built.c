// Calls a kernel through the header that `ambi build` wrote, and prints what it made of 1 2 3.
#include "scale.h"

#include <stdio.h>

int main(void) {
    int32_t x[] = {1, 2, 3};
    ambi_device *device = NULL;
    ambi_program *program = NULL;
    if (ambi_device_open(NULL, &device, NULL) || scale_load(&program, NULL) ||
        scale_apply(device, program, x, 3, NULL))
        return 1;
    printf("%d %d %d\n", x[0], x[1], x[2]);
    ambi_program_release(program);
    ambi_device_release(device);
    return 0;
}
