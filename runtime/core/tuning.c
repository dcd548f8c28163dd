// The values chosen for entries' @tune parameters, and their file.
//
// The file is HEADING and then a line for each choice: the kind of device, a tab, the entry under
// its defaults, a tab, and `NAME=VALUE` settings with a space between. A set is just those lines.
#define _GNU_SOURCE
#include "core/tuning.h"

#include "core/entry.h"
#include "core/recent.h"
#include "core/replace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char HEADING[] = "ambi-tuning 1";
static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

enum { LARGEST_FILE = 16 << 20 };

struct ambi_tuning {
    Counted counted;
    pthread_mutex_t lock;
    Text lines; // each ends in a line feed
    // The file that it was loaded from or first saved to, and the keys chosen since it was last
    // there, a line each. Only those are this set's to change in that file.
    char *home;
    Text chosen;
};

static void destroy_tuning(Counted *self) {
    ambi_tuning *tuning = (ambi_tuning *)self;
    pthread_mutex_destroy(&tuning->lock);
    text_free(&tuning->lines);
    text_free(&tuning->chosen);
    free(tuning->home);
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

// Whether `keys` has the device and the entry with which `line` begins.
static bool has_key(const char *keys, const char *line) {
    const size_t length = (size_t)(strchr(strchr(line, '\t') + 1, '\t') + 1 - line);
    for (; *keys; keys = next_line(keys))
        if (strncmp(keys, line, length) == 0)
            return true;
    return false;
}

// Puts those of the lines that have one of the keys, or else those that have none.
static void put_lines(Text *out, const char *lines, const char *keys, bool with_key) {
    for (const char *line = lines; *line; line = next_line(line))
        if (has_key(keys, line) == with_key)
            text_append(out, line, (size_t)(next_line(line) - line));
}

// Puts the earlier lines but for the plan's, and then the start of a new one for it.
static void renew_line(Text *out, const char *earlier, const Plan *plan, bool is_wanted) {
    Text key = {0};
    put_key(&key, plan);
    text_put_char(&key, '\n');
    if (!key.failed)
        put_lines(out, earlier, key.data, false);
    if (is_wanted)
        put_key(out, plan);
    out->failed |= key.failed;
    text_free(&key);
}

static void put_choice(Text *out, const char *earlier, const Plan *plan) {
    const EntryRequest *request = &plan->request.entry;
    renew_line(out, earlier, plan, request->tuned_count);
    for (uint32_t i = 0; i < request->tuned_count; i++)
        text_format(out, "%s=%" PRId64 "%c", request->tuned[i].name, request->tuned[i].value,
                    i + 1 < request->tuned_count ? ' ' : '\n');
}

static void note_chosen(Text *out, const char *earlier, const Plan *plan) {
    renew_line(out, earlier, plan, true);
    text_put_char(out, '\n');
}

ambi_status ambi_tuning_choose(ambi_tuning *tuning, const ambi_entry *entry, ambi_error **error) {
    if (!tuning || !entry)
        return fail_null(error, tuning ? "the entry" : "the tuning");
    if (!entry->plan->tune_axes.count)
        return api_fail(error, AMBI_ERROR_USAGE, "`%s` has no parameter to tune",
                        entry->plan->function->spelling);
    Text lines = {0}, chosen = {0};
    pthread_mutex_lock(&tuning->lock);
    put_choice(&lines, text_string(&tuning->lines), entry->plan);
    note_chosen(&chosen, text_string(&tuning->chosen), entry->plan);
    const bool is_whole = !lines.failed && !chosen.failed;
    text_free(is_whole ? &tuning->lines : &lines);
    text_free(is_whole ? &tuning->chosen : &chosen);
    if (is_whole) {
        tuning->lines = lines;
        tuning->chosen = chosen;
    }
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

// `is_empty` is whether the file has not even a heading.
static ambi_status load_lines(const char *path, Text *lines, bool *is_empty, ambi_error **error) {
    Text file = {0};
    const int code = read_lines(path, &file);
    const ambi_status status =
        code ? fail_file(error, "read", path, code) : parse_lines(path, &file, lines, error);
    *is_empty = !strstr(text_string(&file), HEADING);
    text_free(&file);
    return status;
}

ambi_status ambi_tuning_load(const char *path, ambi_tuning **tuning, ambi_error **error) {
    if (!tuning)
        return fail_null(error, "the place for the tuning");
    *tuning = NULL;
    if (!path)
        return fail_null(error, "the path");
    Text lines = {0};
    const ambi_status status = load_lines(path, &lines, &(bool){0}, error);
    if (status != AMBI_OK) {
        text_free(&lines);
        return status;
    }
    const ambi_status made = make_tuning(&lines, tuning, error);
    if (*tuning)
        (*tuning)->home = realpath(path, NULL);
    return made;
}

static ambi_status fail_writing(ambi_error **error, const char *path, int code) {
    if (code == ENOENT)
        return api_fail(error, AMBI_ERROR_FILE,
                        "cannot write the tuning file `%s`: there is no such folder", path);
    return fail_file(error, "write", path, code);
}

static ambi_status write_lines(const char *path, const Text *lines, ambi_error **error) {
    const Bytes pieces[] = {{(unsigned char *)HEADING, strlen(HEADING)},
                            {(unsigned char *)"\n", 1},
                            {(unsigned char *)lines->data, lines->length}};
    const int code = lines->failed ? ENOMEM : replace_file(path, pieces, COUNT_OF(pieces), NULL);
    return code ? fail_writing(error, path, code) : AMBI_OK;
}

// Others may have saved to the file since this set was there.
static ambi_status merge_into(const ambi_tuning *tuning, const char *path, ambi_error **error) {
    int lock;
    const int code = replace_lock(path, &lock);
    if (code)
        return fail_writing(error, path, code);
    Text theirs = {0}, merged = {0};
    bool is_empty;
    ambi_status status = load_lines(path, &theirs, &is_empty, error);
    if (status == AMBI_OK) {
        merged.failed = theirs.failed;
        if (!theirs.failed)
            put_lines(&merged, text_string(&theirs), text_string(&tuning->chosen), false);
        put_lines(&merged, text_string(&tuning->lines), text_string(&tuning->chosen), true);
        status = write_lines(path, is_empty ? &tuning->lines : &merged, error);
    }
    replace_unlock(lock);
    text_free(&theirs);
    text_free(&merged);
    return status;
}

static bool is_home(const ambi_tuning *tuning, const char *path) {
    char real[PATH_MAX];
    struct stat status;
    return tuning->home && realpath(path, real) && strcmp(real, tuning->home) == 0 &&
           stat(real, &status) == 0 && S_ISREG(status.st_mode);
}

ambi_status ambi_tuning_save(ambi_tuning *tuning, const char *path, ambi_error **error) {
    if (!tuning || !path)
        return fail_null(error, tuning ? "the path" : "the tuning");
    pthread_mutex_lock(&tuning->lock);
    const ambi_status status = is_home(tuning, path) ? merge_into(tuning, path, error)
                                                     : write_lines(path, &tuning->lines, error);
    if (status == AMBI_OK && !tuning->home)
        tuning->home = realpath(path, NULL);
    if (status == AMBI_OK && is_home(tuning, path))
        text_free(&tuning->chosen);
    pthread_mutex_unlock(&tuning->lock);
    return status;
}
