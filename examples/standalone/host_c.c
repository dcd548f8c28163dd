// Calls a kernel from plain C, on as many threads as OpenMP has, with no Ambi library.
//
//     ambi emit gather.ambi --target c -o gather.c --launcher launch.h
//     cc -O3 -march=native -fopenmp host_c.c -o host && ./host
#include "gather.c"
#include "launch.h"

#include "gather_data.h"

int main(int argc, char **argv) {
    make_data(argc, argv);
    require(launch_gather(2, x, indexes, y, M, N, &fault).failure);
    return report();
}
