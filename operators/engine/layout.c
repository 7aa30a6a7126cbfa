#include "operators/engine/layout.h"

#include "operators/array/vector.h"

#include <string.h>

static const char *const layouts[] = {"projections", "sinograms", NULL};

static const rd_param params[] = {
    {RD_CHOICE(rd_layout_options, layout, layouts),
     .automatic = "projections, unless the data shows otherwise",
     .help = "A 3-D scan is stored [angle][row][bin] (projections) or [slice][angle][bin]"},
    {RD_FLAG(rd_layout_options, transpose), .automatic = "false, unless the data shows otherwise",
     .common = true,
     .help = "The scan's last two axes are swapped, as in a sinogram stored [bin][angle]"},
    {RD_TEXT(rd_layout_options, slices), .automatic = "all",
     .help = "K for one slice, or A:B for slices A to B-1"},
    {0}};

const rd_param_group rd_layout_params = {"layout", params, sizeof(rd_layout_options)};

static void order_for(const rd_layout_options *options, bool flat, int order[3]) {
    const bool sinograms = options && (flat || options->layout == RD_LAYOUT_SINOGRAMS);
    const bool swapped = options && options->transpose == 1;
    order[0] = sinograms ? 1 : 0;
    order[swapped ? 2 : 1] = sinograms ? 0 : 1;
    order[swapped ? 1 : 2] = 2;
}

rd_layout rd_layout_with_order(const rd_space *space, const int order[3]) {
    rd_layout layout = {.space = *space, .items = 1};
    for (int i = 0; i < 3; i++) {
        const int axis = space->rank - 3 + i;
        layout.order[i] = order[i];
        layout.dim[order[i]] = axis >= 0 ? space->dim[axis] : 1;
    }
    for (int axis = 0; axis < space->rank - 3; axis++)
        layout.items *= space->dim[axis];
    return layout;
}

rd_layout rd_layout_of(const rd_space *space, const rd_layout_options *options) {
    int order[3];
    order_for(options, space->rank < 3, order);
    return rd_layout_with_order(space, order);
}

rd_layout rd_layout_result(const rd_space *like, bool flat, const rd_space *item,
                           const rd_layout_options *options) {
    flat = flat && like->rank <= 3;
    int order[3];
    order_for(options, flat, order);
    rd_space space = *like;
    space.dtype = item->dtype;
    space.rank = RD_MAX(like->rank - 3, 0);
    for (int i = flat ? 1 : 0; i < 3; i++)
        space.dim[space.rank++] = item->dim[order[i]];
    return rd_layout_with_order(&space, order);
}

rd_status rd_slices_parse(const char *text, size_t available, rd_slices *slices, rd_error *err) {
    *slices = (rd_slices){0, available, false};
    if (!text)
        return RD_OK;
    size_t end = available;
    const char *rest = rd_string_index(text, &slices->first);
    slices->single = *rest != ':';
    if (slices->single)
        end = slices->first + 1;
    else
        rest = rd_string_index(rest + 1, &end);
    if (*rest || rest == text)
        return rd_fail(err, RD_EINVALID, "slices", "slices must be K or A:B, not '%.40s'", text);
    if (slices->first >= end || end > available)
        return rd_fail(err, RD_EINVALID, "slices",
                       "slices=%.40s is not within the %zu slices, 0:%zu (the end is left out)",
                       text, available, available);
    slices->count = end - slices->first;
    return RD_OK;
}

rd_status rd_ranges_mark(const char *parameter, const char *text, size_t count, bool value,
                         bool *chosen, rd_error *err) {
    for (const char *at = text; at && *(at += strspn(at, ", []\t\n\""));) {
        size_t first = 0, end = count, step = 1;
        const char *rest = rd_string_index(at, &first);
        if (*rest != ':')
            end = first + 1;
        else if (*(rest = rd_string_index(rest + 1, &end)) == ':')
            rest = rd_string_index(rest + 1, &step);
        if (rest == at || !strchr(", ]\t\n\"", *rest) || step == 0)
            return rd_fail(err, RD_EINVALID, parameter,
                           "%s must be K, A:B, A:B:STEP or a list of those, not '%.40s'", parameter,
                           at);
        if (first >= end || end > count)
            return rd_fail(err, RD_EINVALID, parameter,
                           "%s: %.*s is not within 0:%zu (the end is left out)", parameter,
                           (int)RD_MIN(rest - at, 40), at, count);
        for (size_t i = first; i < end; i += RD_MIN(step, count))
            chosen[i] = value;
        at = rest;
    }
    return RD_OK;
}

void rd_ranges_print(const bool *chosen, size_t count, rd_text *text) {
    const char *separator = "";
    for (size_t first = 0, end = 0; first < count; first = end = RD_MAX(end, first + 1)) {
        while (end < count && chosen[end])
            end++;
        if (end == first)
            continue;
        rd_text_printf(text, "%s%zu", separator, first);
        if (end > first + 1)
            rd_text_printf(text, ":%zu", end);
        separator = ",";
    }
}

static rd_box stored_box(const rd_layout *layout, size_t item, const rd_box *box) {
    rd_box stored;
    for (int i = 0; i < 3; i++) {
        stored.first[i] = box->first[layout->order[i]];
        stored.count[i] = box->count[layout->order[i]];
    }
    stored.first[0] += item * layout->dim[layout->order[0]];
    return stored;
}

/* As rd_array_permute, but shares the buffer when only axes of length 1 move. */
static rd_status reorder(const rd_array *from, const int order[3], rd_array **out, rd_error *err) {
    rd_space space = from->space;
    int latest = -1;
    for (int i = 0; i < 3; i++) {
        space.dim[i] = from->space.dim[order[i]];
        if (space.dim[i] > 1 && order[i] < latest)
            return rd_array_permute(from, order, out, err);
        latest = space.dim[i] > 1 ? order[i] : latest;
    }
    return rd_array_over(from->queue, from->buffer, &space, out, err);
}

rd_status rd_layout_load(const rd_layout *layout, rd_frames *frames, size_t item, const rd_box *box,
                         rd_queue *queue, const char *label, rd_array **out, rd_error *err) {
    const rd_box stored = stored_box(layout, item, box);
    int inverse[3] = {0, 1, 2};
    for (int i = 0; i < 3; i++)
        inverse[layout->order[i]] = i;
    rd_array *loaded = NULL;
    RD_CHECK(rd_frames_load(frames, &stored, queue, label, &loaded, err));
    const rd_status st = reorder(loaded, inverse, out, err);
    rd_array_free(loaded);
    return st;
}

rd_status rd_layout_put(const rd_layout *layout, rd_output *output, size_t item, const rd_box *box,
                        const rd_array *block, rd_error *err) {
    const rd_box stored = stored_box(layout, item, box);
    rd_array *ordered = NULL;
    rd_statistics values;
    RD_CHECK(rd_array_statistics(block, &values, err));
    if (values.not_finite)
        return rd_blame_input(NULL,
                              rd_fail(err, RD_EINVALID, NULL,
                                      "%zu values of the result are not finite; if the data or the "
                                      "lengths are extreme, rescale them or use "
                                      "dtype=float64, and otherwise run `radond doctor`",
                                      values.not_finite),
                              err);
    RD_CHECK(reorder(block, layout->order, &ordered, err));
    const rd_status st = output->put(output, &stored, ordered, err);
    rd_array_free(ordered);
    return st;
}

rd_status rd_array_make_real(rd_array **array, rd_dtype dtype, rd_error *err) {
    rd_space space = (*array)->space;
    if (space.dtype == dtype)
        return RD_OK;
    space.dtype = dtype;
    rd_array *real = NULL;
    RD_CHECK(rd_array_new((*array)->queue, &space, "converted", &real, err));
    const rd_status st = rd_array_copy(real, *array, err);
    rd_array_free(*array);
    *array = real;
    return st;
}

rd_status rd_check_finite(const rd_array *input, rd_error *err) {
    rd_statistics values;
    RD_CHECK(rd_array_statistics(input, &values, err));
    if (!values.not_finite)
        return RD_OK;
    return rd_blame_input(
        "data",
        rd_fail(err, RD_EINVALID, NULL,
                "%zu of the image's values are not finite in %s; replace them first",
                values.not_finite, rd_dtype_name(input->space.dtype)),
        err);
}

rd_status rd_layout_read(const rd_layout *layout, rd_frames *frames, const rd_box *box,
                         float *values, rd_error *err) {
    const rd_box stored = stored_box(layout, 0, box);
    const size_t steps[3] = {box->count[1] * box->count[2], box->count[2], 1},
                 size = rd_dtype_size(frames->space.dtype), step = steps[layout->order[2]];
    char *samples = NULL;
    RD_CHECK(rd_frames_fetch(frames, &stored, (void **)&samples, err));
    for (size_t line = 0; line < stored.count[0] * stored.count[1]; line++) {
        float *to = values + line / stored.count[1] * steps[layout->order[0]] +
                    line % stored.count[1] * steps[layout->order[1]];
        const size_t run = step == 1 ? stored.count[2] : 1;
        for (size_t i = 0; i < stored.count[2]; i += run)
            rd_samples_convert(to + i * step, RD_FLOAT32,
                               samples + (line * stored.count[2] + i) * size, frames->space.dtype,
                               run, RD_UNSCALED);
    }
    free(samples);
    return RD_OK;
}
