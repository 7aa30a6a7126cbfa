/* Takes one slab through the steps that the parameters ask for. */
#include "operators/steps/steps.h"

enum { MOST_STEPS = 8 };

typedef struct {
    rd_step_fn *run;
    double copies; /* of the raw slab that it holds at once, input and output included */
} step;

static size_t list_steps(const rd_preparation *p, step steps[MOST_STEPS]) {
    size_t count = 0;
    if (p->options.zingers > 0)
        steps[count++] = (step){rd_remove_zingers, 2};
    if (p->window.binning > 1)
        steps[count++] = (step){rd_merge_samples, 1.5};
    const double shrinkage = (double)(p->window.binning * p->window.row_binning);
    if (p->options.stripes != RD_STRIPES_NONE)
        steps[count++] = (step){rd_remove_stripes, 4 / shrinkage};
    if (p->options.paganin > 0) {
        const double padding =
            (double)(rd_paganin_length(p) * p->window.binning) / (double)p->window.bins;
        steps[count++] = (step){rd_retrieve_phase, (2 + padding) / shrinkage};
    }
    if (p->options.beam_hardening.count)
        steps[count++] = (step){rd_correct_hardening, 2 / shrinkage};
    return count;
}

double rd_preparation_copies(const rd_preparation *preparation) {
    step steps[MOST_STEPS];
    const size_t count = list_steps(preparation, steps);
    double most = 1;
    for (size_t i = 0; i < count; i++)
        most = RD_MAX(most, steps[i].copies);
    return 1 + most;
}

static rd_span widened(rd_span span, size_t margin, size_t limit) {
    return (rd_span){span.first - RD_MIN(span.first, margin), RD_MIN(span.end + margin, limit)};
}

static rd_span raw_span(const rd_preparation *p, rd_span prepared) {
    return (rd_span){p->window.first_row + prepared.first * p->window.row_binning,
                     p->window.first_row + prepared.end * p->window.row_binning};
}

static rd_span used_rows(const rd_preparation *p, rd_span wanted) {
    return raw_span(p, widened(wanted, p->phase_margin, p->window.rows / p->window.row_binning));
}

static rd_span given_rows(const rd_preparation *p, rd_span wanted) {
    return widened(used_rows(p, wanted), p->repair_margin, p->raw_rows);
}

void rd_preparation_rows(const rd_preparation *preparation, size_t first_row, size_t rows,
                         size_t *first_raw_row, size_t *raw_rows) {
    const rd_span given = given_rows(preparation, (rd_span){first_row, first_row + rows});
    *first_raw_row = given.first;
    *raw_rows = given.end - given.first;
}

static rd_status check_frames(const rd_pass *pass, const rd_array *frames, const char *name,
                              rd_error *err) {
    if (!frames)
        return RD_OK;
    const rd_preparation *p = pass->preparation;
    const rd_space space = rd_space_as_frames(&frames->space);
    const size_t rows = pass->given.end - pass->given.first;
    if (space.dim[1] != rows || space.dim[2] != p->raw_bins)
        return rd_fail(err, RD_EINVALID, name,
                       "%s has frames of %zu rows x %zu bins, where %zu x %zu are needed; give "
                       "frames of the projections' size",
                       name, space.dim[1], space.dim[2], rows, p->raw_bins);
    if (frames == pass->slab->data && space.dim[0] != p->views)
        return rd_fail(err, RD_EINVALID, "angles", "there are %zu angles for %zu views", p->views,
                       space.dim[0]);
    return RD_OK;
}

static rd_status report_tally(const rd_pass *pass, rd_error *err) {
    const rd_preparation *p = pass->preparation;
    rd_tally tally;
    RD_CHECK(rd_buffer_read_scalars(pass->queue, pass->tally, sizeof tally, &tally, err));
    if (p->takes_log || tally.repaired)
        rd_report_add(pass->report, "repaired_samples", (double)tally.repaired);
    if (pass->slab->flats || tally.dead || tally.hot) {
        rd_report_add(pass->report, "dead_pixels", (double)tally.dead);
        rd_report_add(pass->report, "hot_pixels", (double)tally.hot);
    }
    if (p->options.zingers > 0)
        rd_report_add(pass->report, "zingers", (double)tally.zingers);
    rd_correct_warn(pass, &tally);
    return RD_OK;
}

static rd_status run_steps(const rd_pass *pass, rd_array **data, rd_error *err) {
    step steps[MOST_STEPS];
    const size_t count = list_steps(pass->preparation, steps);
    RD_CHECK(rd_correct(pass, data, err));
    for (size_t i = 0; i < count; i++) {
        rd_array *next = NULL;
        const rd_status st = steps[i].run(pass, *data, &next, err);
        rd_array_free(*data);
        *data = next;
        RD_CHECK(st);
    }
    return pass->report ? report_tally(pass, err) : RD_OK;
}

rd_status rd_prepare(const rd_preparation *preparation, const rd_raw_slab *slab, rd_dtype dtype,
                     rd_report *report, rd_array **out, rd_error *err) {
    const rd_span wanted = {slab->first_row, slab->first_row + slab->rows};
    const size_t uncounted = RD_MIN(slab->rows_counted_elsewhere, slab->rows);
    rd_pass pass = {.preparation = preparation,
                    .slab = slab,
                    .queue = slab->data->queue,
                    .dtype = dtype,
                    .given = given_rows(preparation, wanted),
                    .used = used_rows(preparation, wanted),
                    .counted =
                        raw_span(preparation, (rd_span){wanted.first + uncounted, wanted.end}),
                    .report = report};
    rd_status st = RD_OK;
    rd_array *data = NULL;
    RD_TRY(check_frames(&pass, slab->data, "data", err));
    RD_TRY(check_frames(&pass, slab->flats, "flat", err));
    RD_TRY(check_frames(&pass, slab->darks, "dark", err));
    RD_TRY(rd_buffer_new(pass.queue, sizeof(rd_tally), "repair counts", &pass.tally, err));
    RD_TRY(rd_buffer_zero(pass.queue, pass.tally, err));
    RD_TRY(run_steps(&pass, &data, err));
    *out = data;
    data = NULL;
done:
    rd_array_free(data);
    rd_buffer_release(pass.tally);
    return st;
}
