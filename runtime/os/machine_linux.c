// Reads the host's cores and memory from /proc, and from cgroups of either version.
#define _GNU_SOURCE
#include "os/memory.h"

#ifdef __linux__
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { STATUS_FILE_BYTES = 4096, MOST_CORES = 8192 };

#define NO_NUMBER UINT64_MAX

static uint64_t least_of(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

// A file that cannot be read is empty.
static void read_status(const char *folder, const char *name, char text[STATUS_FILE_BYTES]) {
    char path[PATH_MAX];
    const bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path;
    const int file = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t length = file < 0 ? 0 : read(file, text, STATUS_FILE_BYTES - 1);
    text[length > 0 ? length : 0] = '\0';
    if (file >= 0)
        close(file);
}

// The number after `label`. No limit is written as `max` or -1, which both give NO_NUMBER.
static uint64_t read_number(const char *folder, const char *name, const char *label) {
    char text[STATUS_FILE_BYTES];
    read_status(folder, name, text);
    const char *at = strstr(text, label);
    if (!at)
        return NO_NUMBER;
    at += strlen(label);
    at += strspn(at, " ");
    return *at >= '0' && *at <= '9' ? strtoull(at, NULL, 10) : NO_NUMBER;
}

// A line is `ID:CONTROLLERS:PATH`, where version 2 names no controller.
static const char *cgroup_path(char *line, const char *controller, bool *is_unified) {
    char *names = strchr(line, ':'), *path = names ? strchr(++names, ':') : NULL, *rest = NULL;
    if (!path)
        return NULL;
    *path++ = '\0';
    *is_unified = !*names;
    for (const char *name; (name = strtok_r(names, ",", &rest)); names = NULL)
        if (strcmp(name, controller) == 0)
            return path;
    return *is_unified ? path : NULL;
}

typedef void CgroupVisitor(const char *folder, bool is_unified, void *context);

// Each ancestor limits the process too. A container may see only the one that is its root.
static void visit_cgroups(const char *root, const char *controller, CgroupVisitor *visit,
                          void *context) {
    char lines[STATUS_FILE_BYTES], folder[PATH_MAX], *rest = NULL;
    read_status(root, "proc/self/cgroup", lines);
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        bool is_unified = false;
        const char *path = cgroup_path(line, controller, &is_unified);
        for (const char *end = path ? strchr(path, '\0') : NULL; end;
             end = memrchr(path, '/', (size_t)(end - path)))
            if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%.*s", root,
                         is_unified ? "" : controller, (int)(end - path),
                         path) < (int)sizeof folder)
                visit(folder, is_unified, context);
    }
}

static void limit_cores(const char *folder, bool is_unified, void *context) {
    uint64_t *cores = context;
    const uint64_t quota = read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", "");
    const uint64_t period = is_unified ? read_number(folder, "cpu.max", " ")
                                       : read_number(folder, "cpu.cfs_period_us", "");
    if (quota && quota != NO_NUMBER && period && period != NO_NUMBER)
        *cores = least_of(*cores, (quota - 1) / period + 1);
}

uint32_t machine_cores(const char *root) {
    cpu_set_t mask[MOST_CORES / CPU_SETSIZE];
    uint64_t cores =
        sched_getaffinity(0, sizeof mask, mask) == 0 ? (uint64_t)CPU_COUNT_S(sizeof mask, mask) : 1;
    visit_cgroups(root, "cpu", limit_cores, &cores);
    return (uint32_t)cores;
}

// Files' pages count as used, but give way.
static uint64_t cgroup_usage(const char *folder, bool is_unified) {
    static const char *const CACHES[][2] = {{"\ntotal_inactive_file", "\ntotal_active_file"},
                                            {"\ninactive_file", "\nactive_file"}};
    uint64_t used =
        read_number(folder, is_unified ? "memory.current" : "memory.usage_in_bytes", "");
    for (size_t i = 0; used != NO_NUMBER && i < COUNT_OF(*CACHES); i++) {
        const uint64_t cached = read_number(folder, "memory.stat", CACHES[is_unified][i]);
        used -= cached == NO_NUMBER ? 0 : least_of(cached, used);
    }
    return used == NO_NUMBER ? 0 : used;
}

typedef struct {
    uint64_t physical;
    MachineMemory memory;
} MemorySurvey;

static void limit_memory(const char *folder, bool is_unified, void *context) {
    MemorySurvey *survey = context;
    const uint64_t limit =
        read_number(folder, is_unified ? "memory.max" : "memory.limit_in_bytes", "");
    if (limit >= survey->physical)
        return;
    survey->memory.total = least_of(survey->memory.total, limit);
    survey->memory.available = least_of(survey->memory.available,
                                        limit - least_of(limit, cgroup_usage(folder, is_unified)));
}

MachineMemory machine_memory(const char *root) {
    const uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:");
    MemorySurvey survey = {physical,
                           {physical, kibibytes == NO_NUMBER ? physical : kibibytes * 1024}};
    visit_cgroups(root, "memory", limit_memory, &survey);
    return survey.memory;
}

void os_identify_arm(Text *identity) {
    char model[32] = "";
    FILE *file = fopen("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "re");
    if (file) {
        (void)!fread(model, 1, sizeof model - 1, file);
        (void)fclose(file);
    }
    text_format(identity, "%lx %lx %s\n", getauxval(AT_HWCAP), getauxval(AT_HWCAP2), model);
}
#endif
