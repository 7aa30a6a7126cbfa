/* What the command line shows on stderr, and how it hears an interrupt. */
#pragma once

#include "operators/base/monitor.h"
#include "operators/base/report.h"

/* One line. Control characters in the text, which may come from a file, are shown as '?'. */
void rd_terminal_say(const char *kind, const char *text);
/* Shows a finding or a warning as it is made. */
rd_listener rd_terminal_tell;
/* Shows those of a report that nobody listened to. It may be NULL. */
void rd_terminal_report(const rd_report *report);
/* Prints the detail, and gives the exit status. After an interrupt, the process dies of that
 * signal. */
int rd_terminal_fail(const rd_error *err);

/* Shows progress, and cancels on SIGINT, SIGTERM or SIGHUP unless the caller had them ignored. Call
 * the first before the devices are open, and the second afterwards, for drivers install handlers.
 */
void rd_terminal_note_signals(void);
const rd_monitor *rd_terminal_monitor(void);
void rd_terminal_end_progress(void);
