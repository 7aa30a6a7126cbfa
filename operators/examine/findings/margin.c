/* An object that reaches beyond the image, which an iterative method would pile into the image. */
#include "operators/examine/exam.h"

#include "operators/methods/margin.h"
#include "operators/methods/method.h"

/* Of the deepest shadow: less is air. */
static const double FAINT = 0.04;

typedef struct {
    bool beside, past_detector, past_ends;
} overhang;

static overhang find_overhang(const rd_sample *shadows, const rd_geometry *g, double binning) {
    const size_t count = rd_sample_count(shadows), strip = RD_MAX(shadows->bins / 64, (size_t)1);
    const double least = FAINT * rd_quantile(shadows->values, count, 0.99) +
                         5 * rd_roughness(shadows->values, count) / sqrt((double)strip);
    size_t beside = 0, past_detector = 0, past_ends = 0;
    for (size_t i = 0; i < shadows->frames; i++) {
        rd_geometry one = *g;
        double bins[2], rows[2], inner[2] = {-INFINITY, INFINITY};
        one.view += rd_spread_index(i, shadows->frames, g->views);
        one.views = 1;
        rd_geometry_shadow(&one, -0.5, (double)g->depth - 0.5, bins, rows);
        one.width = one.height = 1;
        if (!g->planar)
            rd_geometry_shadow(&one, -0.5, (double)g->depth - 0.5, rows, inner);
        for (size_t row = 0; row < shadows->rows; row++)
            for (size_t bin = 0; bin + strip <= shadows->bins;
                 bin += bin + 2 * strip <= shadows->bins || bin + strip == shadows->bins
                            ? strip
                            : shadows->bins - strip - bin) {
                const double height = ((double)shadows->row[row] + 0.5) / binning - 0.5;
                if (!(rd_mean(rd_sample_line(shadows, i, row) + bin, strip) > least))
                    continue;
                beside += (double)(bin + strip) / binning < bins[0] - 1 ||
                          (double)bin / binning > bins[1] + 2;
                past_detector += bin == 0 || bin + strip == shadows->bins;
                past_ends += !g->planar && (height < inner[0] + 1 || height > inner[1] - 1);
            }
    }
    return (overhang){beside > shadows->frames / 2, past_detector > shadows->frames / 2,
                      past_ends > shadows->frames};
}

/* The outermost rays leave the far side of the field this many slices beyond the volume. */
static double slices_beyond(const rd_geometry *g) {
    const double radius = fmin(rd_geometry_radius(g),
                               (double)g->bins * g->pixel_size / rd_geometry_bins_per_pixel(g) / 2);
    if (!g->angles || !g->divergent)
        return ceil((double)g->depth / 4);
    const double rise = g->row_spacing / g->source_detector * (g->source_origin + radius),
                 middle = g->volume_center[2];
    return fmax(ceil(fmax(rise * g->center_row + middle,
                          rise * ((double)g->rows - 1 - g->center_row) - middle) /
                         g->slice_thickness -
                     (double)g->depth / 2) +
                    1,
                1);
}

static rd_status look(rd_exam *exam, rd_error *err) {
    const rd_order *asked = &exam->asked->order;
    const char *name = rd_settings_get(asked->given, "method");
    const rd_method *method = name ? rd_method_find(name) : NULL;
    if (!method || !method->iterative || !rd_spec_is_open(exam->asked, "margin") ||
        rd_inputs_get(asked->inputs, "mask"))
        return RD_OK;
    rd_status st = RD_OK;
    rd_spec *spec = NULL;
    rd_sample shadows = {0};
    RD_TRY(rd_exam_resolve_asked(exam, &spec, err));
    RD_TRY(rd_exam_shadows(exam, &shadows, err));
    const rd_geometry *g = spec->scan->geometry;
    const overhang o = find_overhang(&shadows, g, (double)spec->scan->recording.window.binning);
    const bool is_offset = g->angles && fabs(g->center / (double)g->bins - 0.5) > 0.1,
               is_wide = o.past_detector && !is_offset &&
                         (double)g->bins / rd_geometry_bins_per_pixel(g) > 0.9 * (double)g->width;
    double margin[2] = {o.beside || is_wide ? rd_margin_to_field(g) : 0,
                        o.past_ends ? slices_beyond(g) : 0};
    margin[0] += is_wide ? ceil((double)g->bins / rd_geometry_bins_per_pixel(g) / 4) : 0;
    if (g->divergent && g->angles)
        margin[0] =
            fmax(fmin(margin[0], floor((0.65 * g->source_origin - rd_geometry_radius(g) / M_SQRT2) /
                                       g->pixel_size)),
                 0);
    if (margin[0] + margin[1] > 0) {
        rd_report_found(exam->report, "margin", 0.9,
                        "the object reaches beyond the image, so its surroundings were solved for "
                        "too; margin=0 turns this off");
        RD_TRY(rd_settings_set_list(&exam->found, "margin", margin, 2, err));
    }
done:
    rd_sample_free(&shadows);
    rd_spec_free(spec);
    return st;
}

const rd_finder rd_finder_margin = {NULL, RD_LOOKS_ALWAYS, look};
