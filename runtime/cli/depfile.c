// The rule that tells make, Ninja or CMake which files an output was made from.
//
// Their readers agree on few escapes, and each has characters that it cannot read at all. So a file
// whose name has one is named through a symbolic link beside the depfile, which all three follow.
#include "cli/depfile.h"

#include "cli/file.h"
#include "cli/message.h"
#include "os/console.h"

#include <string.h>

typedef enum { AS_TARGET, AS_PREREQUISITE } Role;

static bool ends_with_one_of(const char *path, const char *letters) {
    return *path && strchr(letters, path[strlen(path) - 1]);
}

// To make, a leading `~` is a home, and a closing `)` ends the member of an archive.
static bool all_can_read(const char *path) {
    for (const char *at = path; *at; at++)
        if ((unsigned char)*at < ' ' || strchr("\x7F\"#$%&'*:;<=>?[\\]^`|", *at))
            return false;
    return *path != '~' && !ends_with_one_of(path, ") ");
}

// For GNU make. If all_can_read, the others take it too.
static bool put_path(Text *out, const char *path, Role role, Text *why) {
    if (strpbrk(path, "\r\n"))
        return REFUSE(why, "a depfile cannot name `%s`, which has a line end in it", path);
    // All three take the colon of a drive as it is.
    for (; os_is_absolute(path) && *path != '/'; path++)
        text_put_char(out, *path);
    const char *special = role == AS_TARGET ? " \t#:;%" : " \t#:;|";
    for (size_t backslashes = 0; *path; path++) {
        // Make looks for a `;` both before and after it expands the line.
        const size_t escapes = *path == ';' ? 3 * (backslashes + 1) : backslashes + 1;
        for (size_t i = 0; strchr(special, *path) && i < escapes; i++)
            text_put_char(out, '\\');
        if (*path == '=')
            text_put(out, "$(if ,,=)");
        else
            text_format(out, *path == '$' ? "$%c" : "%c", *path);
        backslashes = *path == '\\' ? backslashes + 1 : 0;
    }
    return true;
}

// Only an earlier link is replaced.
static bool make_link(Command *command, const char *link, const char *path) {
    char folder[OS_PATH_BYTES];
    if (!os_is_absolute(path) && os_working_folder(folder))
        path = arena_format(&command->arena, "%s/%s", folder, path);
    const int problem = console_make_link(link, path);
    return !problem ||
           REFUSE(&command->why, "cannot make the link `%s`, by which the depfile names `%s`: %s",
                  link, path, strerror(problem));
}

static bool has_room_for_links(const char *depfile) {
    return strcmp(depfile, "-") != 0 && console_has_room_for_links(depfile);
}

static const char *slashed(Command *command, const char *path) {
    Text text = {0};
    console_put_slashed(&text, path);
    return arena_take(&command->arena, &text);
}

static bool put_rules(Command *command, const ambi_program *program, const char *depfile, Text *out,
                      Text *empty_rules) {
    const char *source = command->operands.items[0];
    const size_t files = strcmp(source, "std") == 0 ? 0 : ambi_program_file_count(program);
    for (size_t i = strcmp(source, "-") == 0; i < files; i++) {
        const char *path = slashed(command, ambi_program_file_name(program, i));
        const bool is_linked = !all_can_read(path) && has_room_for_links(depfile);
        const char *name = is_linked ? arena_format(&command->arena, "%s.%zu", depfile, i) : path;
        text_put(out, " \\\n  ");
        if ((is_linked && !make_link(command, name, path)) ||
            !put_path(out, name, AS_PREREQUISITE, &command->why))
            return false;
        // So that removing an import or a link does not stop the build.
        if ((i > 0 || is_linked) && put_path(empty_rules, name, AS_TARGET, &command->why))
            text_put(empty_rules, ":\n");
    }
    return true;
}

bool depfile_write(Command *command, const ambi_program *program, const char *depfile,
                   const char *output) {
    Text out = {0}, empty_rules = {0};
    bool is_written = put_path(&out, slashed(command, output), AS_TARGET, &command->why);
    text_put_char(&out, ':');
    is_written = is_written && put_rules(command, program, depfile, &out, &empty_rules);
    text_format(&out, "\n%s", arena_take(&command->arena, &empty_rules));
    is_written = is_written && file_write_text(depfile, &out, &command->why);
    text_free(&out);
    return is_written;
}
