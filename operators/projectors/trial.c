#include "operators/projectors/trial.h"

#include <stdio.h>

typedef struct {
    rd_projection projection; /* but for its queue and geometry */
    rd_direction direction;
    const char *scan;
} comparison;

/* Values between -0.5 and 1.5, so that neither a lost term nor a misplaced one averages out. */
static rd_status make_noise(rd_queue *queue, const rd_space *space, rd_array *out, rd_error *err) {
    const size_t count = rd_space_count(space);
    unsigned short seed[3] = {1, 2, 3};
    double *values = NULL;
    RD_CHECK(RD_ALLOC(values, count, err));
    for (size_t i = 0; i < count; i++)
        values[i] = 2 * erand48(seed) - 0.5;
    *out = (rd_array){.queue = queue, .space = *space};
    const rd_status st =
        rd_table_of_reals(queue, space->dtype, values, count, "trial", &out->buffer, err);
    free(values);
    return st;
}

/* Blends the projection of noise into other noise. The caller releases out->buffer. */
static rd_status project_noise(const rd_projection *projection, rd_direction direction,
                               rd_array *out, rd_error *err) {
    rd_status st = RD_OK;
    const bool forward = direction == RD_FORWARD;
    rd_op *op = NULL;
    rd_array in = {0};
    RD_TRY(rd_projector_new(projection, &op, err));
    RD_TRY(make_noise(op->queue, forward ? &op->domain : &op->range, &in, err));
    RD_TRY(make_noise(op->queue, forward ? &op->range : &op->domain, out, err));
    RD_TRY(rd_op_apply(op, direction, 1.5, &in, -0.5, out, err));
done:
    rd_buffer_release(in.buffer);
    rd_op_release(op);
    return st;
}

static rd_status compare(void *context, rd_queue *queue, rd_verdict *verdict, rd_error *err) {
    rd_status st = RD_OK;
    const comparison *c = context;
    rd_projection projection = c->projection;
    rd_geometry *geometry = NULL;
    rd_array plain = {0};
    rd_array fast = {0};
    double *expected = NULL;
    RD_CHECK(rd_trial_geometry(c->scan, &geometry, err));
    projection.queue = queue;
    projection.geometry = geometry;
    projection.variant = RD_VARIANT_PLAIN;
    RD_TRY(project_noise(&projection, c->direction, &plain, err));
    const size_t count = rd_space_count(&plain.space);
    RD_TRY(rd_trial_read(queue, plain.buffer, projection.dtype, count, &expected, err));
    projection.variant = c->projection.variant;
    if ((st = project_noise(&projection, c->direction, &fast, err)) == RD_OK)
        st = rd_verdict_compare(verdict, queue, fast.buffer, projection.dtype, expected, count,
                                rd_variant_tolerance(projection.variant, projection.dtype), err);
    else
        st = rd_verdict_blame(verdict, st, err);
done:
    free(expected);
    rd_buffer_release(fast.buffer);
    rd_buffer_release(plain.buffer);
    rd_geometry_free(geometry);
    return st;
}

static rd_status judge_with(rd_judge_fn *judge, comparison *c, const rd_trial_log *log,
                            rd_verdict *verdict, rd_error *err) {
    static const char *const weights[] = {"joseph", "pixel", "fbp"};
    const rd_projection *p = &c->projection;
    char name[2 * sizeof(rd_label)];
    snprintf(name, sizeof name, "%s %s %s in %s, on %s", rd_variant_name(p->variant),
             weights[p->weights], c->direction == RD_FORWARD ? "forward" : "adjoint",
             rd_dtype_name(p->dtype), c->scan);
    RD_CHECK(judge(p->queue, &(rd_trial){name, compare, c}, verdict, err));
    if (log)
        log->note(log->context, name, verdict);
    return RD_OK;
}

/* Moves c->projection.variant on to the first that passes on c->scan. */
static rd_status give_way(rd_judge_fn *judge, comparison *c, const rd_trial_log *log,
                          rd_error *err) {
    for (rd_variant *variant = &c->projection.variant; *variant != RD_VARIANT_PLAIN;
         *variant = rd_variant_next(*variant)) {
        rd_verdict verdict;
        RD_CHECK(judge_with(judge, c, log, &verdict, err));
        if (!*verdict.fault)
            break;
    }
    return RD_OK;
}

rd_status rd_variant_trusted(const rd_projection *projection, rd_direction direction,
                             rd_variant *variant, rd_error *err) {
    rd_label scans[RD_MAX_TRIAL_SCANS];
    const size_t count = rd_trial_scans(projection, scans);
    comparison c = {.projection = *projection, .direction = direction};
    do { /* until one variant has passed on every scan */
        *variant = c.projection.variant;
        for (size_t i = 0; i < count; i++) {
            c.scan = scans[i].text;
            RD_CHECK(give_way(rd_trial_verdict, &c, NULL, err));
        }
    } while (*variant != c.projection.variant);
    if (*variant != projection->variant)
        rd_queue_warn_of_slower_kernels(projection->queue);
    return RD_OK;
}

static rd_status try_on_all_scans(rd_queue *queue, rd_variant first, rd_dtype dtype,
                                  const rd_trial_log *log, rd_error *err) {
    static const struct {
        rd_weights weights;
        rd_direction direction;
    } uses[] = {{RD_WEIGHTS_FBP, RD_ADJOINT},
                {RD_WEIGHTS_JOSEPH, RD_FORWARD},
                {RD_WEIGHTS_JOSEPH, RD_ADJOINT},
                {RD_WEIGHTS_PIXEL, RD_FORWARD},
                {RD_WEIGHTS_PIXEL, RD_ADJOINT}};
    rd_label scan;
    for (size_t i = 0; rd_trial_scan_at(first, i, &scan); i++)
        for (size_t k = 0; k < RD_COUNT(uses); k++) {
            comparison c = {
                {.queue = queue, .dtype = dtype, .weights = uses[k].weights, .variant = first},
                uses[k].direction,
                scan.text};
            RD_CHECK(give_way(rd_trial_repeat, &c, log, err));
        }
    return RD_OK;
}

rd_status rd_variant_try_all(rd_queue *queue, rd_dtype dtype, const rd_trial_log *log,
                             rd_error *err) {
    rd_variant first;
    RD_CHECK(rd_variant_choose(queue, &first, err));
    if (first == RD_VARIANT_GPU && rd_queue_info(queue)->has_matrix_units)
        RD_CHECK(try_on_all_scans(queue, RD_VARIANT_MATRIX, dtype, log, err));
    return try_on_all_scans(queue, first, dtype, log, err);
}
