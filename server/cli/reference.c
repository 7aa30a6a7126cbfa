/* `radond reference` */
#include "server/cli/terminal.h"
#include "server/cli/usage.h"

#include <stdio.h>

typedef struct {
    int format;
} options;

static const char *const formats[] = {"markdown", "man", "bash", NULL};
static void (*const writers[])(rd_text *) = {rd_reference_markdown, rd_reference_man,
                                             rd_reference_bash};

static const rd_param params[] = {
    {RD_CHOICE(options, format, formats), .fallback = "markdown",
     .help = "The reference in the manual, the man page, or completion for bash"},
    {0}};
static const rd_param_group group = {"reference", params, sizeof(options)};
const rd_param_group *const rd_reference_groups[] = {&group, NULL};

int rd_reference_main(const rd_settings *settings) {
    rd_status st = RD_OK;
    rd_error err;
    rd_text text = {0};
    options o;
    RD_TRY(rd_params_read(&group, settings, &o, &err));
    writers[o.format](&text);
    RD_TRY(rd_text_check(&text, &err));
    if (fputs(rd_text_string(&text), stdout) == EOF || fflush(stdout) != 0)
        st = rd_fail_errno(&err, "cannot write the reference");
done:
    rd_text_free(&text);
    return st == RD_OK ? EXIT_SUCCESS : rd_terminal_fail(&err);
}
