// What both hosts share: the data, and how to launch `gather` as its reflection says.
#ifndef PLAN_H
#define PLAN_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { M = 100, N = 5000, MAX_ARGUMENTS = 16 };

typedef struct {
    uint32_t site, tag;
    int64_t numbers[3];
} FaultRecord;

// Each memory is a device pointer in CUDA and a cl_mem in OpenCL.
typedef struct {
    float scale;
    void *x, *index, *y, *fault;
} Inputs;

typedef struct {
    const char *symbol;
    char flags[256];
    size_t count;
    const void *values[MAX_ARGUMENTS];
    size_t bytes[MAX_ARGUMENTS];
    size_t block[3], groups[3];
    json_t *fault_sites;
} Plan;

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static size_t number_of(const json_t *object, const char *key) {
    return (size_t)json_integer_value(json_object_get(object, key));
}

// Devices are little-endian, so a narrower integer is the start of a wide one.
static const void *argument_value(const json_t *argument, const Inputs *inputs) {
    static const int64_t m = M, n = N, zero = 0;
    const char *pass = text_of(argument, "pass");
    const char *of = text_of(argument, "of");
    if (strcmp(pass, "value") == 0)
        return &inputs->scale;
    if (strcmp(pass, "view") == 0)
        return strcmp(of, "x") == 0   ? &inputs->x
               : strcmp(of, "y") == 0 ? &inputs->y
                                      : &inputs->index;
    if (strcmp(pass, "fault") == 0)
        return &inputs->fault;
    if (strcmp(pass, "size") == 0 || strcmp(pass, "count") == 0)
        return strcmp(of, "m") == 0 ? &m : &n;
    return &zero; // an offset, the axis' start, or the tag
}

// The one axis is N long, which is too short to reach a grid's limit.
static void plan_geometry(Plan *plan, const json_t *kernel) {
    for (size_t i = 0; i < 3; i++) {
        const json_t *rule = json_array_get(json_object_get(kernel, "grid"), i);
        const size_t count = json_array_size(json_object_get(rule, "axes")) ? N : 1;
        const size_t per_group = number_of(rule, "per_group");
        plan->groups[i] = (count + number_of(rule, "padding") + per_group - 1) / per_group;
        plan->block[i] =
            (size_t)json_integer_value(json_array_get(json_object_get(kernel, "block"), i));
    }
}

// The plan points into `inputs`, and into JSON that is kept until the program ends.
static void plan_launch(Plan *plan, const char *reflection_path, const Inputs *inputs) {
    static json_t *reflection;
    reflection = json_load_file(reflection_path, 0, NULL);
    require(strcmp(text_of(reflection, "format"), "ambi-reflection") == 0 &&
                number_of(reflection, "version") == 1,
            "reading version 1 of the reflection");
    const json_t *kernel = json_array_get(json_object_get(reflection, "kernels"), 0);
    memset(plan, 0, sizeof *plan);
    plan->symbol = text_of(kernel, "symbol");
    plan->fault_sites = json_object_get(kernel, "fault_sites");
    plan_geometry(plan, kernel);

    size_t i = 0;
    json_t *item = NULL;
    json_array_foreach(json_object_get(reflection, "build_flags"), i, item) {
        const size_t used = strlen(plan->flags);
        snprintf(plan->flags + used, sizeof plan->flags - used, "%s ", json_string_value(item));
    }
    json_array_foreach(json_object_get(kernel, "arguments"), i, item) {
        require(plan->count < MAX_ARGUMENTS, "holding the arguments");
        plan->values[plan->count] = argument_value(item, inputs);
        plan->bytes[plan->count++] =
            number_of(item, "bytes") ? number_of(item, "bytes") : sizeof(void *);
    }
}

static void make_data(float x[M], int32_t index[N], int32_t last_index) {
    for (int i = 0; i < M; i++)
        x[i] = (float)i;
    for (int i = 0; i < N; i++)
        index[i] = i < N - 1 ? i % M : last_index;
}

static int report(const Plan *plan, const FaultRecord *fault, const float y[N]) {
    if (fault->site) {
        const json_t *site = json_array_get(plan->fault_sites, fault->site - 1);
        printf("line %zu: index %lld is out of range for %s (length %lld)\n",
               number_of(site, "line"), (long long)fault->numbers[0], text_of(site, "subject"),
               (long long)fault->numbers[1]);
        return 1;
    }
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += y[i];
    printf("sum = %g\n", sum);
    return 0;
}

#endif
