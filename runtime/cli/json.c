// The command's JSON reports.
#include "cli/json.h"
#include "cli/arena.h"

#include <stdio.h>
#include <string.h>

enum { REPORT_VERSION = 1, LONGEST_CHARACTER = 4 };

void report_set(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new_nocheck(object, key, value) != 0)
        arena_exhausted();
}

void report_append(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) != 0)
        arena_exhausted();
}

json_t *report_create(const char *format) {
    return json_pack("{s:s, s:i}", "format", format, "version", REPORT_VERSION);
}

void report_print(json_t *report) {
    (void)json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    (void)putchar('\n');
    json_decref(report);
}

// 0 if `text` does not start with a character. Jansson is the judge.
static size_t character_length(const char *text) {
    for (size_t length = 1; length <= LONGEST_CHARACTER && text[length - 1]; length++) {
        json_t *valid = json_stringn(text, length);
        json_decref(valid);
        if (valid)
            return length;
    }
    return 0;
}

json_t *report_string(const char *text) {
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    Text mended = {0};
    while (*text) {
        const size_t length = character_length(text);
        text_append(&mended, length ? text : "\xEF\xBF\xBD", length ? length : 3);
        text += length ? length : 1;
    }
    string = json_string(text_string(&mended));
    text_free(&mended);
    return string;
}

bool set_add(json_t *set, const char *member) {
    if (json_object_get(set, member))
        return false;
    report_set(set, member, json_true());
    return true;
}
