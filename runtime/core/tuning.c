// Sets of the values chosen for entries' @tune parameters.
#include "core/tuning.h"

#include "core/binding.h"
#include "core/choice.h"
#include "core/entry.h"
#include "core/recent.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

static void destroy_tuning(Counted *self) {
    ambi_tuning *tuning = (ambi_tuning *)self;
    pthread_mutex_destroy(&tuning->lock);
    text_free(&tuning->lines);
    text_free(&tuning->chosen);
    free(tuning->home);
    free(tuning);
}

ambi_status tuning_make(Text *lines, ambi_tuning **tuning, ambi_error **error) {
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
    return tuning ? tuning_make(&(Text){0}, tuning, error)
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

void tuning_put_key(Text *out, const Plan *plan) {
    const ambi_device_info *info = &plan->device->info;
    text_format(out, "%s ", info->backend->name);
    for (const char *at = info->description.name; *at; at++)
        text_put_char(out, (unsigned char)*at < ' ' ? ' ' : *at);
    text_format(out, "\t%s\t", plan->request.untuned);
}

const char *tuning_read_setting(const char *at, size_t *name_length, int64_t *value) {
    *name_length = strspn(at, NAME_CHARACTERS);
    if (!*name_length || at[*name_length] != '=')
        return NULL;
    at += *name_length + 1;
    const int sign = *at == '-' ? -1 : 1;
    at += sign < 0;
    const char *end = at + strspn(at, "0123456789");
    if (end == at || !*end || !strchr(" \t\n", *end))
        return NULL;
    for (*value = 0; at < end; at++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, sign * (*at - '0'), value))
            return NULL;
    return end + strspn(end, " ");
}

static bool has_key(const char *keys, const char *line) {
    for (; *keys; keys = tuning_next_line(keys))
        if (strncmp(keys, line, strcspn(keys, "\n")) == 0)
            return true;
    return false;
}

void tuning_put_lines(Text *out, const char *lines, const char *keys, bool with_key) {
    for (const char *line = lines; *line; line = tuning_next_line(line))
        if (has_key(keys, line) == with_key)
            text_append(out, line, (size_t)(tuning_next_line(line) - line));
}

// With no sizes, the key starts every line of the entry.
static void put_key_line(Text *out, const Plan *plan, const int64_t *sizes) {
    const IrVarList *names = &plan->function->sizes;
    tuning_put_key(out, plan);
    for (uint32_t i = 0; sizes && i < names->count; i++)
        text_format(out, "%s=%" PRId64 "%c", names->items[i]->name, choice_class(sizes[i]),
                    i + 1 < names->count ? ' ' : '\t');
    text_put_char(out, '\n');
}

static void put_choice(Text *out, const Text *key, const EntryRequest *request) {
    text_append(out, key->data, key->length - 1);
    if (!request->tuned_count)
        text_put(out, TUNING_DEFAULTS);
    for (uint32_t i = 0; i < request->tuned_count; i++)
        text_format(out, "%s=%" PRId64 "%c", request->tuned[i].name, request->tuned[i].value,
                    i + 1 < request->tuned_count ? ' ' : '\n');
}

static bool choose(ambi_tuning *tuning, const Text *key, const EntryRequest *request) {
    Text lines = {0}, chosen = {0};
    pthread_mutex_lock(&tuning->lock);
    tuning_put_lines(&lines, text_string(&tuning->lines), key->data, false);
    if (request)
        put_choice(&lines, key, request);
    tuning_put_lines(&chosen, text_string(&tuning->chosen), key->data, false);
    text_put(&chosen, key->data);
    const bool is_whole = !lines.failed && !chosen.failed;
    text_free(is_whole ? &tuning->lines : &lines);
    text_free(is_whole ? &tuning->chosen : &chosen);
    if (is_whole) {
        tuning->lines = lines;
        tuning->chosen = chosen;
    }
    pthread_mutex_unlock(&tuning->lock);
    return is_whole;
}

static ambi_status choose_for_sizes(ambi_tuning *tuning, const Plan *plan, const int64_t *sizes,
                                    ambi_error **error) {
    if (!plan->tune_axes.count)
        return api_fail(error, AMBI_ERROR_USAGE, "`%s` has no parameter to tune",
                        plan->function->spelling);
    const EntryRequest *request = &plan->request.entry;
    Text key = {0};
    put_key_line(&key, plan, sizes);
    const bool is_noted =
        !key.failed && choose(tuning, &key, sizes || request->tuned_count ? request : NULL);
    text_free(&key);
    return is_noted ? AMBI_OK : api_fail_memory(error);
}

ambi_status ambi_tuning_choose(ambi_tuning *tuning, const ambi_entry *entry, ambi_error **error) {
    return tuning && entry ? choose_for_sizes(tuning, entry->plan, NULL, error)
                           : fail_null(error, tuning ? "the entry" : "the tuning");
}

ambi_status ambi_tuning_choose_for(ambi_tuning *tuning, ambi_entry *entry, const ambi_arg *args,
                                   size_t count, ambi_error **error) {
    if (!tuning || !entry)
        return fail_null(error, tuning ? "the entry" : "the tuning");
    DEFAULT_FLOATS(floats);
    EntryCall call;
    ambi_status status = binding_open(&call, entry->plan, args, count, error);
    if (status == AMBI_OK)
        status = choose_for_sizes(tuning, entry->plan, call.binding.sizes, error);
    binding_close(&call);
    return status;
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
        TRY(tuning_make(&lines, &copy, error));
    }
    pthread_mutex_lock(&device->settings_lock);
    ambi_tuning *earlier = device->tuning;
    device->tuning = copy;
    pthread_mutex_unlock(&device->settings_lock);
    ambi_tuning_release(earlier);
    recent_forget(device);
    return AMBI_OK;
}
