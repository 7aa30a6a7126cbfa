#include "operators/runtime/capture.h"

#include "operators/runtime/compiled.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#define MAX_SKIPPED 64

typedef struct {
    int capture;
    const char *capture_kernel, *capture_calls;
    size_t capture_limit;
} capture_options;

static const rd_param params[] = {
    {RD_FLAG(capture_options, capture), .fallback = "false",
     .help = "Record the kernel calls, with their sources and buffers, so that each can be run "
             "again on its own"},
    {RD_TEXT(capture_options, capture_kernel), .automatic = "every kernel",
     .help = "Record only kernels whose name contains this; * and ? are wildcards"},
    {RD_TEXT(capture_options, capture_calls), .automatic = "every call",
     .help = "Record only these calls, such as 0,5,10:20 (the end is left out), counted from 0 "
             "among those that capture_kernel lets through"},
    {RD_BYTES(capture_options, capture_limit), .fallback = "256M", RD_RANGE(1, 1 << 30),
     .help = "Most bytes of buffers to record; calls that do not fit are named and left out"},
    {0}};

const rd_param_group rd_capture_params = {"Capture", params, sizeof(capture_options)};

struct rd_capture {
    atomic_uint refs;
    char *pattern, *numbers;
    size_t limit;

    pthread_mutex_t lock; /* for the rest */
    size_t matched;
    rd_capture_totals totals;
    rd_text calls; /* an array of rd_captured_call */
    rd_skipped_call skipped[MAX_SKIPPED];
};

static const char *read_number(const char *text, size_t fallback, size_t *number) {
    char *end = (char *)text;
    *number = isdigit((unsigned char)*text) ? strtoull(text, &end, 10) : fallback;
    return end;
}

/* Says whether `list` is well formed, and in *found whether it names `number`. */
static bool search_list(const char *list, size_t number, bool *found) {
    for (const char *at = list;; at++) {
        const char *start = at;
        size_t first = 0;
        at = read_number(at, 0, &first);
        size_t end = first + 1;
        if (*at == ':')
            at = read_number(at + 1, SIZE_MAX, &end);
        if (at == start || end <= first || (*at && *at != ','))
            return false;
        *found |= first <= number && number < end;
        if (!*at)
            return true;
    }
}

bool rd_capture_is_wanted(const rd_settings *settings) {
    capture_options options;
    rd_error ignored;
    return rd_params_read(&rd_capture_params, settings, &options, &ignored) == RD_OK &&
           options.capture;
}

rd_status rd_capture_new(const rd_settings *settings, rd_capture **out, rd_error *err) {
    rd_status st = RD_OK;
    capture_options options;
    rd_capture *capture = NULL;
    bool found = false;
    *out = NULL;
    RD_CHECK(rd_params_read(&rd_capture_params, settings, &options, err));
    const char *numbers = options.capture_calls ? options.capture_calls : ":";
    if (!search_list(numbers, 0, &found))
        return rd_fail(err, RD_EINVALID, "capture_calls",
                       "capture_calls must be call numbers and ranges, such as 0,5,10:20");
    if (!options.capture)
        return RD_OK;
    RD_CHECK(RD_ALLOC(capture, 1, err));
    atomic_init(&capture->refs, 1);
    pthread_mutex_init(&capture->lock, NULL);
    capture->limit = options.capture_limit;
    RD_TRY(rd_string_printf(&capture->numbers, err, "%s", numbers));
    RD_TRY(rd_string_printf(&capture->pattern, err, "*%s*",
                            options.capture_kernel ? options.capture_kernel : ""));
    *out = capture;
    capture = NULL;
done:
    rd_capture_free(capture);
    return st;
}

rd_capture *rd_capture_retain(rd_capture *capture) {
    atomic_fetch_add(&capture->refs, 1);
    return capture;
}

static void free_call(const rd_captured_call *call) {
    for (size_t i = 0; i < call->arg_count; i++) {
        free(call->args[i].before);
        free(call->args[i].after);
    }
    free(call->args);
    free(call->kernel);
    free(call->failure);
    rd_program_release(call->program);
}

void rd_capture_free(rd_capture *capture) {
    if (!capture || atomic_fetch_sub(&capture->refs, 1) != 1)
        return;
    for (size_t i = 0; rd_capture_call(capture, i); i++)
        free_call(rd_capture_call(capture, i));
    rd_text_free(&capture->calls);
    pthread_mutex_destroy(&capture->lock);
    free(capture->pattern);
    free(capture->numbers);
    free(capture);
}

void rd_queue_set_capture(rd_queue *queue, rd_capture *capture) {
    queue->capture = capture;
}

const rd_captured_call *rd_capture_call(const rd_capture *capture, size_t index) {
    const rd_captured_call *calls = (const void *)capture->calls.data;
    return index < capture->calls.size / sizeof *calls ? &calls[index] : NULL;
}

const rd_skipped_call *rd_capture_skipped(const rd_capture *capture, size_t index) {
    return index < RD_MIN(capture->totals.skipped, MAX_SKIPPED) ? &capture->skipped[index] : NULL;
}

rd_capture_totals rd_capture_get_totals(const rd_capture *capture) {
    return capture->totals;
}

/* One call on its way into the capture. */
typedef struct {
    rd_queue *queue;
    const rd_call *call;
    rd_captured_call record;
    size_t booked;
    int argument; /* that is being recorded */
    rd_error problem;
} recording;

static bool is_wanted(rd_capture *capture, const char *kernel, size_t *number) {
    const bool matches = fnmatch(capture->pattern, kernel, 0) == 0;
    bool found = false;
    pthread_mutex_lock(&capture->lock);
    capture->totals.seen++;
    *number = capture->matched;
    capture->matched += matches;
    pthread_mutex_unlock(&capture->lock);
    return matches && search_list(capture->numbers, *number, &found) && found;
}

static rd_status book(recording *r, size_t bytes) {
    rd_capture *capture = r->queue->capture;
    pthread_mutex_lock(&capture->lock);
    const bool fits = bytes <= capture->limit - capture->totals.bytes;
    if (fits) {
        capture->totals.bytes += bytes;
        r->booked += bytes;
    }
    pthread_mutex_unlock(&capture->lock);
    if (!fits)
        return rd_fail(&r->problem, RD_ETOOBIG, NULL,
                       "%s more do not fit capture_limit (%s); raise it, or choose calls with "
                       "capture_kernel and capture_calls",
                       rd_bytes_text((double)bytes).text,
                       rd_bytes_text((double)capture->limit).text);
    return RD_OK;
}

/* Past the transfer counts and the profile, which describe the request without its capture. */
static rd_status snapshot(recording *r, const rd_buffer *buffer, void **copy) {
    cl_int code = CL_SUCCESS;
    if (!(*copy = malloc(RD_MAX(buffer->bytes, 1))))
        return rd_fail_memory(&r->problem);
    if (buffer->bytes)
        code = clEnqueueReadBuffer(r->queue->handle, buffer->memory, CL_TRUE, 0, buffer->bytes,
                                   *copy, 0, NULL, NULL);
    return rd_opencl_check(buffer->device, code, "reading a buffer", &r->problem);
}

static rd_status describe_argument(recording *r, const rd_dispatch *dispatch, int index) {
    const rd_arg *args = r->call->args;
    const rd_buffer *buffer = args[index].kind == RD_ARG_BUFFER ? args[index].value : NULL;
    rd_captured_arg *arg = &r->record.args[index];
    *arg = (rd_captured_arg){.kind = args[index].kind, .size = args[index].size, .same_as = -1};
    RD_CHECK(rd_program_parameter(dispatch->program, r->call->kernel, (size_t)index, &arg->declared,
                                  &r->problem));
    if (!buffer)
        return book(r, sizeof *arg + (arg->kind == RD_ARG_VALUE ? arg->size : 0));
    arg->size = buffer->bytes;
    snprintf(arg->label, sizeof arg->label, "%.63s", buffer->label);
    for (int i = index - 1; i >= 0; i--)
        if (args[i].kind == RD_ARG_BUFFER && args[i].value == buffer)
            arg->same_as = i;
    return book(r, sizeof *arg + (arg->same_as < 0 ? arg->size : 0));
}

static rd_status copy_argument(recording *r, int index) {
    const rd_arg *given = &r->call->args[index];
    rd_captured_arg *arg = &r->record.args[index];
    if (given->kind == RD_ARG_BUFFER && given->value && arg->same_as < 0)
        return snapshot(r, given->value, &arg->before);
    if (given->kind != RD_ARG_VALUE)
        return RD_OK;
    if (!(arg->before = malloc(given->size)))
        return rd_fail_memory(&r->problem);
    memcpy(arg->before, given->value, given->size);
    return RD_OK;
}

static rd_status record_before(recording *r, const rd_dispatch *dispatch) {
    rd_captured_call *record = &r->record;
    const int count = (int)r->call->arg_count;
    record->program = rd_program_retain(dispatch->program);
    record->rank = dispatch->rank;
    memcpy(record->device, r->queue->device->info.name, sizeof record->device);
    memcpy(record->global, dispatch->global, sizeof record->global);
    memcpy(record->local, dispatch->local, sizeof record->local);
    memcpy(record->offset, dispatch->offset, sizeof record->offset);
    RD_CHECK(rd_string_printf(&record->kernel, &r->problem, "%s", r->call->kernel));
    RD_CHECK(RD_ALLOC(record->args, count, &r->problem));
    record->arg_count = (size_t)count;
    for (r->argument = 0; r->argument < count; r->argument++)
        RD_CHECK(describe_argument(r, dispatch, r->argument));
    for (r->argument = 0; r->argument < count; r->argument++)
        RD_CHECK(copy_argument(r, r->argument));
    return RD_OK;
}

static rd_status record_after(recording *r) {
    for (r->argument = 0; r->argument < (int)r->record.arg_count; r->argument++) {
        rd_captured_arg *arg = &r->record.args[r->argument];
        if (arg->kind != RD_ARG_BUFFER || !arg->before)
            continue;
        RD_CHECK(snapshot(r, r->call->args[r->argument].value, &arg->after));
        if (memcmp(arg->before, arg->after, arg->size) != 0) {
            RD_CHECK(book(r, arg->size));
        } else {
            free(arg->after);
            arg->after = NULL;
        }
    }
    return RD_OK;
}

static void conclude(recording *r, bool recorded) {
    rd_capture *capture = r->queue->capture;
    rd_skipped_call skipped = {.number = r->record.number, .argument = r->argument};
    snprintf(skipped.kernel, sizeof skipped.kernel, "%s", r->call->kernel);
    snprintf(skipped.reason, sizeof skipped.reason, "%.255s", r->problem.detail);
    pthread_mutex_lock(&capture->lock);
    if (recorded && rd_text_reserve(&capture->calls, sizeof r->record)) {
        rd_text_append(&capture->calls, &r->record, sizeof r->record);
    } else {
        capture->totals.bytes -= r->booked;
        if (capture->totals.skipped < MAX_SKIPPED)
            capture->skipped[capture->totals.skipped] = skipped;
        capture->totals.skipped++;
        free_call(&r->record);
    }
    pthread_mutex_unlock(&capture->lock);
}

void rd_capture_refused(rd_queue *queue, const rd_call *call, const rd_error *cause) {
    recording r = {.queue = queue, .call = call, .argument = -1, .problem = *cause};
    if (is_wanted(queue->capture, call->kernel, &r.record.number))
        conclude(&r, false);
}

rd_status rd_capture_enqueue(rd_queue *queue, const rd_call *call, const rd_dispatch *dispatch,
                             rd_error *err) {
    recording r = {.queue = queue, .call = call, .argument = -1};
    if (!is_wanted(queue->capture, call->kernel, &r.record.number))
        return rd_dispatch_enqueue(queue, call, dispatch, err);
    bool recorded = record_before(&r, dispatch) == RD_OK;
    rd_status st = rd_dispatch_enqueue(queue, call, dispatch, err);
    if (st == RD_OK && recorded)
        st = rd_queue_finish(queue, err);
    if (st != RD_OK)
        r.record.failure = strdup(err->detail);
    else if (recorded)
        recorded = record_after(&r) == RD_OK;
    conclude(&r, recorded);
    return st;
}
