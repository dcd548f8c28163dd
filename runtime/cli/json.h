// The command's JSON reports.
#ifndef AMBI_CLI_JSON_H
#define AMBI_CLI_JSON_H

#include <jansson.h>
#include <stdbool.h>

// An object with the `format` and `version` that every report starts with.
json_t *report_create(const char *format);
// Prints a report and frees it.
void report_print(json_t *report);
// These take over the value.
void report_set(json_t *object, const char *key, json_t *value);
void report_append(json_t *array, json_t *value);
// null for NULL. A byte that is not UTF-8, as a file's name may hold, becomes U+FFFD.
json_t *report_string(const char *text);

// Uses an object as a set of strings. False if it held this one already.
bool set_add(json_t *set, const char *member);

#endif
