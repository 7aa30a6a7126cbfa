/* The first step, in one kernel: crop, flat and dark correction, repair and logarithm. */
#include "operators/steps/steps.h"

enum { EDGE_PROBES = 32, FEWEST_BINS_TO_PROBE = 16 };

static rd_space corrected_space(const rd_pass *pass) {
    const rd_preparation *p = pass->preparation;
    return rd_space3(pass->dtype, p->views, pass->used.end - pass->used.first, p->window.bins);
}

/* With no `out`, this only counts the samples that need repair. */
static rd_status launch(const rd_pass *pass, const rd_fields *fields, rd_span counted,
                        rd_array *out, rd_error *err) {
    const rd_preparation *p = pass->preparation;
    const rd_space space = corrected_space(pass);
    const uint64_t raw[4] = {p->views, pass->given.end - pass->given.first, p->raw_bins};
    const uint64_t part[4] = {pass->used.first - pass->given.first, space.dim[1],
                              p->window.first_bin, p->window.bins};
    const rd_span rows = rd_span_from(counted, pass->given.first);
    const rd_call call =
        rd_stored_call(pass, pass->slab->data->space.dtype,
                       (rd_call){.kernel = "correct",
                                 RD_ARGS(rd_array_arg(pass->slab->data), RD_BITS(raw),
                                         RD_BITS(part), rd_array_arg(fields->dark),
                                         rd_array_arg(fields->beam), rd_array_arg(fields->drift),
                                         RD_I32(p->takes_log), RD_U64(p->repair_margin),
                                         RD_BITS(rows), rd_array_arg(out), RD_BUF(pass->tally))});
    return rd_launch_lines(pass->queue, call, &space, err);
}

/* Only data that is taken as line integrals for want of any word from the user. */
static rd_status probe_edges(const rd_pass *pass, rd_error *err) {
    const rd_preparation *p = pass->preparation;
    const rd_array *data = pass->slab->data;
    if (p->takes_log || p->options.log != RD_UNSET || p->raw_bins < FEWEST_BINS_TO_PROBE)
        return RD_OK;
    const rd_call call = rd_stored_call(
        pass, data->space.dtype,
        (rd_call){.kernel = "count_bright_edges",
                  .global = {EDGE_PROBES},
                  RD_ARGS(rd_array_arg(data), RD_U64(rd_space_count(&data->space) / p->raw_bins),
                          RD_U64(p->raw_bins), RD_U64(EDGE_PROBES), RD_BUF(pass->tally))});
    return rd_launch(pass->queue, &call, err);
}

/* Leaves the tally at zero. */
static rd_status is_usable_as_it_is(const rd_pass *pass, const rd_fields *fields, bool *usable,
                                    rd_error *err) {
    const rd_space wanted = corrected_space(pass), given = pass->slab->data->space;
    *usable = false;
    if (fields->beam || given.dtype != wanted.dtype ||
        rd_space_count(&given) != rd_space_count(&wanted))
        return RD_OK;
    rd_tally tally;
    RD_CHECK(launch(pass, fields, pass->used, NULL, err));
    RD_CHECK(rd_buffer_read_scalars(pass->queue, pass->tally, sizeof tally, &tally, err));
    *usable = tally.repaired == 0;
    return *usable ? RD_OK : rd_buffer_zero(pass->queue, pass->tally, err);
}

rd_status rd_correct(const rd_pass *pass, rd_array **out, rd_error *err) {
    const rd_space space = corrected_space(pass);
    rd_status st = RD_OK;
    rd_fields fields = {0};
    bool usable;
    RD_TRY(rd_fields_make(pass, &fields, err));
    RD_TRY(is_usable_as_it_is(pass, &fields, &usable, err));
    if (usable) {
        RD_TRY(rd_array_over(pass->queue, pass->slab->data->buffer, &space, out, err));
    } else {
        RD_TRY(rd_array_new(pass->queue, &space, "line integrals", out, err));
        RD_TRY(launch(pass, &fields, pass->counted, *out, err));
    }
    RD_TRY(probe_edges(pass, err));
done:
    rd_fields_free(&fields);
    return st;
}

void rd_correct_warn(const rd_pass *pass, const rd_tally *tally) {
    const rd_preparation *p = pass->preparation;
    const size_t samples = p->views * (pass->counted.end - pass->counted.first) * p->window.bins;
    if (tally->bright_edges >= EDGE_PROBES * 3 / 4)
        rd_report_warn(pass->report,
                       "the data is brighter at the detector's edges than between them, as raw "
                       "intensities are, but was taken as line integrals; give log=true or flat "
                       "fields, or log=false to keep it so");
    if (tally->repaired && !p->takes_log)
        rd_report_warn(pass->report, "samples that are not finite were replaced from their "
                                     "neighbours; repaired_samples counts them");
    if (tally->repaired > samples / 10 && p->takes_log)
        rd_report_warn(pass->report,
                       "in some rows over a tenth of the samples have no logarithm, and were "
                       "replaced; check that the flats are brighter than the darks, or give "
                       "log=false if the data already holds line integrals");
}
