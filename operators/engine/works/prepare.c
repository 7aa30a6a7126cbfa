/* The line integrals that a method would get. */
#include "operators/engine/feed.h"
#include "operators/engine/works/works.h"

typedef struct {
    rd_slices rows;
    rd_layout result;
    rd_geometry *geometry; /* as the result has it */
} preparing;

static rd_status resolve_survey(rd_spec *spec, rd_report *report, rd_error *err) {
    return rd_scan_open(
        spec,
        (rd_extents){.fits_scan = true, .unrolls_rows = true, .unrolls_cone = RD_MOST_UNROLLED},
        report, err);
}

static rd_status resolve(rd_spec *spec, rd_report *report, rd_error *err) {
    preparing *p = spec->state;
    RD_CHECK(resolve_survey(spec, report, err));
    const rd_scan *scan = spec->scan;
    const rd_space *input = &scan->data.layout.space;
    RD_CHECK(rd_slices_parse(scan->options.slices, scan->geometry->rows, &p->rows, err));
    const rd_detector_window window = {p->rows.first, p->rows.count, 0, scan->geometry->bins, 1, 1};
    RD_CHECK(rd_geometry_window(scan->geometry, &window, &p->geometry, err));
    if (p->geometry->is_unrolled)
        p->geometry->detector_tilt[0] = 0;
    const rd_space rays = rd_geometry_projections(p->geometry, spec->dtype);
    p->result =
        rd_layout_result(input, p->rows.single || input->rank < 3, &rays, &(rd_layout_options){0});
    spec->result = p->result.space;
    spec->geometry = p->geometry;
    spec->content = "sinogram";
    spec->updates = 100 * (double)rd_space_count(&spec->result);
    return RD_OK;
}

static rd_status rows_of(const rd_spec *spec, size_t first, size_t count, rd_box *rows,
                         rd_error *err) {
    (void)err;
    const preparing *p = spec->state;
    *rows = (rd_box){{0, p->rows.first + first, 0}, {p->geometry->views, count, p->geometry->bins}};
    return RD_OK;
}

static rd_status cost_of(const rd_spec *spec, const rd_pass *pass, size_t rows, rd_cost *cost,
                         rd_error *err) {
    rd_box box;
    RD_CHECK(rows_of(spec, (pass->length - rows) / 2, rows, &box, err));
    *cost = rd_feed_cost(spec, pass, &box);
    cost->total += cost->largest; /* the result is written through a copy */
    return RD_OK;
}

static rd_status prepare_rows(const rd_block *block, rd_error *err) {
    rd_box box;
    rd_array *rays = NULL;
    RD_CHECK(rows_of(block->spec, block->first, block->count, &box, err));
    RD_CHECK(rd_feed_load(block, block->item, &box, &box, &rays, err));
    box.first[RD_ROWS] = block->first;
    const rd_status st = rd_layout_put(&((const preparing *)block->spec->state)->result,
                                       block->outcome->output, block->item, &box, rays, err);
    rd_array_free(rays);
    return st;
}

static rd_status schedule(rd_plan *plan, rd_error *err) {
    const size_t rows = ((const preparing *)plan->spec->state)->rows.count;
    rd_box wanted;
    RD_CHECK(rows_of(plan->spec, 0, rows, &wanted, err));
    return rd_feed_schedule(plan,
                            (rd_pass){plan->spec->scan->data.layout.items, rows, RD_BLOCKS_THIN, 1,
                                      cost_of, .work = prepare_rows},
                            &wanted, rows_of, false, err);
}

static void release(void *state) {
    rd_geometry_free(((preparing *)state)->geometry);
}

const rd_work rd_work_prepare = {sizeof(preparing), RD_TAKES_SCAN, resolve,
                                 schedule,          NULL,          release};
const rd_work rd_work_survey = {.resolve = resolve_survey};
