#include "server/captures/replay.h"

#include "operators/base/file.h"
#include "operators/custom/draft.h"
#include "operators/runtime/profile.h"
#include "operators/schema/schema.h"
#include "operators/text/base64.h"
#include "server/captures/call_json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_CAPTURE_BYTES ((size_t)4 << 30)
#define FIRST_LINE_MARK "#line 1 \""

typedef struct {
    const char *source, *extract, *options, *device, *cache_dir;
    double tolerance;
} replay_options;

static const rd_param params[] = {
    {RD_TEXT(replay_options, source), .automatic = "the recorded source",
     .help = "A file with a changed kernel to run instead"},
    {RD_TEXT(replay_options, extract), .automatic = "run the call",
     .help = "Write the recorded source to this file, for editing, and stop"},
    {RD_TEXT(replay_options, options), .automatic = "the recorded ones",
     .help = "Build options to use instead"},
    {RD_TEXT(replay_options, device), .automatic = "the fastest",
     .help = "The device to run on, as `radond devices` counts them"},
    {RD_TEXT(replay_options, cache_dir), .automatic = "~/.cache/radond",
     .help = "Where built programs are kept"},
    {RD_DOUBLE(replay_options, tolerance), .automatic = "1e-5 for float32, 1e-11 for float64",
     RD_RANGE(0, 1e30), .help = "Allowed difference, as a share of a buffer's largest value"},
    {0}};

static const rd_param_group group = {"Replay", params, sizeof(replay_options)};
const rd_param_group *const rd_replay_groups[] = {&group, NULL};

typedef struct {
    const cJSON *json;
    rd_buffer *buffer; /* only where this argument brings it */
    rd_text bits;
} argument;

typedef struct {
    replay_options options;
    const char *path;
    cJSON *json;
    rd_draft draft;
    char *edited;
    rd_runtime *runtime;
    rd_queue *queue;
    rd_profile *profile;
    rd_call call;
    rd_arg *args;
    argument *arguments;
} replay;

/* Reads "--name value" or "--name=value", and says in *used how many words that took. */
static rd_status read_call(replay *r, rd_error *err) {
    const char *format = "";
    size_t version = 0;
    RD_CHECK(rd_json_read_file(r->path, MAX_CAPTURE_BYTES, &r->json, err));
    RD_CHECK(rd_member_text(r->json, "format", &format, err));
    if (strcmp(format, RD_CALL_FORMAT) != 0)
        return rd_fail(err, RD_EFORMAT, NULL,
                       "this is not a captured call; download /v1/captures/ID/N.json");
    RD_CHECK(rd_member_sizes(r->json, "version", 1, &version, 1, err));
    if (version != RD_CALL_VERSION)
        return rd_fail(err, RD_EFORMAT, NULL,
                       "the capture has version %zu, but this radond reads version %d; upgrade it",
                       version, RD_CALL_VERSION);
    RD_CHECK(rd_draft_read_texts(&r->draft, r->json, err));
    RD_CHECK(rd_draft_read_modes(&r->draft, r->json, err));
    RD_CHECK(rd_member_text(r->json, "kernel", &r->call.kernel, err));
    RD_CHECK(rd_member_sizes(r->json, "global", 1, r->call.global, 3, err));
    RD_CHECK(rd_member_sizes(r->json, "local", 1, r->call.local, 3, err));
    RD_CHECK(rd_member_sizes(r->json, "offset", 0, r->call.offset, 3, err));
    if (!r->call.kernel || !r->call.global[0] || r->draft.recipe.source_count == 0)
        return rd_fail(err, RD_EINVALID, NULL, "a call needs kernel, global and sources");
    return RD_OK;
}

static const char *base_name(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* Of a program in several parts: the one named like `path`, else the first. */
static rd_source_file *source_like(const replay *r, const char *path) {
    rd_source_file *sources = (rd_source_file *)r->draft.recipe.sources;
    for (size_t i = 0; i < r->draft.recipe.source_count; i++)
        if (strcmp(base_name(sources[i].name), base_name(path)) == 0)
            return &sources[i];
    return sources;
}

/* The author's own file, unlike an extracted one, lacks what was put ahead of it. */
static rd_status restore_preamble(replay *r, const char *recorded, rd_source_file *edited,
                                  rd_error *err) {
    const char *mark = strstr(recorded, FIRST_LINE_MARK);
    if (!mark || strstr(edited->text, FIRST_LINE_MARK))
        return RD_OK;
    RD_CHECK(rd_string_printf(&r->edited, err, "%.*s#line 1\n%s", (int)(mark - recorded), recorded,
                              edited->text));
    edited->text = r->edited;
    return RD_OK;
}

static rd_status use_edited_source(replay *r, rd_error *err) {
    const char *path = r->options.source;
    rd_source_file edited;
    char *folder = NULL;
    RD_CHECK(rd_string_printf(&folder, err, "%.*s.", (int)(base_name(path) - path), path));
    const rd_status st = rd_draft_load(&r->draft, folder, base_name(path), &edited, err);
    free(folder);
    RD_CHECK(st);
    rd_source_file *source = source_like(r, path);
    RD_CHECK(restore_preamble(r, source->text, &edited, err));
    *source = edited;
    return RD_OK;
}

static rd_status unpack_into(void *context, void *host, rd_error *err) {
    const argument *a = context;
    return rd_call_unpack(rd_json_get(a->json, "before"), host, rd_buffer_bytes(a->buffer), err);
}

static rd_status make_buffer(replay *r, size_t index, size_t size, rd_error *err) {
    argument *a = &r->arguments[index];
    size_t same_as = SIZE_MAX;
    RD_CHECK(rd_member_sizes(a->json, "same_as", 0, &same_as, 1, err));
    if (same_as < index) {
        r->args[index] = RD_BUF(r->arguments[same_as].buffer);
        return RD_OK;
    }
    RD_CHECK(rd_buffer_new(r->queue, size, "replay", &a->buffer, err));
    r->args[index] = RD_BUF(a->buffer);
    return rd_buffer_produce(r->queue, a->buffer, size, unpack_into, a, err);
}

static rd_status make_argument(replay *r, size_t index, rd_error *err) {
    argument *a = &r->arguments[index];
    const char *kind = "";
    const char *bits = "";
    size_t size = 0;
    RD_CHECK(rd_member_text(a->json, "kind", &kind, err));
    RD_CHECK(rd_member_text(a->json, "bits", &bits, err));
    RD_CHECK(rd_member_sizes(a->json, "size", 0, &size, 1, err));
    RD_CHECK(rd_base64_decode(bits, &a->bits, err));
    if (strcmp(kind, "buffer") == 0)
        return make_buffer(r, index, size, err);
    if (strcmp(kind, "value") == 0)
        r->args[index] = (rd_arg){RD_ARG_VALUE, .value = a->bits.data, .size = a->bits.size};
    else if (strcmp(kind, "local") == 0)
        r->args[index] = RD_LOCAL(size);
    else if (strcmp(kind, "null") == 0)
        r->args[index] = RD_BUF(NULL);
    else
        return rd_fail(err, RD_EINVALID, NULL, "the kind '%s' is not supported", kind);
    return RD_OK;
}

static rd_status make_arguments(replay *r, rd_error *err) {
    const cJSON *list = rd_json_get(r->json, "arguments");
    const cJSON *json = NULL;
    RD_CHECK(RD_ALLOC(r->args, cJSON_GetArraySize(list), err));
    RD_CHECK(RD_ALLOC(r->arguments, cJSON_GetArraySize(list), err));
    r->call.args = r->args;
    cJSON_ArrayForEach (json, list) {
        const size_t index = r->call.arg_count++;
        r->arguments[index].json = json;
        if (make_argument(r, index, err) != RD_OK)
            return rd_error_within(err, "argument %zu", index);
    }
    return rd_call_check_arguments(&r->call, err);
}

static rd_status run(replay *r, rd_error *err) {
    const rd_runtime_options options = {r->options.cache_dir, .devices = r->options.device};
    if (r->options.source)
        RD_CHECK(use_edited_source(r, err));
    if (r->options.options)
        r->draft.recipe.options = r->options.options;
    RD_CHECK(rd_runtime_open(&options, &r->runtime, err));
    if (rd_runtime_notice(r->runtime))
        fprintf(stderr, "radond: %s\n", rd_runtime_notice(r->runtime));
    RD_CHECK(rd_queue_open(rd_runtime_device(r->runtime, 0), &r->queue, err));
    RD_CHECK(rd_program_build(r->queue, &r->draft.recipe, &r->call.program, err));
    RD_CHECK(make_arguments(r, err));
    RD_CHECK(rd_profile_new(false, &r->profile, err));
    rd_queue_set_profile(r->queue, r->profile);
    RD_CHECK(rd_launch(r->queue, &r->call, err));
    RD_CHECK(rd_queue_finish(r->queue, err));
    printf("%s on %s: time %.3f ms\n", r->call.kernel, rd_queue_info(r->queue)->name,
           1e3 * rd_profile_seconds(r->profile, RD_PHASE_KERNELS));
    return RD_OK;
}

typedef struct {
    rd_dtype dtype;
    size_t count, where;
    void *recorded;
    double peak, largest;
} comparison;

static double sample(rd_dtype dtype, const void *bytes, size_t index) {
    if (dtype == RD_FLOAT32)
        return ((const float *)bytes)[index];
    return dtype == RD_FLOAT64 ? ((const double *)bytes)[index] : ((const uint8_t *)bytes)[index];
}

static rd_status measure(void *context, void *host, rd_error *err) {
    comparison *c = context;
    (void)err;
    for (size_t i = 0; i < c->count; i++) {
        const double actual = sample(c->dtype, host, i);
        const double recorded = sample(c->dtype, c->recorded, i);
        if (isfinite(recorded))
            c->peak = fmax(c->peak, fabs(recorded));
        if (actual == recorded || (isnan(actual) && isnan(recorded)))
            continue;
        const double difference = isnan(actual - recorded) ? INFINITY : fabs(actual - recorded);
        if (difference > c->largest) {
            c->largest = difference;
            c->where = i;
        }
    }
    return RD_OK;
}

static double tolerance_for(const replay *r, rd_dtype dtype) {
    if (dtype == RD_UINT8)
        return 0;
    if (!isnan(r->options.tolerance))
        return r->options.tolerance;
    return dtype == RD_FLOAT32 ? RD_TOLERANCE_FLOAT32 : RD_TOLERANCE_FLOAT64;
}

static rd_status compare(const replay *r, size_t index, bool *matches, rd_error *err) {
    const argument *a = &r->arguments[index];
    const cJSON *after = rd_json_get(a->json, "after");
    const size_t size = rd_buffer_bytes(a->buffer);
    const char *element = "";
    const char *name = "";
    rd_status st = RD_OK;
    comparison c = {0};
    RD_CHECK(rd_member_text(a->json, "element", &element, err));
    RD_CHECK(rd_member_text(a->json, "name", &name, err));
    if (!rd_dtype_parse(element, &c.dtype) || (c.dtype != RD_FLOAT32 && c.dtype != RD_FLOAT64))
        c.dtype = RD_UINT8;
    c.count = size / rd_dtype_size(c.dtype);
    if (!(c.recorded = malloc(RD_MAX(size, 1))))
        return rd_fail_memory(err);
    RD_TRY(rd_call_unpack(after ? after : rd_json_get(a->json, "before"), c.recorded, size, err));
    RD_TRY(rd_buffer_consume(r->queue, a->buffer, size, measure, &c, err));
    if (after || c.largest > 0)
        printf("argument %zu (%s): largest difference %g at element %zu, peak %g\n", index, name,
               c.largest, c.where, c.peak);
    *matches &= c.largest <= tolerance_for(r, c.dtype) * c.peak;
done:
    free(c.recorded);
    return st;
}

static rd_status perform(replay *r, const rd_settings *settings, bool *matches, rd_error *err) {
    RD_CHECK(rd_params_read(&group, settings, &r->options, err));
    if (read_call(r, err) != RD_OK)
        return rd_error_within(err, "%s", r->path);
    if (r->options.extract) {
        const char *text = source_like(r, r->options.extract)->text;
        return rd_file_write(r->options.extract, text, strlen(text), false, err);
    }
    RD_CHECK(run(r, err));
    if (rd_json_get(r->json, "failure"))
        return rd_fail(err, RD_EINVALID, NULL,
                       "the recorded call failed, so there is nothing to compare with");
    for (size_t i = 0; i < r->call.arg_count; i++)
        if (r->arguments[i].buffer && compare(r, i, matches, err) != RD_OK)
            return rd_error_within(err, "argument %zu", i);
    puts(*matches ? "match" : "MISMATCH");
    return RD_OK;
}

static void release(replay *r) {
    for (size_t i = 0; i < r->call.arg_count; i++) {
        rd_buffer_release(r->arguments[i].buffer);
        rd_text_free(&r->arguments[i].bits);
    }
    free(r->arguments);
    free(r->args);
    rd_program_release(r->call.program);
    rd_queue_close(r->queue);
    rd_profile_free(r->profile);
    rd_runtime_close(r->runtime);
    free(r->edited);
    rd_draft_free(&r->draft);
    cJSON_Delete(r->json);
}

rd_status rd_replay(const char *path, const rd_settings *settings, bool *matches, rd_error *err) {
    replay r = {.path = path};
    *matches = true;
    const rd_status st = perform(&r, settings, matches, err);
    release(&r);
    return st;
}
