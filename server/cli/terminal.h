/* What the command line shows on stderr, and how it hears an interrupt. */
#pragma once

#include "operators/base/monitor.h"
#include "operators/base/report.h"

/* Control characters in the text, which may come from a file, are shown as '?'. */
void rd_terminal_say(const char *kind, const char *text);
/* Shows a centre that was found, and the warnings. `report` may be NULL. */
void rd_terminal_report(const rd_report *report);
/* Prints the detail, and gives the exit status. */
int rd_terminal_fail(const rd_error *err);

/* Draws a progress bar when stderr is a terminal, and cancels on SIGINT, SIGTERM or SIGHUP. Call it
 * once the devices are open, for drivers install handlers of their own. */
const rd_monitor *rd_terminal_monitor(void);
void rd_terminal_end_progress(void);
