#include "operators/engine/feed.h"

#include <math.h>

/* How many times over the blocks may read the scan, before it is worth preparing it once and
 * holding it: in memory, and in a scratch file. */
#define REREADING_IN_MEMORY 1.5
#define REREADING_IN_SCRATCH 4.0

enum { SHORT_REACH = 2, TABLE_BYTES_PER_VIEW = 1200 };

rd_status rd_scan_load_field(const void *context, rd_field_kind kind, const rd_box *box,
                             rd_queue *queue, rd_array **out, rd_error *err) {
    const rd_scan *scan = context;
    return rd_stack_load(kind == RD_FLATS ? &scan->flats : &scan->darks, 0, box, queue,
                         kind == RD_FLATS ? "flat" : "dark", out, err);
}

rd_status rd_feed_load(const rd_block *block, size_t item, const rd_box *box, const rd_box *counted,
                       rd_array **out, rd_error *err) {
    const rd_scan *scan = block->spec->scan;
    const rd_pass *pass = block->pass;
    const rd_box given = rd_chain_input(pass->chain, *box);
    rd_queue *queue = block->lane->queue;
    rd_array *in = NULL;
    RD_CHECK(pass->from ? rd_holding_load(pass->from, &given, queue, &in, err)
                        : rd_stack_load(&scan->data, item, &given, queue, "data", &in, err));
    const rd_step_block steps = {in,
                                 block->spec->dtype,
                                 given,
                                 *box,
                                 *counted,
                                 &(rd_field_source){scan, rd_scan_load_field},
                                 block->lane->steps,
                                 .report = block->context->report};
    const rd_status st = rd_chain_run(pass->chain, &steps, out, err);
    rd_array_free(in);
    return st;
}

rd_cost rd_feed_cost(const rd_spec *spec, const rd_pass *pass, const rd_box *box) {
    const rd_recording *recording = &spec->scan->recording;
    const rd_box given = rd_chain_input(pass->chain, *box);
    const double real = (double)rd_dtype_size(spec->dtype), samples = (double)rd_box_count(&given);
    const double stored = pass->from ? real : (double)rd_dtype_size(recording->stored);
    const double fields = pass->from ? 0
                                     : (double)(recording->flats.count + recording->darks.count) *
                                           samples / (double)given.count[RD_VIEWS];
    return (rd_cost){samples * stored +
                         (rd_chain_samples(pass->chain, *box) - samples + fields) * real +
                         (double)box->count[RD_VIEWS] * TABLE_BYTES_PER_VIEW,
                     samples * fmax(stored, real)};
}

static rd_box part_of(const rd_pass *pass, size_t first, size_t count) {
    rd_box box = pass->to->box;
    box.first[pass->axis] += first;
    box.count[pass->axis] = count;
    return box;
}

static rd_status preparing_cost(const rd_spec *spec, const rd_pass *pass, size_t length,
                                rd_cost *cost, rd_error *err) {
    (void)err;
    const rd_box box = part_of(pass, (pass->length - length) / 2, length);
    *cost = rd_feed_cost(spec, pass, &box);
    return RD_OK;
}

static rd_status prepare_block(const rd_block *block, rd_error *err) {
    const rd_box box = part_of(block->pass, block->first, block->count);
    rd_array *prepared = NULL;
    RD_CHECK(rd_feed_load(block, 0, &box, &box, &prepared, err));
    const rd_status st = rd_holding_put(block->pass->to, &box, prepared, err);
    rd_array_free(prepared);
    return st;
}

/* Takes from the end of the chain the steps that blocks along this axis serve. */
static rd_chain split_off(rd_chain *chain, int axis) {
    rd_chain tail = {chain->first + chain->count, 0};
    for (; chain->count && tail.first[-1].reach[axis] <= SHORT_REACH; chain->count--)
        tail = (rd_chain){tail.first - 1, tail.count + 1};
    return tail;
}

/* Adds `pass` after passes for the steps of `before`. */
static rd_status add_after(rd_plan *plan, rd_chain before, rd_pass pass, const rd_box *wanted,
                           size_t depth, rd_error *err) {
    if (before.count) {
        pass.from = &plan->holdings[depth];
        *pass.from = (rd_holding){rd_chain_input(pass.chain, *wanted), .dtype = plan->spec->dtype};
        rd_plan_hold(plan, pass.from);
        const int axis =
            before.first[before.count - 1].reach[RD_VIEWS] > SHORT_REACH ? RD_ROWS : RD_VIEWS;
        const rd_chain steps = split_off(&before, axis);
        const rd_pass earlier = {1,
                                 pass.from->box.count[axis],
                                 RD_BLOCKS_THIN,
                                 2,
                                 preparing_cost,
                                 prepare_block,
                                 steps,
                                 axis,
                                 .to = pass.from};
        RD_CHECK(add_after(plan, before, earlier, &pass.from->box, depth + 1, err));
    }
    return rd_plan_add(plan, pass, err);
}

/* How many times over a pass's blocks read what they need. */
static rd_status measure_rereading(const rd_spec *spec, const rd_pass *pass, const rd_box *wanted,
                                   rd_rows_fn *rows_of, double *times, rd_error *err) {
    const size_t blocks = rd_ceil_div(pass->length, pass->thickness);
    rd_box rows = *wanted;
    RD_CHECK(rows_of(spec, (pass->length - pass->thickness) / 4, pass->thickness, &rows, err));
    *times = (double)(blocks * rd_chain_input(pass->chain, rows).count[RD_ROWS]) /
             (double)rd_chain_input(pass->chain, *wanted).count[RD_ROWS] * (double)pass->length /
             (double)(blocks * pass->thickness);
    return RD_OK;
}

rd_status rd_feed_schedule(rd_plan *plan, rd_pass last, const rd_box *wanted, rd_rows_fn *rows_of,
                           bool is_shared, rd_error *err) {
    const rd_scan *scan = plan->spec->scan;
    const rd_plan empty = *plan;
    rd_chain before = last.chain = rd_scan_chain(scan);
    last.axis = RD_ROWS;
    rd_scan_expect_rows(scan, wanted->first[RD_ROWS], wanted->count[RD_ROWS]);
    const rd_status st = rd_plan_add(plan, last, err);
    if (scan->data.layout.items > 1 || (st != RD_OK && st != RD_ETOOBIG))
        return st;
    if (st == RD_OK && !is_shared) {
        rd_holding trial = {*wanted, .dtype = plan->spec->dtype};
        rd_plan other = empty;
        double times = 1;
        rd_plan_hold(&other, &trial);
        if (plan->passes->thickness < last.length)
            RD_CHECK(measure_rereading(plan->spec, plan->passes, wanted, rows_of, &times, err));
        if (times <= (trial.place == RD_IN_SCRATCH ? REREADING_IN_SCRATCH : REREADING_IN_MEMORY))
            return RD_OK;
    }
    *plan = empty;
    last.chain = (rd_chain){before.first + before.count, 0};
    return add_after(plan, before, last, wanted, 0, err);
}
