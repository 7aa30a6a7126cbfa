/* NVIDIA's compiler ignores #line in its messages, and counts the lines of the pasted text. */
#include "operators/runtime/compiled.h"

#define PASTED_FILE "<kernel>:"
#define LINE_MARK "#line "

/* Writes "name:line" for a line of `rendered`, unless no mark comes before it. */
static bool put_origin(rd_text *out, const char *rendered, unsigned long wanted) {
    const char *name = NULL;
    unsigned long origin = 0;
    const char *line = rendered;
    for (unsigned long number = 1; number < wanted && *line; number++, origin++) {
        if (strncmp(line, LINE_MARK, strlen(LINE_MARK)) == 0) {
            char *rest = NULL;
            origin = strtoul(line + strlen(LINE_MARK), &rest, 10) - 1;
            if (strncmp(rest, " \"", 2) == 0)
                name = rest + 2;
        }
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
    if (name)
        rd_text_printf(out, "%.*s:%lu", (int)strcspn(name, "\"\n"), name, origin);
    return name != NULL;
}

void rd_build_log_append(rd_text *out, const char *log, const char *rendered) {
    log += strspn(log, " \n");
    for (const char *place = NULL; (place = strstr(log, PASTED_FILE));) {
        char *rest = NULL;
        const unsigned long line = strtoul(place + strlen(PASTED_FILE), &rest, 10);
        rd_text_append(out, log, (size_t)(place - log));
        if (!put_origin(out, rendered, line))
            rd_text_append(out, place, (size_t)(rest - place));
        log = rest;
    }
    rd_text_puts(out, log);
}
