// `ambi completion`: scripts for bash, zsh and fish, made from the tables of subcommands and
// options.
#include "cli/command.h"

#include <string.h>

// The words that an option's value may be, or NULL if it is a path or cannot be listed.
static const char *words_for(OptionId id) {
    return id == OPTION_DEVICE ? "cpu cuda hip opencl sim" : OPTIONS[id].choices;
}

static bool takes_path(const Option *option) {
    return strstr(option->value, "FILE") || strcmp(option->value, "DIR") == 0;
}

static void bash_values(Text *out) {
    text_put(out, "    case $previous in\n");
    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (words_for(id))
            text_format(out, "    --%s) words='%s' ;;\n", OPTIONS[id].name, words_for(id));
    text_put(out, "    esac\n");
}

static void write_bash(Text *out) {
    text_put(out,
             "_ambi() {\n"
             "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
             "    local options= words=\n"
             "    case ${COMP_WORDS[1]} in\n");
    for (const Subcommand *const *each = SUBCOMMANDS; *each; each++) {
        text_format(out, "    %s) words='%s' options='", (*each)->name,
                    (*each)->choices ? (*each)->choices : "");
        for (OptionId id = 0; id < OPTION_COUNT; id++)
            if (subcommand_takes(*each, id))
                text_format(out, " --%s", OPTIONS[id].name);
        text_put(out, "' ;;\n");
    }
    text_put(out, "    esac\n    [[ $current == -* ]] && words=$options\n");
    bash_values(out);
    text_put(out, "    ((COMP_CWORD == 1)) && words='--help --version");
    for (const Subcommand *const *each = SUBCOMMANDS; *each; each++)
        text_format(out, " %s", (*each)->name);
    text_put(out, "'\n"
                  "    COMPREPLY=($(compgen -W \"$words\" -- \"$current\"))\n"
                  "}\n"
                  "complete -o default -F _ambi ambi\n");
}

// Inside single quotes, and for zsh inside brackets too.
static void put_quoted(Text *out, const char *text, const char *special) {
    for (; *text; text++)
        text_format(out, *text == '\'' ? "'\\'%c" : strchr(special, *text) ? "\\%c" : "%c", *text);
}

static void zsh_option(Text *out, OptionId id, const char *spelling) {
    const Option *option = &OPTIONS[id];
    text_format(out, " \\\n            '*%s[", spelling);
    put_quoted(out, option->help, "[]:\\");
    text_put_char(out, ']');
    if (words_for(id))
        text_format(out, ":%s:(%s)", option->value, words_for(id));
    else if (option->value)
        text_format(out, ":%s:%s", option->value, takes_path(option) ? "_files" : " ");
    text_put_char(out, '\'');
}

static void zsh_subcommand(Arena *arena, Text *out, const Subcommand *subcommand) {
    text_format(out, "    %s)\n        _arguments", subcommand->name);
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        const Option *option = &OPTIONS[id];
        if (!subcommand_takes(subcommand, id))
            continue;
        zsh_option(out, id, arena_format(arena, "--%s%s", option->name, option->value ? "=" : ""));
        if (option->letter)
            zsh_option(out, id,
                       arena_format(arena, "-%c%s", option->letter, option->value ? "+" : ""));
    }
    if (!subcommand->choices)
        text_put(out, " '*:file:_files'");
    else if (*subcommand->choices)
        text_format(out, " ':word:(%s)'", subcommand->choices);
    text_put(out, " ;;\n");
}

static void write_zsh(Arena *arena, Text *out) {
    text_put(out, "#compdef ambi\n_ambi() {\n    if ((CURRENT == 2)); then\n"
                  "        local -a subcommands=(\n");
    for (const Subcommand *const *each = SUBCOMMANDS; *each; each++) {
        text_format(out, "            '%s:", (*each)->name);
        put_quoted(out, (*each)->summary, "");
        text_put(out, "'\n");
    }
    text_put(out, "        )\n        _describe command subcommands\n        return\n    fi\n"
                  "    shift words\n    ((CURRENT--))\n    case $words[1] in\n");
    for (const Subcommand *const *each = SUBCOMMANDS; *each; each++)
        zsh_subcommand(arena, out, *each);
    text_put(out, "    esac\n}\n"
                  "if [[ $funcstack[1] == _ambi ]]; then _ambi; else compdef _ambi ambi; fi\n");
}

static void fish_option(Text *out, const Subcommand *subcommand, OptionId id) {
    const Option *option = &OPTIONS[id];
    text_format(out, "complete -c ambi -n '__fish_seen_subcommand_from %s' -l %s", subcommand->name,
                option->name);
    if (option->letter)
        text_format(out, " -s %c", option->letter);
    if (words_for(id))
        text_format(out, " -x -a '%s'", words_for(id));
    else if (option->value)
        text_put(out, takes_path(option) ? " -r" : " -x");
    text_put(out, " -d '");
    put_quoted(out, option->help, "\\");
    text_put(out, "'\n");
}

static void write_fish(Text *out) {
    for (const Subcommand *const *each = SUBCOMMANDS; *each; each++) {
        text_format(out, "complete -c ambi -n __fish_use_subcommand -f -a %s -d '", (*each)->name);
        put_quoted(out, (*each)->summary, "\\");
        text_put(out, "'\n");
        if ((*each)->choices)
            text_format(out, "complete -c ambi -n '__fish_seen_subcommand_from %s' -f -a '%s'\n",
                        (*each)->name, (*each)->choices);
        for (OptionId id = 0; id < OPTION_COUNT; id++)
            if (subcommand_takes(*each, id))
                fish_option(out, *each, id);
    }
}

static Exit run_completion(Command *command) {
    const char *shell = command->operands.items[0];
    Text script = {0};
    if (strcmp(shell, "bash") == 0)
        write_bash(&script);
    else if (strcmp(shell, "zsh") == 0)
        write_zsh(&command->arena, &script);
    else
        write_fish(&script);
    (void)fputs(arena_take(&command->arena, &script), stdout);
    return EXIT_OK;
}

const Subcommand COMPLETION_SUBCOMMAND = {
    .name = "completion",
    .summary = "print a completion script for a shell",
    .operands = "bash | zsh | fish",
    .least_operands = 1,
    .most_operands = 1,
    .choices = "bash zsh fish",
    .details = "Prints a script that completes this command's words. Load it with\n"
               "`source <(ambi completion bash)`, the same for zsh, or\n"
               "`ambi completion fish | source`.",
    .example = "bash",
    .run = run_completion,
};
