// What the hosts share: the data, and the report. Include it after the launcher.
#ifndef GATHER_DATA_H
#define GATHER_DATA_H

enum { M = 100, N = 5000 };

static float x[M], y[N];
static int32_t indexes[N];
static ambi_fault_record fault;

static void require(const char *failure) {
    if (failure) {
        fprintf(stderr, "failed: %s\n", failure);
        exit(1);
    }
}

// A number on the command line replaces the last index.
static void make_data(int argc, char **argv) {
    for (int i = 0; i < M; i++)
        x[i] = (float)i;
    for (int i = 0; i < N; i++)
        indexes[i] = i % M;
    indexes[N - 1] = argc > 1 ? (int32_t)strtol(argv[1], NULL, 10) : 0;
}

static int report(void) {
    if (fault.site) {
        char message[1024];
        launch_describe_fault(&fault, message, sizeof message);
        puts(message);
        return 1;
    }
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += y[i];
    printf("sum = %g\n", sum);
    return 0;
}

#endif
