/* Maps a call's sizes to a launch that the device and the kernel accept. */
#include "operators/runtime/compiled.h"

#define DEFAULT_GROUP_SIZE 256
#define GPU_ROW_WIDTH 32
#define CPU_GROUPS_PER_UNIT 8
#define LOCAL_BYTES_OVERSTATED 16 /* drivers count their own alignment in */
#define MAX_ITEMS ((size_t)1 << 62)

/* NVIDIA's limits. OpenCL has no query for them, so they hold for every device. */
static const size_t max_groups[3] = {INT32_MAX, 65535, 65535};

typedef struct {
    const rd_call *call;
    const size_t *counts; /* of work-items or of groups */
    int rank;
    size_t local[RD_MAX_LAUNCH_RANK];
} grid;

static size_t group_size(const grid *g) {
    return g->local[0] * g->local[1] * g->local[2];
}

static size_t items_along(const grid *g, int d) {
    if (d >= g->rank)
        return g->local[d];
    return g->counts == g->call->groups ? g->counts[d] * g->local[d] : g->counts[d];
}

static size_t groups_along(const grid *g, int d) {
    return rd_ceil_div(items_along(g, d), g->local[d]);
}

static size_t group_count(const grid *g) {
    size_t count = 1;
    for (int d = 0; d < g->rank; d++)
        count *= groups_along(g, d);
    return count;
}

static rd_status read_grid(const rd_call *call, grid *g, rd_error *err) {
    size_t items = 1;
    *g = (grid){.call = call, .counts = call->groups[0] ? call->groups : call->global};
    while (g->rank < RD_MAX_LAUNCH_RANK && g->counts[g->rank])
        g->rank++;
    for (int d = 0; d < RD_MAX_LAUNCH_RANK; d++) {
        g->local[d] = d < 3 && call->local[d] ? call->local[d] : 1;
        const size_t count = d < g->rank ? g->counts[d] : 1;
        if (count > MAX_ITEMS / items || g->local[d] > UINT16_MAX ||
            (g->counts == call->groups && g->local[d] > MAX_ITEMS / items / count))
            return rd_fail(err, RD_EINVALID, "global", "the launch of %s is too large",
                           call->kernel);
        items *= items_along(g, d);
    }
    return RD_OK;
}

/* The largest useful extent up to `limit`. */
static size_t extent_for(const grid *g, int d, size_t limit) {
    size_t extent = 1;
    if (d >= g->rank || limit <= 1)
        return 1;
    if (g->counts == g->call->groups)
        return limit;
    if (g->call->exact) {
        for (extent = limit; extent > 1 && g->counts[d] % extent != 0;)
            extent--;
        return extent;
    }
    while (extent * 2 <= limit && extent < g->counts[d])
        extent *= 2;
    return extent;
}

/* Halves the last dimension that can be; false when the group is one work-item. */
static bool shrink(grid *g) {
    for (int d = 2; d >= 0; d--)
        if (g->local[d] > 1) {
            g->local[d] = g->call->local[0] ? g->local[d] / 2 : extent_for(g, d, g->local[d] / 2);
            return true;
        }
    return false;
}

static void choose_local(grid *g, const rd_device_info *info, size_t limit) {
    const size_t *most = info->max_group_dims;
    const size_t budget = RD_MIN(limit, DEFAULT_GROUP_SIZE);
    g->local[0] = extent_for(g, 0, RD_MIN(info->is_gpu ? GPU_ROW_WIDTH : most[0], budget));
    g->local[1] = extent_for(g, 1, RD_MIN(most[1], budget / g->local[0]));
    g->local[2] = extent_for(g, 2, RD_MIN(most[2], budget / g->local[0] / g->local[1]));
    g->local[0] = extent_for(g, 0, RD_MIN(most[0], budget / g->local[1] / g->local[2]));
    if (info->is_gpu || g->counts == g->call->groups || g->call->fit_local)
        return;
    while (group_count(g) < CPU_GROUPS_PER_UNIT * info->compute_units && shrink(g))
        continue;
}

static bool is_virtual(const grid *g) {
    for (int d = 0; d < g->rank; d++)
        if (d >= 3 || groups_along(g, d) > max_groups[d] ||
            (g->call->exact && items_along(g, d) % g->local[d] != 0))
            return true;
    return false;
}

static void put_table(rd_text *out, const char *name, const size_t values[RD_MAX_LAUNCH_RANK]) {
    rd_text_printf(out, "#define %s(d) (", name);
    for (int d = 0; d < RD_MAX_LAUNCH_RANK - 1; d++)
        rd_text_printf(out, "(d) == %d ? %zuUL : ", d, values[d]);
    rd_text_printf(out, "%zuUL)\n", values[RD_MAX_LAUNCH_RANK - 1]);
}

/* The groups of a virtual launch are numbered in one line; kernels/include/virtual.h undoes that.
 */
static void put_virtual_sizes(const grid *g, rd_text *out) {
    size_t items[RD_MAX_LAUNCH_RANK];
    size_t groups[RD_MAX_LAUNCH_RANK];
    size_t strides[RD_MAX_LAUNCH_RANK];
    size_t offsets[RD_MAX_LAUNCH_RANK] = {0};
    memcpy(offsets, g->call->offset, sizeof g->call->offset);
    for (int d = 0; d < RD_MAX_LAUNCH_RANK; d++) {
        groups[d] = groups_along(g, d);
        items[d] = g->call->exact ? items_along(g, d) : groups[d] * g->local[d];
        strides[d] = d ? strides[d - 1] * groups[d - 1] : 1;
    }
    rd_text_printf(out, "#define RD_VIRTUAL_RANK %d\n", g->rank);
    put_table(out, "RD_VIRTUAL_ITEMS", items);
    put_table(out, "RD_VIRTUAL_GROUPS", groups);
    put_table(out, "RD_VIRTUAL_STRIDE", strides);
    put_table(out, "RD_VIRTUAL_OFFSET", offsets);
    rd_text_puts(out, rd_embedded_find(rd_kernel_files, "kernels/include/virtual.h")->data);
}

static rd_status load_kernel(rd_queue *queue, const grid *g, bool final_sizes,
                             rd_dispatch *dispatch, rd_error *err) {
    rd_status st = RD_OK;
    rd_text preamble = {0};
    for (int d = 0; d < 3 && g->call->fit_local; d++)
        rd_text_printf(&preamble, "#undef RD_LOCAL_%d\n#define RD_LOCAL_%d %zu\n", d, d,
                       g->local[d]);
    if (final_sizes && is_virtual(g))
        put_virtual_sizes(g, &preamble);
    rd_program_release(dispatch->program);
    dispatch->program = NULL;
    RD_TRY(rd_text_check(&preamble, err));
    RD_TRY(rd_program_for_call(queue, g->call, rd_text_string(&preamble), &dispatch->program, err));
    RD_TRY(rd_program_kernel(dispatch->program, g->call->kernel, &dispatch->kernel, err));
done:
    rd_text_free(&preamble);
    return st;
}

static rd_status check_fit(const grid *g, const rd_kernel *kernel, const rd_device_info *info,
                           bool adjustable, rd_error *err) {
    const size_t *most = info->max_group_dims;
    size_t local_bytes = kernel->local_bytes;
    /* NVIDIA understates what a kernel takes, so a size that cannot change is left to the driver.
     */
    const size_t limit = adjustable ? kernel->max_group_size : info->max_group_size;
    if (group_size(g) > limit || g->local[0] > most[0] || g->local[1] > most[1] ||
        g->local[2] > most[2])
        return rd_fail(err, RD_EINVALID, "local",
                       "a group of %zu x %zu x %zu is too large for %s, which takes %zu work-items "
                       "on %s",
                       g->local[0], g->local[1], g->local[2], kernel->name, limit, info->name);
    for (size_t i = 0; i < g->call->arg_count; i++)
        if (g->call->args[i].kind == RD_ARG_LOCAL)
            local_bytes += RD_MIN(g->call->args[i].size, UINT32_MAX);
    if (local_bytes > info->local_memory_bytes + LOCAL_BYTES_OVERSTATED)
        return rd_fail(err, RD_EINVALID, "local", "%s needs %zu bytes of local memory; %s has %zu",
                       kernel->name, local_bytes, info->name, info->local_memory_bytes);
    return RD_OK;
}

/* Some compilers refuse a kernel whose local arrays are too large, instead of reporting them. */
static bool wants_less_local_memory(const rd_error *err) {
    return err->status != RD_OK && strstr(err->detail, "too much shared data");
}

static rd_status settle_kernel(rd_queue *queue, grid *g, rd_dispatch *dispatch, rd_error *err) {
    const rd_call *call = g->call;
    const rd_device_info *info = &queue->device->info;
    bool adjustable = call->fit_local;
    bool loaded = false;
    if (!call->local[0] && call->fit_local) {
        choose_local(g, info, info->max_group_size);
    } else if (!call->local[0]) {
        RD_CHECK(load_kernel(queue, g, false, dispatch, err));
        adjustable = !dispatch->kernel->required_group[0];
        if (adjustable)
            choose_local(g, info, dispatch->kernel->max_group_size);
        else
            memcpy(g->local, dispatch->kernel->required_group,
                   sizeof dispatch->kernel->required_group);
        loaded = !is_virtual(g);
    }
    for (;; loaded = false) {
        rd_status st = loaded ? RD_OK : load_kernel(queue, g, true, dispatch, err);
        if (st != RD_OK && !wants_less_local_memory(err))
            return st;
        if (st == RD_OK)
            st = check_fit(g, dispatch->kernel, info, adjustable, err);
        if (st == RD_OK || !adjustable || !shrink(g))
            return st;
    }
}

rd_status rd_dispatch_prepare(rd_queue *queue, const rd_call *call, rd_dispatch *dispatch,
                              rd_error *err) {
    grid g;
    RD_CHECK(read_grid(call, &g, err));
    RD_CHECK(settle_kernel(queue, &g, dispatch, err));
    if (dispatch->kernel->arg_count != call->arg_count)
        return rd_fail(err, RD_EINVALID, NULL, "%s declares %u arguments, but gets %zu",
                       call->kernel, dispatch->kernel->arg_count, call->arg_count);
    size_t groups[3] = {groups_along(&g, 0), groups_along(&g, 1), groups_along(&g, 2)};
    if (is_virtual(&g)) {
        /* Groups left over by the rounding fall beyond the end of the last dimension. */
        groups[1] = rd_ceil_div(group_count(&g), max_groups[0]);
        groups[0] = rd_ceil_div(group_count(&g), groups[1]);
        groups[2] = 1;
        dispatch->first_cut = groups[1] == 1 ? 0 : 3;
    } else {
        dispatch->first_cut = dispatch->program->first_cut;
        memcpy(dispatch->offset, call->offset, sizeof dispatch->offset);
    }
    dispatch->rank = (cl_uint)RD_MIN(g.rank, 3);
    for (cl_uint d = 0; d < 3; d++) {
        dispatch->local[d] = g.local[d];
        dispatch->global[d] = groups[d] * g.local[d];
        if (dispatch->global[d] > 1)
            dispatch->rank = RD_MAX(dispatch->rank, d + 1);
    }
    return RD_OK;
}
