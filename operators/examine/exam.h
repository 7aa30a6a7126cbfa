/* A scan under examination, as each finder sees it. */
#pragma once

#include "operators/examine/examine.h"
#include "operators/examine/sample.h"

typedef struct {
    int repair;
    const char *air;
} rd_examine_options;

/* Counts, with the mean dark, and the mean flat less that dark. */
typedef struct {
    rd_sample views, flats, darks, dark, beam;
} rd_counts;

typedef struct {
    const rd_spec *asked; /* as the user asked for it */
    rd_scope scope;
    const rd_context *context;
    rd_examine_options options;
    rd_settings given, found;
    rd_spec *spec; /* with what has been found, and without the steps that only shape the result */
    rd_report *report;
    cJSON *document;
    rd_queue *queue;
    /* Each is read when it is first needed. */
    rd_counts glance;    /* many rows of a few views */
    rd_counts rows;      /* a few rows that hold the sample, in every view */
    rd_sample integrals; /* those rows, prepared */
} rd_exam;

typedef enum {
    RD_LOOKS_ALWAYS,
    RD_LOOKS_TO_REPAIR, /* in a raw scan, with repair=auto */
    RD_LOOKS_AT_ORBITS  /* in scans that circle an axis */
} rd_occasion;

typedef struct {
    const char *parameter; /* it looks only while this has no value; or NULL */
    rd_occasion occasion;
    rd_status (*look)(rd_exam *exam, rd_error *err);
} rd_finder;

#define RD_FINDER(name) extern const rd_finder rd_finder_##name;
#include "operators/examine/findings.def"
#undef RD_FINDER

rd_status rd_exam_glance(rd_exam *exam, rd_error *err);
rd_status rd_exam_rows(rd_exam *exam, rd_error *err);
rd_status rd_exam_integrals(rd_exam *exam, rd_error *err);
rd_status rd_exam_queue(rd_exam *exam, rd_error *err);
/* Drops the samples that were read; with `counts_too`, not just the prepared ones. */
void rd_exam_forget(rd_exam *exam, bool counts_too);
/* The glance as line integrals, roughly: enough to tell the sample from the air. */
rd_status rd_exam_shadows(rd_exam *exam, rd_sample *shadows, rd_error *err);

/* What the user asked for, with what has been found so far. The caller frees it. */
rd_status rd_exam_resolve_asked(const rd_exam *exam, rd_spec **out, rd_error *err);
/* These give a parameter its value, and resolve the scan anew. */
rd_status rd_exam_set(rd_exam *exam, const char *name, const char *value, rd_error *err);
rd_status rd_exam_set_number(rd_exam *exam, const char *name, double value, rd_error *err);
/* `each` values for each frame that is in use; the others get zeros. */
rd_status rd_exam_set_list(rd_exam *exam, const char *name, const rd_frame_choice *frames,
                           const double *values, size_t each, rd_error *err);
/* Leaves out those of the frames in use that are marked, and says so. */
rd_status rd_exam_leave_out(rd_exam *exam, const char *name, const rd_frame_choice *frames,
                            const bool *spoilt, const char *what, rd_error *err);
void rd_exam_rate(rd_exam *exam, const char *name, double confidence);

static inline bool rd_exam_is_raw(const rd_exam *exam) {
    return exam->spec->scan->recording.takes_log;
}

static inline bool rd_exam_is_asked(const rd_exam *exam, const char *name) {
    return rd_settings_says(&exam->asked->stated, name, "auto");
}

/* Whether `tv` is asked for, on one scan whose rays all count. */
static inline bool rd_exam_judges_tv(const rd_exam *exam) {
    const rd_order *asked = &exam->asked->order;
    return rd_settings_says(asked->given, "method", "tv") &&
           !rd_inputs_get(asked->inputs, "weights") &&
           !rd_settings_get(asked->given, "time_series");
}

/* Whether a value is sought as a matter of course, rather than only overruled on clear proof. */
static inline bool rd_exam_seeks(const rd_exam *exam, const char *name) {
    return rd_exam_is_asked(exam, name) ||
           (exam->scope != RD_EXAMINE_ASKED &&
            (rd_exam_is_raw(exam) || exam->scope != RD_EXAMINE_ALL));
}

static inline float rd_transmission(const rd_counts *counts, size_t view, size_t pixel) {
    return (rd_sample_line(&counts->views, view, 0)[pixel] - counts->dark.values[pixel]) /
           counts->beam.values[pixel];
}

/* A confidence from how many times its limit the evidence is. */
static inline double rd_confidence(double times) {
    return round(100 * (1 - 0.5 / fmax(times, 1))) / 100;
}
