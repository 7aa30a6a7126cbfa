/* Completion for bash. */
#include "operators/schema/schema.h"
#include "server/cli/usage.h"

/* bash splits --name=value into three words. With nothing to offer, it completes file names. */
static const char completer[] =
    "_radond() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} offers\n"
    "    [[ $word == = ]] && word=\n"
    "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    if ((COMP_CWORD == 1)); then\n"
    "        offers=$(_radond_offers commands)\n"
    "    elif [[ $word == -* ]]; then\n"
    "        offers=$(_radond_offers \"${COMP_WORDS[1]}\")\n"
    "    else\n"
    "        offers=$(_radond_offers \"${COMP_WORDS[1]} $before\")\n"
    "    fi\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$word\")\n"
    "}\n"
    "complete -o default -F _radond radond\n";

static void put_choices(const char *command, const rd_param *param, rd_text *text) {
    rd_text_printf(text, "    '%s ", command);
    rd_param_flag(param, text);
    rd_text_puts(text, "') echo");
    for (const char *const *choice = param->choices; choice && *choice; choice++)
        rd_text_printf(text, " %s", *choice);
    rd_text_puts(text, " ");
    for (const char *c = param->keyword; c && *c; c++)
        rd_text_append(text, *c == '|' ? " " : c, 1);
    rd_text_puts(text, ";;\n");
}

static void put_command(const rd_usage *usage, rd_text *text) {
    rd_text flags = {0};
    for (const rd_param_group *const *group = usage->flags.groups; *group; group++)
        for (const rd_param *param = (*group)->params; param->name; param++) {
            if (rd_groups_find(usage->flags.groups, param->name) != param)
                continue; /* several methods share the name */
            rd_text_puts(&flags, " ");
            rd_param_flag(param, &flags);
            if (param->choices || param->keyword)
                put_choices(usage->name, param, text);
        }
    rd_text_printf(text, "    %s) echo --help%s;;\n", usage->name, rd_text_string(&flags));
    rd_text_free(&flags);
}

void rd_reference_bash(rd_text *text) {
    rd_usage usage;
    rd_text_puts(text, "# Written by `radond reference --format bash`.\n"
                       "_radond_offers() {\n    case $1 in\n    commands) echo --help --version");
    for (size_t i = 0; rd_usage_at(i, &usage); i++)
        rd_text_printf(text, " %s", usage.name);
    rd_text_puts(text, ";;\n");
    for (size_t i = 0; rd_usage_at(i, &usage); i++)
        put_command(&usage, text);
    rd_text_printf(text, "    esac\n}\n\n%s", completer);
}
