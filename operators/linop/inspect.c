#include "operators/linop/inspect.h"

#include "operators/array/vector.h"

#include <math.h>

enum {
    MAX_POWER_STEPS = 200,
    MAX_APPLICATIONS = 1 << 14,
    MAX_CELLS = 1 << 30,
    MAX_ENTRIES = 1 << 24
};

static const double norm_tolerance = 1e-5;

static rd_status normalize(rd_array *array, double *length, rd_error *err) {
    RD_CHECK(rd_array_dot(array, array, length, err));
    *length = sqrt(*length);
    if (!isfinite(*length))
        return rd_fail(err, RD_EINVALID, NULL, "the operator gives values that are not finite");
    return *length > 0 ? rd_array_axpby(1 / *length, array, 0, array, err) : RD_OK;
}

/* Power iteration. It starts from noise, for a constant is in the gradient's null space. */
rd_status rd_op_norm(rd_op *op, double *norm, rd_error *err) {
    rd_status st = RD_OK;
    rd_array *x = NULL, *y = NULL;
    double length = 0, before = 0;
    RD_TRY(rd_array_new(op->queue, &op->domain, "scratch", &x, err));
    RD_TRY(rd_array_new(op->queue, &op->range, "scratch", &y, err));
    RD_TRY(rd_array_fill_noise(x, err));
    for (int step = 0; step < MAX_POWER_STEPS; step++) {
        RD_TRY(rd_op_apply(op, RD_FORWARD, 1, x, 0, y, err));
        RD_TRY(normalize(y, &length, err));
        RD_TRY(rd_op_apply(op, RD_ADJOINT, 1, y, 0, x, err));
        RD_TRY(normalize(x, norm, err));
        if (*norm - before <= norm_tolerance * *norm)
            break;
        before = *norm;
    }
done:
    rd_array_free(y);
    rd_array_free(x);
    return st;
}

typedef struct {
    rd_direction direction; /* forward gives a column, and the adjoint a row */
    rd_array *unit, *line;
    void *values; /* the line, on the host */
    rd_text entries;
    size_t entry_count;
} matrix_export;

static rd_status set_sample(rd_array *array, size_t index, double value, rd_error *err) {
    const size_t size = rd_dtype_size(array->space.dtype);
    const float narrow = (float)value;
    return rd_buffer_write(array->queue, array->buffer, index * size, size,
                           size == sizeof narrow ? (const void *)&narrow : &value, err);
}

static rd_status export_line(rd_op *op, matrix_export *e, size_t index, rd_error *err) {
    RD_CHECK(set_sample(e->unit, index, 1, err));
    RD_CHECK(rd_op_apply(op, e->direction, 1, e->unit, 0, e->line, err));
    RD_CHECK(set_sample(e->unit, index, 0, err));
    RD_CHECK(rd_array_read(e->line, e->values, err));
    const bool narrow = e->line->space.dtype == RD_FLOAT32, column = e->direction == RD_FORWARD;
    const size_t count = rd_space_count(&e->line->space);
    for (size_t i = 0; i < count; i++) {
        const double value = narrow ? ((float *)e->values)[i] : ((double *)e->values)[i];
        if (value == 0)
            continue;
        if (++e->entry_count > MAX_ENTRIES)
            return rd_fail(
                err, RD_ETOOBIG, NULL,
                "the matrix has more than %d entries; use a smaller size or fewer angles",
                MAX_ENTRIES);
        rd_text_printf(&e->entries, "%zu %zu %.*g\n", (column ? i : index) + 1,
                       (column ? index : i) + 1, narrow ? 9 : 17, value);
    }
    return rd_text_check(&e->entries, err);
}

rd_status rd_op_matrix_market(rd_op *op, rd_text *text, rd_error *err) {
    const size_t rows = rd_space_count(&op->range), columns = rd_space_count(&op->domain);
    const size_t lines = RD_MIN(rows, columns);
    if (lines > MAX_APPLICATIONS || RD_MAX(rows, columns) > MAX_CELLS / lines)
        return rd_fail(
            err, RD_ETOOBIG, NULL,
            "a matrix of %zu x %zu is too large to export: the limits are %d for its "
            "shorter side and %d for both multiplied; use a smaller size or fewer angles",
            rows, columns, MAX_APPLICATIONS, MAX_CELLS);
    rd_status st = RD_OK;
    const bool by_column = columns <= rows;
    const rd_space *from = by_column ? &op->domain : &op->range;
    const rd_space *to = by_column ? &op->range : &op->domain;
    matrix_export e = {.direction = by_column ? RD_FORWARD : RD_ADJOINT};
    if (!(e.values = malloc(rd_space_bytes(to))))
        return rd_fail_memory(err);
    RD_TRY(rd_array_new(op->queue, from, "scratch", &e.unit, err));
    RD_TRY(rd_array_new(op->queue, to, "matrix", &e.line, err));
    RD_TRY(rd_array_fill(e.unit, 0, err));
    for (size_t index = 0; index < lines; index++)
        RD_TRY(export_line(op, &e, index, err));
    rd_text_puts(text, "%%MatrixMarket matrix coordinate real general\n");
    rd_text_printf(text, "%% from %s to %s, both in C order\n%zu %zu %zu\n",
                   rd_space_text(&op->domain).text, rd_space_text(&op->range).text, rows, columns,
                   e.entry_count);
    rd_text_puts(text, rd_text_string(&e.entries));
    st = rd_text_check(text, err);
done:
    rd_text_free(&e.entries);
    rd_array_free(e.line);
    rd_array_free(e.unit);
    free(e.values);
    return st;
}
