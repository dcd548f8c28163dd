// Calls a kernel from plain C, on as many threads as OpenMP has, with no Ambi library.
//
//     ambi emit gather.ambi --target c -o gather.c
//     cc -O3 -march=native -fopenmp host_c.c -o host && ./host
#include "gather.c"

#include <stdio.h>
#include <stdlib.h>

enum { M = 100, N = 1000, PARTS = 4 };

int main(int argc, char **argv) {
    static float x[M], y[N];
    static int index[N];
    for (int i = 0; i < N; i++) {
        x[i % M] = (float)(i % M);
        index[i] = i * 7 % M;
    }
    if (argc > 1)
        index[N / 2] = (int)strtol(argv[1], NULL, 10);
    FaultRecord_ fault = {0};
#pragma omp parallel for
    for (int part = 0; part < PARTS; part++)
        gather_ambi(2, x, index, y, M, N, &fault, 0, part, PARTS);
    if (fault.site_) {
        printf("index %lld is out of range (length %lld)\n", fault.numbers_[0], fault.numbers_[1]);
        return 1;
    }
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += y[i];
    printf("sum = %.0f\n", sum);
    return 0;
}
