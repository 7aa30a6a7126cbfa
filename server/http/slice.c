#include "server/http/slice.h"

#include "operators/io/blocks/frames.h"

#include <string.h>

enum { BAND_BYTES = 8 << 20 };

/* The box in the whole array: where it starts, and how many samples it takes along each axis. */
static rd_box locate(const rd_slice_view *view, const rd_box *box) {
    rd_box place;
    for (int axis = 2, own = 2; axis >= 0; axis--) {
        const bool fixed = axis == view->fixed;
        place.first[axis] = fixed ? view->index : box->first[own] * view->step;
        place.count[axis] = fixed ? 1 : box->count[own--];
    }
    return place;
}

/* Takes every step-th row and column from a band of one frame. */
static rd_status read_band(const rd_slice_view *view, rd_box place, char *host, rd_error *err) {
    const size_t size = rd_dtype_size(view->frames.space.dtype);
    const size_t rows = place.count[1];
    const size_t columns = place.count[2];
    place.count[1] = (rows - 1) * view->step + 1;
    place.count[2] = (columns - 1) * view->step + 1;
    void *band = NULL;
    const rd_status st = rd_frames_fetch(view->whole, &place, &band, err);
    for (size_t row = 0; st == RD_OK && row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            memcpy(host + (row * columns + column) * size,
                   (char *)band + (row * place.count[2] + column) * view->step * size, size);
    free(band);
    return st;
}

static rd_status read_view(rd_frames *frames, const rd_box *box, void *host, rd_error *err) {
    const rd_slice_view *view = (rd_slice_view *)frames;
    const rd_box place = locate(view, box);
    if (view->step == 1)
        return view->whole->read(view->whole, &place, host, err);
    const size_t row_bytes = place.count[2] * rd_dtype_size(frames->space.dtype);
    const size_t band_rows = BAND_BYTES / row_bytes / view->step / view->step + 1;
    for (size_t frame = 0; frame < place.count[0]; frame++)
        for (size_t row = 0; row < place.count[1]; row += band_rows) {
            const rd_box band = {{place.first[0] + frame * view->step,
                                  place.first[1] + row * view->step, place.first[2]},
                                 {1, RD_MIN(band_rows, place.count[1] - row), place.count[2]}};
            RD_CHECK(read_band(view, band,
                               (char *)host + (frame * place.count[1] + row) * row_bytes, err));
        }
    return RD_OK;
}

rd_status rd_slice_view_init(rd_slice_view *view, rd_frames *whole, int axis, size_t index,
                             size_t step, rd_error *err) {
    const rd_space *space = &whole->space;
    if (space->rank > 3 || (axis >= 0 && space->rank < 2))
        return rd_fail(err, RD_EINVALID, axis >= 0 ? "axis" : "step",
                       "only a 2-D or 3-D array can be sliced, and this one is %s",
                       rd_space_text(space).text);
    if (axis >= space->rank)
        return rd_fail(err, RD_EINVALID, "axis", "axis must be below %d for an array of %s",
                       space->rank, rd_space_text(space).text);
    if (axis >= 0 && index >= space->dim[axis])
        return rd_fail(err, RD_EINVALID, "index", "index must be below %zu along axis %d of %s",
                       space->dim[axis], axis, rd_space_text(space).text);
    *view = (rd_slice_view){.frames = {.space = {.dtype = space->dtype}, .read = read_view},
                            .whole = whole,
                            .fixed = axis < 0 ? -1 : axis + 3 - space->rank,
                            .index = index,
                            .step = step};
    for (int i = 0; i < space->rank; i++)
        if (i != axis)
            view->frames.space.dim[view->frames.space.rank++] = rd_ceil_div(space->dim[i], step);
    return RD_OK;
}
