#include "operators/base/report.h"

#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_WARNINGS = 32, MAX_FACTS = 64 };

struct rd_report {
    pthread_mutex_t lock;
    char *warnings[MAX_WARNINGS];
    size_t warning_count;
    rd_finding findings[MAX_WARNINGS];
    size_t finding_count;
    rd_listener *listener;
    rd_fact facts[MAX_FACTS];
    size_t fact_count;
};

rd_status rd_report_new(rd_report **out, rd_error *err) {
    RD_CHECK(RD_ALLOC(*out, 1, err));
    pthread_mutex_init(&(*out)->lock, NULL);
    return RD_OK;
}

void rd_report_free(rd_report *report) {
    if (!report)
        return;
    for (size_t i = 0; i < report->warning_count; i++)
        free(report->warnings[i]);
    for (size_t i = 0; i < report->finding_count; i++) {
        free(report->findings[i].name);
        free(report->findings[i].message);
    }
    for (size_t i = 0; i < report->fact_count; i++) {
        free(report->facts[i].key);
        free(report->facts[i].text);
        free(report->facts[i].values);
    }
    pthread_mutex_destroy(&report->lock);
    free(report);
}

void rd_report_warn(rd_report *report, const char *format, ...) {
    if (!report)
        return;
    char warning[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(warning, sizeof warning, format, args);
    va_end(args);
    pthread_mutex_lock(&report->lock);
    size_t i = 0;
    while (i < report->warning_count && strcmp(report->warnings[i], warning) != 0)
        i++;
    if (i == report->warning_count && i < MAX_WARNINGS && (report->warnings[i] = strdup(warning))) {
        report->warning_count++;
        if (report->listener)
            report->listener(NULL, warning);
    }
    pthread_mutex_unlock(&report->lock);
}

void rd_report_listen(rd_report *report, rd_listener *listener) {
    report->listener = listener;
}

void rd_report_found(rd_report *report, const char *name, double confidence, const char *format,
                     ...) {
    if (!report)
        return;
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    pthread_mutex_lock(&report->lock);
    size_t i = 0;
    while (i < report->finding_count && strcmp(report->findings[i].message, message) != 0)
        i++;
    const rd_finding finding = {strdup(name), strdup(message), round(100 * confidence) / 100};
    if (i == report->finding_count && i < MAX_WARNINGS && finding.name && finding.message) {
        report->findings[report->finding_count++] = finding;
        if (report->listener)
            report->listener(name, message);
    } else {
        free(finding.name);
        free(finding.message);
    }
    pthread_mutex_unlock(&report->lock);
}

const rd_finding *rd_report_finding(const rd_report *report, size_t index) {
    return index < report->finding_count ? &report->findings[index] : NULL;
}

/* The fact under `key` with at least `count` values, or NULL when there is no room. */
static rd_fact *claim(rd_report *report, const char *key, size_t count) {
    rd_fact *fact = (rd_fact *)rd_report_find(report, key);
    if (!fact) {
        if (report->fact_count == MAX_FACTS)
            return NULL;
        fact = &report->facts[report->fact_count];
        if (!(fact->key = strdup(key)))
            return NULL;
        report->fact_count++;
    }
    if (count > fact->count) {
        double *values = reallocarray(fact->values, count, sizeof *values);
        if (!values)
            return NULL;
        memset(values + fact->count, 0, (count - fact->count) * sizeof *values);
        fact->values = values;
        fact->count = count;
    }
    return fact;
}

void rd_report_text(rd_report *report, const char *key, const char *text) {
    if (!report)
        return;
    pthread_mutex_lock(&report->lock);
    rd_fact *fact = claim(report, key, 0);
    if (fact) {
        free(fact->text);
        fact->text = strdup(text);
    }
    pthread_mutex_unlock(&report->lock);
}

static double combined(rd_combine combine, double old, double value) {
    switch (combine) {
    case RD_COMBINE_SUM:
        return old + value;
    case RD_COMBINE_NORM:
        return hypot(old, value);
    case RD_COMBINE_MAX:
        return fmax(old, value);
    default:
        return value;
    }
}

void rd_report_combine(rd_report *report, const char *key, double value, rd_combine combine) {
    if (!report)
        return;
    pthread_mutex_lock(&report->lock);
    const bool is_new = !rd_report_find(report, key);
    rd_fact *fact = claim(report, key, 1);
    if (fact) {
        fact->values[0] = is_new ? value : combined(combine, fact->values[0], value);
        fact->combine = combine;
    }
    pthread_mutex_unlock(&report->lock);
}

void rd_report_number(rd_report *report, const char *key, double value) {
    rd_report_combine(report, key, value, RD_COMBINE_LATEST);
}

void rd_report_add(rd_report *report, const char *key, double amount) {
    rd_report_combine(report, key, amount, RD_COMBINE_SUM);
}

void rd_report_max(rd_report *report, const char *key, double value) {
    rd_report_combine(report, key, value, RD_COMBINE_MAX);
}

void rd_report_series(rd_report *report, const char *key, size_t index, double value,
                      rd_combine combine) {
    if (!report)
        return;
    pthread_mutex_lock(&report->lock);
    rd_fact *fact = claim(report, key, index + 1);
    if (fact) {
        fact->values[index] = combined(combine, fact->values[index], value);
        fact->is_series = true;
        fact->combine = combine;
    }
    pthread_mutex_unlock(&report->lock);
}

void rd_report_curve(rd_report *report, const char *key, const double *values, size_t count,
                     rd_combine combine) {
    if (!report || count == 0)
        return;
    pthread_mutex_lock(&report->lock);
    const rd_fact *before = rd_report_find(report, key);
    const size_t known = before ? before->count : 0;
    const double last = known ? before->values[known - 1] : 0;
    rd_fact *fact = claim(report, key, count);
    for (size_t i = 0; fact && i < fact->count; i++) {
        const double old = i < known ? fact->values[i] : last, value = values[RD_MIN(i, count - 1)];
        fact->values[i] = combined(combine, old, value);
        fact->is_series = true;
        fact->combine = combine;
    }
    pthread_mutex_unlock(&report->lock);
}

const char *rd_report_warning(const rd_report *report, size_t index) {
    return index < report->warning_count ? report->warnings[index] : NULL;
}

const rd_fact *rd_report_fact(const rd_report *report, size_t index) {
    return index < report->fact_count ? &report->facts[index] : NULL;
}

const rd_fact *rd_report_find(const rd_report *report, const char *key) {
    for (size_t i = 0; report && i < report->fact_count; i++)
        if (strcmp(report->facts[i].key, key) == 0)
            return &report->facts[i];
    return NULL;
}
