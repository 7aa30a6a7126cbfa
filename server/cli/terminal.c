#include "server/cli/terminal.h"

#include "operators/base/clock.h"
#include "operators/base/text.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };
#define SECONDS_BETWEEN_BARS 0.2
#define SECONDS_BETWEEN_LINES 5.0

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
static bool is_ignored[RD_COUNT(signals)];
static _Atomic int interruption;
static struct {
    bool is_bar;
    double started, shown;
    double first_time, first_fraction; /* the pace counts from here, as the set-up is no guide */
} progress;

void rd_terminal_end_progress(void) {
    if (progress.is_bar && progress.shown > 0)
        fputs("\r\033[K", stderr);
}

static void say(const char *kind, const char *text, bool has_lines) {
    rd_text line = {0};
    rd_text_printf(&line, "radond: %s", kind);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        rd_text_printf(&line, "%c",
                       (*at < ' ' && !(has_lines && *at == '\n')) || *at == 0x7f ? '?' : *at);
    rd_terminal_end_progress();
    fprintf(stderr, "%s\n", rd_text_string(&line));
    rd_text_free(&line);
}

void rd_terminal_say(const char *kind, const char *text) {
    say(kind, text, false);
}

int rd_terminal_fail(const rd_error *err) {
    /* Only a compiler's log, or another program's, has lines of its own. */
    say("", err->detail,
        !err->in_input && (strstr(err->detail, "error") || err->status == RD_EDEVICE ||
                           err->status == RD_EINTERNAL || err->status == RD_EBUSY));
    if (interruption) {
        signal(interruption, SIG_DFL);
        raise(interruption);
    }
    return (int)rd_error_fault(err);
}

void rd_terminal_tell(const char *finding, const char *message) {
    rd_terminal_say(finding ? "" : "warning: ", message);
}

void rd_terminal_report(const rd_report *report) {
    for (size_t i = 0; report && rd_report_finding(report, i); i++)
        rd_terminal_tell("", rd_report_finding(report, i)->message);
    for (size_t i = 0; report && rd_report_warning(report, i); i++)
        rd_terminal_tell(NULL, rd_report_warning(report, i));
}

static void note_interrupt(int number) {
    interruption = number;
}

static rd_directive directive(void *context) {
    (void)context;
    return interruption ? RD_CANCEL : RD_CONTINUE;
}

static void show(void *context, double fraction) {
    (void)context;
    const double now = rd_now();
    if (progress.first_fraction <= 0)
        progress.first_time = now, progress.first_fraction = fraction;
    if (fraction <= progress.first_fraction ||
        now - RD_MAX(progress.started, progress.shown) <
            (progress.is_bar ? SECONDS_BETWEEN_BARS : SECONDS_BETWEEN_LINES))
        return;
    progress.shown = now;
    const double left =
        (now - progress.first_time) * (1 - fraction) / (fraction - progress.first_fraction);
    char cells[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        cells[i] = i < fraction * BAR_WIDTH ? '#' : '.';
    if (progress.is_bar)
        fprintf(stderr, "\r[%s] %3.0f%%, %.0f s left\033[K", cells, 100 * fraction, left);
    else
        fprintf(stderr, "radond: %.0f%% done, %.0f s left\n", 100 * fraction, left);
}

static void notice(void *context, const char *text) {
    static bool has_shown;
    (void)context;
    if (!has_shown)
        rd_terminal_say("", text);
    has_shown = true;
}

void rd_terminal_note_signals(void) {
    struct sigaction action;
    for (size_t i = 0; i < RD_COUNT(signals); i++)
        is_ignored[i] = sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

const rd_monitor *rd_terminal_monitor(void) {
    static const rd_monitor monitor = {.directive = directive, .progress = show, .notice = notice};
    /* A second interrupt ends the process at once. */
    const struct sigaction action = {.sa_handler = note_interrupt,
                                     .sa_flags = SA_RESETHAND | SA_RESTART};
    for (size_t i = 0; i < RD_COUNT(signals); i++)
        sigaction(signals[i],
                  is_ignored[i] ? &(const struct sigaction){.sa_handler = SIG_IGN} : &action, NULL);
    signal(SIGXFSZ, SIG_IGN);
    progress.is_bar = isatty(fileno(stderr));
    progress.started = rd_now();
    return &monitor;
}
