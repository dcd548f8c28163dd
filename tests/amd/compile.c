// compile OPTIONS: compiles the OpenCL C on standard input to a code object on standard output.
#include "emulator/emulator.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    char *source = NULL;
    size_t room = 0;
    if (count != 2 || getdelim(&source, &room, '\0', stdin) < 0)
        return 2;
    const AmdBuild build = amd_build(source, words[1]);
    fputs(build.log, stderr);
    return !build.code || fwrite(build.code, build.code_bytes, 1, stdout) != 1;
}
