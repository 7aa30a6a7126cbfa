/* Keeps launches short, so that a desktop's watchdog does not reset the GPU and cancelling acts
 * soon. A long call is cut into boxes of whole groups, which run at global offsets. A kernel counts
 * as slow until its launches have been timed. */
#include "operators/runtime/compiled.h"

#include <math.h>
#include <time.h>

#define PIECE_SECONDS 0.25
#define LONGEST_WAIT_SECONDS 1 /* for a turn, which another request may hold */
#define QUEUED_PIECES 2.4      /* that are waiting or running on one queue */
/* The speed of a kernel that has not been timed: per unit of rd_call.work, and per core. */
#define GPU_FIRST_GUESS 5e-10
#define CPU_FIRST_GUESS 2e-8
#define MOST_SPEED_UP 8     /* that one timing is believed: its groups may have had little to do */
#define SHORTEST_TIMED 1e-3 /* the time of a shorter launch is mostly overhead */
#define GPU_GROUPS_PER_UNIT 4 /* in the smallest piece */

static size_t occurrences(const char *text, const char *word) {
    size_t count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

/* How often the program's texts have the word, outside their copies of the prelude. */
static size_t mentions(const rd_recipe *rendered, const char *word) {
    const char *prelude = rd_embedded_find(rd_kernel_files, "kernels/include/prelude.h")->data;
    size_t count = 0;
    for (size_t i = 0; i < rendered->source_count + rendered->header_count; i++) {
        const char *text = rendered->sources[i].text;
        count += occurrences(text, word) -
                 occurrences(prelude, word) * occurrences(text, "#define RD_PRELUDE_H");
    }
    return count;
}

/* In a piece, the grid's size and offset are the piece's, and groups count from the piece's first
 * unless RD_IN_PIECES makes up for that. */
int rd_first_cut_of(const rd_recipe *rendered) {
    const size_t sizes =
        mentions(rendered, "get_global_size") + mentions(rendered, "get_num_groups");
    const size_t widths =
        mentions(rendered, "get_global_size(0)") + mentions(rendered, "get_num_groups(0)");
    if (sizes > widths || mentions(rendered, "get_global_offset") ||
        mentions(rendered, "get_global_linear_id") ||
        (mentions(rendered, "get_group_id") && !strstr(rendered->options, RD_IN_PIECES_OPTION)))
        return 3;
    return widths || mentions(rendered, "RD_FOR_EACH") ? 1 : 0;
}

void rd_kernel_note_time(const rd_pending *launch, double seconds) {
    if (launch->expected_seconds >= SHORTEST_TIMED)
        atomic_store(&launch->kernel->seconds_per_work,
                     fmax(seconds, launch->expected_seconds / MOST_SPEED_UP) / launch->work);
}

static double seconds_per_work(const rd_device *device, rd_kernel *kernel) {
    const double measured = atomic_load(&kernel->seconds_per_work);
    if (measured > 0)
        return measured;
    return device->runs_on_host ? CPU_FIRST_GUESS / (double)RD_MAX(device->info.compute_units, 1)
                                : GPU_FIRST_GUESS;
}

static double work_of(const rd_call *call) {
    double floats = 0;
    for (size_t i = 0; i < call->arg_count; i++)
        if (call->args[i].kind == RD_ARG_BUFFER && call->args[i].value)
            floats += (double)rd_buffer_bytes(call->args[i].value) / sizeof(float);
    return call->work > 0 ? call->work : floats;
}

/* Narrows `piece` to the box that starts at group `first`, counted along dimension 0 first, and
 * holds about `wanted` groups. Gives how many it holds. */
static size_t cut(rd_dispatch *piece, size_t first, double wanted) {
    size_t stride = 1; /* the groups in one step along d */
    size_t held = 0;   /* in the box, once its end is found */
    for (int d = 0; d < 3; d++) {
        const size_t groups = piece->global[d] / piece->local[d];
        const size_t at = first / stride % groups;
        size_t steps = held ? 1 : groups - at;
        if (!held && d >= piece->first_cut && (at > 0 || (double)(groups * stride) > wanted)) {
            const size_t most = (size_t)fmax(1, fmin(wanted / (double)stride, (double)steps));
            steps = rd_ceil_div(steps, rd_ceil_div(steps, most)); /* equal parts */
            held = steps * stride;
        }
        piece->offset[d] += at * piece->local[d];
        piece->global[d] = steps * piece->local[d];
        stride *= groups;
    }
    return held ? held : stride;
}

static double piece_seconds(const rd_queue *queue) {
    return queue->shared_piece_seconds > 0 ? queue->shared_piece_seconds : PIECE_SECONDS;
}

/* Waits until the queue has room for `seconds` more, and fails if its work has been cancelled. */
static rd_status make_room(rd_queue *queue, double seconds, rd_error *err) {
    while (queue->pending_count > 0 &&
           queue->pending_seconds + seconds > QUEUED_PIECES * piece_seconds(queue))
        rd_queue_retire(queue, 1);
    if (rd_monitor_directive(queue->monitor) == RD_CANCEL)
        return rd_fail(err, RD_ECANCELLED, NULL, "the job was cancelled");
    return rd_queue_check(queue, err);
}

static rd_status enqueue_pieces(rd_queue *queue, const rd_call *call, const rd_dispatch *dispatch,
                                rd_error *err) {
    const rd_device *device = queue->device;
    const size_t fewest =
        device->info.compute_units * (device->runs_on_host ? 1 : GPU_GROUPS_PER_UNIT);
    const double longest = piece_seconds(queue);
    size_t groups = 1;
    for (int d = 0; d < 3; d++)
        groups *= dispatch->global[d] / dispatch->local[d];
    const double group_work = fmax(work_of(call), 1) / (double)groups;
    for (size_t done = 0, count = 0; done < groups; done += count) {
        const double rest = (double)(groups - done) * group_work;
        RD_CHECK(make_room(queue, fmin(rest * seconds_per_work(device, dispatch->kernel), longest),
                           err));
        const double group_seconds = group_work * seconds_per_work(device, dispatch->kernel);
        rd_dispatch piece = *dispatch;
        count = cut(&piece, done, fmax(longest / group_seconds, (double)fewest));
        RD_CHECK(rd_dispatch_launch(queue, call, &piece, err));
        rd_pending *launch = &queue->pending[queue->pending_count - 1];
        launch->program = rd_program_retain(dispatch->program);
        launch->kernel = dispatch->kernel;
        launch->work = (double)count * group_work;
        launch->expected_seconds = (double)count * group_seconds;
        queue->pending_seconds += launch->expected_seconds;
    }
    return RD_OK;
}

/* A GPU runs the kernels of all its queues in the order that they come. So lanes that share it take
 * turns at long launches: one's copies then meet another's kernels. */
rd_status rd_dispatch_enqueue(rd_queue *queue, const rd_call *call, const rd_dispatch *dispatch,
                              rd_error *err) {
    pthread_mutex_t *turn = &queue->device->turn_lock;
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += LONGEST_WAIT_SECONDS;
    const bool has_turn =
        queue->shared_piece_seconds > 0 &&
        call->work * seconds_per_work(queue->device, dispatch->kernel) > piece_seconds(queue) &&
        pthread_mutex_timedlock(turn, &limit) == 0;
    const rd_status st = enqueue_pieces(queue, call, dispatch, err);
    if (has_turn)
        pthread_mutex_unlock(turn);
    return st;
}
