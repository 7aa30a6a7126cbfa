#include "server/cli/terminal.h"

#include "operators/base/clock.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, EXIT_INTERRUPTED = 130 };
#define QUIET_SECONDS 0.2

static volatile sig_atomic_t interrupted;
static struct { double started, drawn; } bar;

void rd_terminal_say(const char *kind, const char *text) {
    fprintf(stderr, "radond: %s", kind);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fputc((*at < ' ' && *at != '\n') || *at == 0x7f ? '?' : *at, stderr);
    fputc('\n', stderr);
}

int rd_terminal_fail(const rd_error *err) {
    rd_terminal_say("", err->detail);
    return err->status == RD_ECANCELLED ? EXIT_INTERRUPTED : EXIT_FAILURE;
}

void rd_terminal_report(const rd_report *report) {
    if (!report)
        return;
    const rd_fact *center = rd_report_find(report, "center");
    const rd_fact *confidence = rd_report_find(report, "center_confidence");
    if (center && confidence && confidence->values[0] > 0)
        fprintf(stderr, "radond: found the centre at bin %g (confidence %.2f)\n", center->values[0],
                confidence->values[0]);
    for (size_t i = 0; rd_report_warning(report, i); i++)
        rd_terminal_say("warning: ", rd_report_warning(report, i));
}

static void note_interrupt(int number) {
    (void)number;
    interrupted = 1;
}

static rd_directive directive(void *context) {
    (void)context;
    return interrupted ? RD_CANCEL : RD_CONTINUE;
}

static void draw(void *context, double fraction) {
    (void)context;
    const double now = rd_now();
    if (now - RD_MAX(bar.started, bar.drawn) < QUIET_SECONDS || fraction <= 0)
        return;
    bar.drawn = now;
    char cells[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        cells[i] = i < fraction * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\r[%s] %3.0f%%, %.0f s left\033[K", cells, 100 * fraction,
            (now - bar.started) * (1 - fraction) / fraction);
}

const rd_monitor *rd_terminal_monitor(void) {
    static rd_monitor monitor = {.directive = directive};
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    /* A second interrupt ends the process at once. */
    const struct sigaction action = {.sa_handler = note_interrupt,
                                     .sa_flags = SA_RESETHAND | SA_RESTART};
    for (size_t i = 0; i < RD_COUNT(signals); i++)
        sigaction(signals[i], &action, NULL);
    signal(SIGXFSZ, SIG_IGN);
    monitor.progress = isatty(fileno(stderr)) ? draw : NULL;
    bar.started = rd_now();
    return &monitor;
}

void rd_terminal_end_progress(void) {
    if (bar.drawn > 0)
        fputs("\r\033[K", stderr);
}
