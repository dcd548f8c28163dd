// The values chosen for entries' @tune parameters, and their file.
//
// The file is HEADING and then a line for each choice: the kind of device, a tab, the entry under
// its defaults, a tab, and `NAME=VALUE` settings with a space between. A set is just those lines.
#define _GNU_SOURCE
#include "core/tuning.h"

#include "core/entry.h"
#include "core/recent.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char HEADING[] = "ambi-tuning 1";
static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

enum { LARGEST_FILE = 16 << 20 };

struct ambi_tuning {
    Counted counted;
    pthread_mutex_t lock;
    Text lines; // each ends in a line feed
};

static void destroy_tuning(Counted *self) {
    ambi_tuning *tuning = (ambi_tuning *)self;
    pthread_mutex_destroy(&tuning->lock);
    text_free(&tuning->lines);
    free(tuning);
}

// Takes over the lines, even on failure.
static ambi_status make_tuning(Text *lines, ambi_tuning **tuning, ambi_error **error) {
    *tuning = lines->failed ? NULL : counted_create(sizeof **tuning, destroy_tuning);
    if (!*tuning) {
        text_free(lines);
        return api_fail_memory(error);
    }
    pthread_mutex_init(&(*tuning)->lock, NULL);
    (*tuning)->lines = *lines;
    return AMBI_OK;
}

ambi_status ambi_tuning_create(ambi_tuning **tuning, ambi_error **error) {
    return tuning ? make_tuning(&(Text){0}, tuning, error)
                  : fail_null(error, "the place for the tuning");
}

ambi_tuning *ambi_tuning_retain(ambi_tuning *tuning) {
    return counted_retain(tuning);
}

void ambi_tuning_release(ambi_tuning *tuning) {
    counted_release(tuning);
}

static void copy_lines(ambi_tuning *tuning, Text *out) {
    pthread_mutex_lock(&tuning->lock);
    text_put(out, text_string(&tuning->lines));
    pthread_mutex_unlock(&tuning->lock);
}

static void put_key(Text *out, const Plan *plan) {
    const ambi_device_info *info = &plan->device->info;
    text_format(out, "%s ", info->backend->name);
    for (const char *at = info->description.name; *at; at++)
        text_put_char(out, (unsigned char)*at < ' ' ? ' ' : *at);
    text_format(out, "\t%s\t", plan->request.untuned);
}

static const char *next_line(const char *line) {
    return strchr(line, '\n') + 1;
}

// Reads `NAME=VALUE` and the spaces after it. NULL if it is anything else.
static const char *read_setting(const char *at, size_t *name_length, int64_t *value) {
    *name_length = strspn(at, NAME_CHARACTERS);
    if (!*name_length || at[*name_length] != '=')
        return NULL;
    at += *name_length + 1;
    const int sign = *at == '-' ? -1 : 1;
    at += sign < 0;
    const char *end = at + strspn(at, "0123456789");
    if (end == at || (*end != ' ' && *end != '\n'))
        return NULL;
    for (*value = 0; at < end; at++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, sign * (*at - '0'), value))
            return NULL;
    return end + strspn(end, " ");
}

// A setting that the entry no longer tunes is passed over.
bool tuning_apply(Plan *plan) {
    if (!plan->tuning || !plan->tune_axes.count)
        return false;
    Text key = {.session = &plan->session};
    put_key(&key, plan);
    const char *line = text_string(&plan->tuning->lines);
    while (*line && strncmp(line, key.data, key.length) != 0)
        line = next_line(line);
    LIST(TunedValue) tuned = {0};
    for (const char *at = *line ? line + key.length : NULL; at && *at != '\n';) {
        const char *name = at;
        size_t length = 0;
        int64_t value = 0;
        at = read_setting(name, &length, &value);
        for (uint32_t i = 0; i < plan->tune_axes.count; i++) {
            const char *axis = plan->tune_axes.items[i].name;
            if (strlen(axis) == length && memcmp(axis, name, length) == 0)
                PUSH(&plan->session, tuned, ((TunedValue){axis, value}));
        }
    }
    plan->request.entry.tuned = tuned.items;
    plan->request.entry.tuned_count = tuned.count;
    return tuned.count;
}

static void put_choice(Text *out, const char *earlier, const Plan *plan) {
    Text key = {0};
    put_key(&key, plan);
    for (const char *line = earlier; *line; line = next_line(line))
        if (strncmp(line, text_string(&key), key.length) != 0)
            text_append(out, line, (size_t)(next_line(line) - line));
    const EntryRequest *request = &plan->request.entry;
    for (uint32_t i = 0; i < request->tuned_count; i++)
        text_format(out, "%s%s=%" PRId64, i ? " " : text_string(&key), request->tuned[i].name,
                    request->tuned[i].value);
    text_put(out, request->tuned_count ? "\n" : "");
    out->failed |= key.failed;
    text_free(&key);
}

ambi_status ambi_tuning_choose(ambi_tuning *tuning, const ambi_entry *entry, ambi_error **error) {
    if (!tuning || !entry)
        return fail_null(error, tuning ? "the entry" : "the tuning");
    if (!entry->plan->tune_axes.count)
        return api_fail(error, AMBI_ERROR_USAGE, "`%s` has no parameter to tune",
                        entry->plan->function->spelling);
    Text lines = {0};
    pthread_mutex_lock(&tuning->lock);
    put_choice(&lines, text_string(&tuning->lines), entry->plan);
    const bool is_whole = !lines.failed;
    text_free(is_whole ? &tuning->lines : &lines);
    if (is_whole)
        tuning->lines = lines;
    pthread_mutex_unlock(&tuning->lock);
    return is_whole ? AMBI_OK : api_fail_memory(error);
}

ambi_tuning *tuning_of(ambi_device *device) {
    pthread_mutex_lock(&device->settings_lock);
    ambi_tuning *tuning = ambi_tuning_retain(device->tuning);
    pthread_mutex_unlock(&device->settings_lock);
    return tuning;
}

ambi_status ambi_device_set_tuning(ambi_device *device, ambi_tuning *tuning, ambi_error **error) {
    TRY(device_check(device, error));
    ambi_tuning *copy = NULL;
    if (tuning) {
        Text lines = {0};
        copy_lines(tuning, &lines);
        TRY(make_tuning(&lines, &copy, error));
    }
    pthread_mutex_lock(&device->settings_lock);
    ambi_tuning *earlier = device->tuning;
    device->tuning = copy;
    pthread_mutex_unlock(&device->settings_lock);
    ambi_tuning_release(earlier);
    recent_forget(device);
    return AMBI_OK;
}

// ---- The file

static ambi_status fail_file(ambi_error **error, const char *action, const char *path, int code) {
    return api_fail(error, AMBI_ERROR_FILE, "cannot %s the tuning file `%s`: %s", action, path,
                    api_file_problem(code).words);
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static void end_line(Text *out) {
    while (out->length && is_blank(out->data[out->length - 1]))
        out->length--;
    text_put_char(out, '\n');
}

// Leaves out the white space that ends a line, and ends the last. Gives 0 or an errno.
static int read_lines(const char *path, Text *out) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return errno;
    size_t size = 0;
    for (int byte; size <= LARGEST_FILE && (byte = getc(file)) != EOF; size++)
        if (byte == '\n')
            end_line(out);
        else
            text_put_char(out, (char)byte);
    end_line(out);
    const int code = ferror(file) ? errno : size > LARGEST_FILE ? EFBIG : out->failed ? ENOMEM : 0;
    (void)fclose(file);
    return code;
}

static bool is_choice(const char *at) {
    for (int field = 0; field < 2; field++) {
        at += strcspn(at, "\t\n");
        if (*at++ != '\t')
            return false;
    }
    do
        at = read_setting(at, &(size_t){0}, &(int64_t){0});
    while (at && *at != '\n');
    return at;
}

static ambi_status check_heading(const char *path, const char *line, bool is_text,
                                 ambi_error **error) {
    const size_t length = strcspn(line, "\n");
    if (is_text && length == strlen(HEADING) && memcmp(line, HEADING, length) == 0)
        return AMBI_OK;
    if (is_text && strncmp(line, HEADING, strcspn(HEADING, " ") + 1) == 0)
        return api_fail(error, AMBI_ERROR_FILE,
                        "the tuning file `%s` is for a later release of Ambi: this one reads those "
                        "whose first line is `%s`",
                        path, HEADING);
    return api_fail(error, AMBI_ERROR_FILE,
                    "`%s` is not a tuning file, which is UTF-8 text whose first line is `%s`", path,
                    HEADING);
}

static ambi_status parse_lines(const char *path, const Text *file, Text *lines,
                               ambi_error **error) {
    const char *line = text_string(file);
    const bool is_text = strlen(line) == file->length;
    if (strncmp(line, "\xEF\xBB\xBF", 3) == 0)
        line += 3;
    if (is_text && !line[strspn(line, "\n")])
        return AMBI_OK;
    TRY(check_heading(path, line, is_text, error));
    for (size_t number = 2; *(line = next_line(line)); number++) {
        if (*line == '\n')
            continue;
        if (!is_choice(line))
            return api_fail(error, AMBI_ERROR_FILE,
                            "line %zu of the tuning file `%s` is not a device, a tab, an entry, a "
                            "tab, and settings such as `TILE=32`",
                            number, path);
        text_append(lines, line, (size_t)(next_line(line) - line));
    }
    return AMBI_OK;
}

ambi_status ambi_tuning_load(const char *path, ambi_tuning **tuning, ambi_error **error) {
    if (!tuning)
        return fail_null(error, "the place for the tuning");
    *tuning = NULL;
    if (!path)
        return fail_null(error, "the path");
    Text file = {0}, lines = {0};
    const int code = read_lines(path, &file);
    const ambi_status status =
        code ? fail_file(error, "read", path, code) : parse_lines(path, &file, &lines, error);
    text_free(&file);
    if (status == AMBI_OK)
        return make_tuning(&lines, tuning, error);
    text_free(&lines);
    return status;
}

// These three give 0 or an errno.

static int write_and_close(FILE *file, const Text *contents) {
    int code = 0;
    if (fwrite(contents->data, 1, contents->length, file) != contents->length ||
        fflush(file) != 0 || (fsync(fileno(file)) != 0 && errno != EINVAL)) // as for a pipe
        code = errno;
    return fclose(file) != 0 && !code ? errno : code;
}

// `earlier` describes the file that is there, or is NULL.
static int replace_file(const char *path, const struct stat *earlier, const Text *contents) {
    Text draft = {0};
    // The address of a local tells this thread's draft from another's.
    text_format(&draft, "%s.%ld-%" PRIxPTR, path, (long)getpid(), (uintptr_t)&draft);
    FILE *file = draft.failed ? NULL : fopen(draft.data, "wbxe");
    // Only root can give a file away, but its group may still be kept.
    if (file && earlier && fchown(fileno(file), earlier->st_uid, earlier->st_gid) != 0)
        (void)!fchown(fileno(file), (uid_t)-1, earlier->st_gid);
    if (file && earlier)
        (void)fchmod(fileno(file), earlier->st_mode & ACCESSPERMS);
    int code = file ? write_and_close(file, contents) : draft.failed ? ENOMEM : errno;
    if (!code && rename(draft.data, path) != 0)
        code = errno;
    if (code && file)
        (void)unlink(draft.data);
    text_free(&draft);
    return code;
}

// A rename alone would replace a link, a pipe or a read-only file.
static int save_file(const char *path, const Text *contents) {
    struct stat status;
    if (stat(path, &status) != 0)
        return replace_file(path, NULL, contents);
    if (!S_ISREG(status.st_mode)) {
        FILE *file = fopen(path, "wbe");
        return file ? write_and_close(file, contents) : errno;
    }
    char *target = access(path, W_OK) == 0 ? realpath(path, NULL) : NULL;
    const int code = target ? replace_file(target, &status, contents) : errno;
    free(target);
    return code;
}

ambi_status ambi_tuning_save(ambi_tuning *tuning, const char *path, ambi_error **error) {
    if (!tuning || !path)
        return fail_null(error, tuning ? "the path" : "the tuning");
    Text contents = {0};
    text_format(&contents, "%s\n", HEADING);
    copy_lines(tuning, &contents);
    const int code = contents.failed ? ENOMEM : save_file(path, &contents);
    text_free(&contents);
    if (code == ENOENT)
        return api_fail(error, AMBI_ERROR_FILE,
                        "cannot write the tuning file `%s`: there is no such folder", path);
    return code ? fail_file(error, "write", path, code) : AMBI_OK;
}
