// launch GROUPS THREADS WORDS [host]: runs the kernel k of the OpenCL C on standard input, on one
// buffer of so many words, and prints them.
#include "emulator/emulator.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    char *source = NULL;
    size_t room = 0;
    if (count < 4 || getdelim(&source, &room, '\0', stdin) < 0)
        return 2;
    const AmdBuild build = amd_build(source, "-w");
    fputs(build.log, stderr);
    const AmdModule *module = build.code ? amd_load(build.code, build.code_bytes) : NULL;
    const size_t length = strtoul(words[3], NULL, 10);
    const uint32_t *buffer = amd_allocate(length * sizeof *buffer, count > 4);
    const AmdLaunch launch = {.groups = {strtoul(words[1], NULL, 10), 1, 1},
                              .block = {strtoul(words[2], NULL, 10), 1, 1},
                              .arguments = &buffer};
    if (!module || !amd_launch(amd_find_kernel(module, "k"), &launch))
        return 1;
    for (size_t i = 0; i < length; i++)
        printf("%u\n", buffer[i]);
    return 0;
}
