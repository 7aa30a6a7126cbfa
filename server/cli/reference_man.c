/* The man page. */
#include "operators/schema/schema.h"
#include "server/cli/usage.h"

static void put_escaped(const char *words, rd_text *text) {
    rd_text_puts(text, "\\&"); /* so that a first . or ' starts no request */
    for (; *words; words++)
        if (*words == '-' || *words == '\\')
            rd_text_puts(text, *words == '-' ? "\\-" : "\\e");
        else
            rd_text_append(text, words, 1);
}

static void put_item(const char *name, const char *arguments, const char *meaning, rd_text *text) {
    rd_text_puts(text, ".TP\n\\fB");
    put_escaped(name, text);
    rd_text_puts(text, "\\fR \\fI");
    put_escaped(arguments, text);
    rd_text_puts(text, "\\fR\n");
    put_escaped(meaning, text);
    rd_text_puts(text, "\n");
}

static void put_param(const rd_param *param, rd_text *text) {
    rd_text flag = {0};
    rd_text values = {0};
    rd_text description = {0};
    rd_param_flag(param, &flag);
    rd_param_values(param, &values);
    rd_param_description(param, &description);
    put_item(rd_text_string(&flag), rd_text_string(&values), rd_text_string(&description), text);
    rd_text_free(&flag);
    rd_text_free(&values);
    rd_text_free(&description);
}

static void put_group(const rd_param_group *group, rd_text *text) {
    rd_text_puts(text, ".SS ");
    rd_group_title(group, text);
    rd_text_puts(text, "\nFor ");
    rd_usage_takers(group, "", text);
    rd_text_puts(text, ".\n");
    for (const rd_param *param = group->params; param->name; param++)
        put_param(param, text);
}

void rd_reference_man(rd_text *text) {
    rd_text_puts(text, ".TH RADOND 1 \"\" \"radond " PACKAGE_VERSION "\"\n.nh\n.ad l\n"
                       ".SH NAME\nradond \\- " RD_PURPOSE "\n"
                       ".SH SYNOPSIS\n.B radond\n.I COMMAND\n"
                       "[\\fIARGUMENT\\fR]... [\\fB\\-\\-\\fIPARAMETER VALUE\\fR]...\n"
                       ".SH COMMANDS\n");
    rd_usage usage;
    for (size_t i = 0; rd_usage_at(i, &usage); i++)
        put_item(usage.name, usage.arguments, usage.summary, text);
    rd_text_puts(text, ".SH OPTIONS\n");
    for (size_t i = 0; rd_usage_group(i); i++)
        put_group(rd_usage_group(i), text);
    rd_text_puts(text, ".SH ENVIRONMENT\n"
                       "Each flag of \\fBserve\\fR can also come from a variable:\n"
                       "\\fB\\-\\-cache\\-dir\\fR is \\fBRADOND_CACHE_DIR\\fR.\n"
                       "Those for devices and limits apply to the computations too.\n"
                       ".SH SEE ALSO\n"
                       "The manual starts at \\fIshare/doc/radond/README.md\\fR,\n"
                       "under the installation's prefix.\n");
}
