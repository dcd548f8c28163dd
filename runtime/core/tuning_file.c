// The tuning file: a heading, and then the lines of a set. Version 1 had neither sizes nor
// TUNING_DEFAULTS, so each of its lines is one of version 2.
#include "core/tuning.h"
#include "os/replace.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_NAME "ambi-tuning "
static const char HEADING[] = FORMAT_NAME "2\n", FIRST_HEADING[] = FORMAT_NAME "1\n";

enum { LARGEST_FILE = 16 << 20 };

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
    int file;
    int code = os_open_to_read(path, &file);
    if (code)
        return code;
    size_t size = 0;
    for (size_t count = 1; count && !code && size <= LARGEST_FILE; size += count) {
        char block[4096];
        code = os_read(file, block, sizeof block, &count);
        for (size_t i = 0; i < count; i++)
            if (block[i] == '\n')
                end_line(out);
            else
                text_put_char(out, block[i]);
    }
    end_line(out);
    os_close(file);
    return code ? code : size > LARGEST_FILE ? EFBIG : out->failed ? ENOMEM : 0;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// Gives the tab or line feed that ends them, or NULL.
static const char *skip_settings(const char *at) {
    do
        at = tuning_read_setting(at, &(size_t){0}, &(int64_t){0});
    while (at && *at != '\n' && *at != '\t');
    return at;
}

static bool is_choice(const char *at) {
    for (int field = 0; field < 2; field++) {
        at += strcspn(at, "\t\n");
        if (*at++ != '\t')
            return false;
    }
    const char *end = skip_settings(at);
    if (end && *end == '\t') {
        at = end + 1;
        end = skip_settings(at);
    }
    return end ? *end == '\n' : starts_with(at, TUNING_DEFAULTS);
}

static ambi_status check_heading(const char *path, const char *line, bool is_text,
                                 ambi_error **error) {
    if (is_text && (starts_with(line, HEADING) || starts_with(line, FIRST_HEADING)))
        return AMBI_OK;
    if (is_text && starts_with(line, FORMAT_NAME))
        return api_fail(error, AMBI_ERROR_FILE,
                        "the tuning file `%s` is for a later release of Ambi: this one reads "
                        "versions 1 and 2",
                        path);
    return api_fail(error, AMBI_ERROR_FILE,
                    "`%s` is not a tuning file, which is UTF-8 text whose first line is `%.*s`",
                    path, (int)strlen(HEADING) - 1, HEADING);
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
    for (size_t number = 2; *(line = tuning_next_line(line)); number++) {
        if (*line == '\n')
            continue;
        if (!is_choice(line))
            return api_fail(error, AMBI_ERROR_FILE,
                            "line %zu of the tuning file `%s` is not a device, an entry, any sizes "
                            "and settings such as `TILE=32`, with tabs between",
                            number, path);
        text_append(lines, line, (size_t)(tuning_next_line(line) - line));
    }
    return AMBI_OK;
}

// `is_empty` is whether the file has not even a heading.
static ambi_status load_lines(const char *path, Text *lines, bool *is_empty, ambi_error **error) {
    Text file = {0};
    const int code = read_lines(path, &file);
    const ambi_status status =
        code ? fail_file(error, "read", path, code) : parse_lines(path, &file, lines, error);
    *is_empty = !strstr(text_string(&file), FORMAT_NAME);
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
    const ambi_status made = tuning_make(&lines, tuning, error);
    if (*tuning)
        (*tuning)->home = os_real_path(path);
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
            tuning_put_lines(&merged, text_string(&theirs), text_string(&tuning->chosen), false);
        tuning_put_lines(&merged, text_string(&tuning->lines), text_string(&tuning->chosen), true);
        status = write_lines(path, is_empty ? &tuning->lines : &merged, error);
    }
    replace_unlock(lock);
    text_free(&theirs);
    text_free(&merged);
    return status;
}

static bool is_home(const ambi_tuning *tuning, const char *path) {
    char real[OS_PATH_BYTES];
    OsFileStatus status;
    return tuning->home && os_resolve_path(path, real) && strcmp(real, tuning->home) == 0 &&
           !os_status(real, &status) && status.kind == OS_FILE;
}

ambi_status ambi_tuning_save(ambi_tuning *tuning, const char *path, ambi_error **error) {
    if (!tuning || !path)
        return fail_null(error, tuning ? "the path" : "the tuning");
    pthread_mutex_lock(&tuning->lock);
    const ambi_status status = is_home(tuning, path) ? merge_into(tuning, path, error)
                                                     : write_lines(path, &tuning->lines, error);
    if (status == AMBI_OK && !tuning->home)
        tuning->home = os_real_path(path);
    if (status == AMBI_OK && is_home(tuning, path))
        text_free(&tuning->chosen);
    pthread_mutex_unlock(&tuning->lock);
    return status;
}
