// `small_stack FILE [peak]`: compiles a file and emits it in both dialects, as an embedder might:
// in the user's locale, on a thread with a stack of 512 KiB. It prints the texts or the error, and
// with a second argument its peak of memory too.
#include <ambi_compiler.h>

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static void *compile_and_emit(void *path) {
    ambi_program *program = NULL;
    ambi_error *error = NULL;
    ambi_compile_file(path, NULL, &program, &error);
    for (int dialect = AMBI_DIALECT_CUDA; !error && dialect <= AMBI_DIALECT_HIP; dialect++) {
        ambi_target *target = NULL;
        ambi_output *output = NULL;
        if (ambi_target_create(dialect, NULL, &target, &error) == AMBI_OK &&
            ambi_emit(program, target, NULL, 0, 0, &output, &error) == AMBI_OK)
            fputs(ambi_output_text(output), stdout);
        ambi_output_release(output);
        ambi_target_release(target);
    }
    ambi_program_release(program);
    return error;
}

// getrusage would count the process that this one was forked from.
static void print_peak_memory(void) {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            fputs(line, stderr);
    if (status)
        fclose(status);
}

int main(int count, char **words) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *error = NULL;
    if (count < 2 || !setlocale(LC_ALL, "") || pthread_attr_init(&attributes) ||
        pthread_attr_setstacksize(&attributes, 512 << 10) ||
        pthread_create(&thread, &attributes, compile_and_emit, words[1]) ||
        pthread_join(thread, &error))
        return 2;
    printf("// Ambi %s, in a locale that writes %.1f\n", ambi_version(), 0.5);
    fputs(ambi_error_message(error), stderr);
    if (count > 2)
        print_peak_memory();
    const int status = error != NULL;
    ambi_error_release(error);
    return status;
}
