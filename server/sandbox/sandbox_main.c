/* The child: confines itself, then builds and runs one uploaded kernel. It ends without releasing
 * anything, for a faulty kernel may have damaged its memory. */
#include "operators/custom/value.h"
#include "operators/runtime/profile.h"
#include "operators/text/base64.h"
#include "server/captures/call_json.h"
#include "server/sandbox/confine.h"
#include "server/sandbox/sandbox.h"
#include "server/sandbox/upload.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CAPTURE_LIMIT "32M"

/* A launch redefines these, but the source is built once before there is one. */
#define LAUNCH_DEFAULTS "-DRD_IS_PADDING=0 -DRD_LOCAL_0=1 -DRD_LOCAL_1=1 -DRD_LOCAL_2=1"

typedef struct {
    rd_text bits;
    void *host; /* of an array */
    bool written;
} argument;

typedef struct {
    cJSON *document, *answer;
    const cJSON *request;
    rd_confinement confinement;
    rd_runtime *runtime;
    rd_queue *queue;
    rd_profile *profile;
    rd_capture *capture;
    rd_draft draft;
    rd_call call;
    rd_arg *args;
    argument *arguments;
} job;

static rd_status enter(job *j, rd_error *err) {
    char device[32];
    size_t index = 0;
    size_t memory = 0;
    RD_CHECK(rd_member_sizes(j->document, "device", 0, &index, 1, err));
    RD_CHECK(rd_member_sizes(j->document, "memory", 0, &memory, 1, err));
    RD_CHECK(rd_confine(cJSON_GetNumberValue(rd_json_get(j->document, "seconds")), memory,
                        &j->confinement, err));
    snprintf(device, sizeof device, "%zu", index);
    RD_CHECK(rd_runtime_open(&(rd_runtime_options){"cache", .devices = device}, &j->runtime, err));
    RD_CHECK(rd_queue_open(rd_runtime_device(j->runtime, 0), &j->queue, err));
    RD_CHECK(rd_profile_new(false, &j->profile, err));
    rd_queue_set_profile(j->queue, j->profile);
    return RD_OK;
}

static rd_status build(job *j, rd_error *err) {
    const char *source = NULL;
    const char *precision = "float32";
    rd_dtype dtype = RD_FLOAT32;
    rd_text options = {0};
    RD_CHECK(rd_member_text(j->request, "source", &source, err));
    RD_CHECK(rd_member_text(j->request, "dtype", &precision, err));
    if (!rd_dtype_parse(precision, &dtype) || (dtype != RD_FLOAT32 && dtype != RD_FLOAT64))
        return rd_fail(err, RD_EINVALID, "dtype", "dtype must be float32 or float64");
    if (source)
        RD_CHECK(rd_draft_add_source(&j->draft, (rd_source_file){"source.cl", source}, err));
    RD_CHECK(rd_draft_read_texts(&j->draft, j->request, err));
    RD_CHECK(rd_draft_read_modes(&j->draft, j->request, err));
    rd_recipe recipe = j->draft.recipe;
    rd_status st = rd_program_prelude_options(rd_queue_device(j->queue), dtype, &options, err);
    rd_text_printf(&options, " " LAUNCH_DEFAULTS " %s", recipe.options ? recipe.options : "");
    recipe.options = options.data;
    if (st == RD_OK)
        st = rd_program_build(j->queue, &recipe, &j->call.program, err);
    rd_text_free(&options);
    return st;
}

static rd_status describe_program(job *j, rd_error *err) {
    rd_text binary = {0};
    bool keep = false;
    RD_CHECK(rd_member_flag(j->request, "keep", &keep, err));
    cJSON_AddStringToObject(j->answer, "device", rd_queue_info(j->queue)->name);
    cJSON_AddStringToObject(j->answer, "log", rd_program_log(j->call.program));
    if (keep)
        rd_recipe_add_to_json(rd_program_source(j->call.program), j->answer);
    if (keep && rd_program_binary(j->call.program, &binary))
        cJSON_AddItemToObject(j->answer, "binary", rd_json_bytes(binary.data, binary.size));
    rd_text_free(&binary);
    return RD_OK;
}

static rd_status make_array(job *j, size_t index, const cJSON *json, rd_error *err) {
    argument *a = &j->arguments[index];
    rd_buffer *buffer = NULL;
    size_t place[2] = {0}; /* offset and size */
    RD_CHECK(rd_member_sizes(json, "place", 0, place, 2, err));
    rd_parameter declared;
    rd_value_type type;
    RD_CHECK(rd_program_parameter(j->call.program, j->call.kernel, index, &declared, err));
    if (declared.kind == RD_ARG_BUFFER && rd_value_type_parse(declared.type, &type) &&
        strcmp(rd_dtype_name(type.dtype), rd_json_text(json, "dtype")) != 0)
        return rd_fail(err, RD_EINVALID, "arguments",
                       "the kernel takes %s %s, which is %s, but the array is %s", declared.type,
                       declared.name, rd_dtype_name(type.dtype), rd_json_text(json, "dtype"));
    a->written = rd_json_get(json, "output") != NULL;
    a->host =
        mmap(NULL, place[1], PROT_READ | PROT_WRITE, MAP_SHARED, RD_SANDBOX_DATA, (off_t)place[0]);
    if (a->host == MAP_FAILED)
        return rd_fail_errno(err, "cannot map the array");
    RD_CHECK(rd_buffer_new(j->queue, place[1], "the array", &buffer, err));
    j->args[index] = RD_BUF(buffer);
    return rd_buffer_write(j->queue, buffer, 0, place[1], a->host, err);
}

/* Without a "type", the value has the one that the kernel declares. */
static rd_status read_value(job *j, size_t index, const cJSON *json, rd_error *err) {
    rd_parameter declared;
    rd_value_type type;
    const char *name = declared.type;
    RD_CHECK(rd_program_parameter(j->call.program, j->call.kernel, index, &declared, err));
    RD_CHECK(rd_member_text(json, "type", &name, err));
    if (!rd_value_type_parse(name, &type))
        return rd_fail(err, RD_EINVALID, "arguments",
                       "'%s' is not a scalar or vector type; give \"type\", or a struct's bytes as "
                       "\"bits\". Images and samplers are not supported",
                       name);
    return rd_value_from_json(type, cJSON_IsObject(json) ? rd_json_get(json, "value") : json,
                              &j->arguments[index].bits, err);
}

static rd_status make_argument(job *j, size_t index, const cJSON *json, rd_error *err) {
    rd_text *bits = &j->arguments[index].bits;
    const char *encoded = NULL;
    size_t local_bytes = 0;
    if (rd_json_get(json, "place"))
        return make_array(j, index, json, err);
    RD_CHECK(rd_member_sizes(json, "local", 1, &local_bytes, 1, err));
    RD_CHECK(rd_member_text(json, "bits", &encoded, err));
    if (local_bytes || cJSON_IsNull(json)) {
        j->args[index] = local_bytes ? RD_LOCAL(local_bytes) : RD_BUF(NULL);
        return RD_OK;
    }
    RD_CHECK(encoded ? rd_base64_decode(encoded, bits, err) : read_value(j, index, json, err));
    j->args[index] = (rd_arg){RD_ARG_VALUE, .value = bits->data, .size = bits->size};
    return RD_OK;
}

static rd_status read_call(job *j, rd_error *err) {
    const cJSON *list = rd_json_get(j->request, "arguments");
    const cJSON *json = NULL;
    rd_call *call = &j->call;
    RD_CHECK(rd_member_sizes(j->request, "global", 1, call->global, RD_MAX_LAUNCH_RANK, err));
    RD_CHECK(rd_member_sizes(j->request, "groups", 1, call->groups, RD_MAX_LAUNCH_RANK, err));
    RD_CHECK(rd_member_sizes(j->request, "local", 1, call->local, 3, err));
    RD_CHECK(rd_member_sizes(j->request, "offset", 0, call->offset, 3, err));
    RD_CHECK(rd_member_flag(j->request, "fit_local", &call->fit_local, err));
    if (!call->global[0] == !call->groups[0])
        return rd_fail(err, RD_EINVALID, "global", "give either global or groups");
    RD_CHECK(RD_ALLOC(j->args, cJSON_GetArraySize(list), err));
    RD_CHECK(RD_ALLOC(j->arguments, cJSON_GetArraySize(list), err));
    call->exact = true;
    call->args = j->args;
    cJSON_ArrayForEach (json, list) {
        if (make_argument(j, call->arg_count, json, err) != RD_OK)
            return rd_error_within(err, "argument %zu", call->arg_count);
        call->arg_count++;
    }
    return rd_call_check_arguments(call, err);
}

/* The call travels in the answer, whose size is bounded. */
static rd_status begin_capture(job *j, rd_error *err) {
    rd_settings settings = {0};
    bool wanted = false;
    RD_CHECK(rd_member_flag(j->request, "capture", &wanted, err));
    if (!wanted)
        return RD_OK;
    rd_status st = rd_settings_parse(&settings, "capture=true capture_limit=" CAPTURE_LIMIT, err);
    if (st == RD_OK)
        st = rd_capture_new(&settings, &j->capture, err);
    rd_queue_set_capture(j->queue, j->capture);
    rd_settings_free(&settings);
    return st;
}

static rd_status add_capture(job *j, rd_error *err) {
    const rd_captured_call *call = rd_capture_call(j->capture, 0);
    cJSON *json = NULL;
    if (!call)
        return rd_fail(err, RD_ETOOBIG, "capture",
                       "argument %d does not fit the " CAPTURE_LIMIT " of an uploaded kernel's "
                       "capture; use smaller arrays",
                       rd_capture_skipped(j->capture, 0)->argument);
    RD_CHECK(rd_call_json(call, &json, err));
    return rd_json_set(j->answer, "call", json, err);
}

static rd_status run(job *j, rd_error *err) {
    RD_CHECK(read_call(j, err));
    RD_CHECK(rd_launch_prepare(j->queue, &j->call, err)); /* PoCL runs the linker for it */
    j->confinement.system_calls &= rd_confine_to_this_process();
    RD_CHECK(begin_capture(j, err));
    RD_CHECK(rd_launch(j->queue, &j->call, err));
    RD_CHECK(rd_queue_finish(j->queue, err));
    for (size_t i = 0; i < j->call.arg_count; i++) {
        rd_buffer *buffer = (rd_buffer *)j->args[i].value;
        if (j->arguments[i].written)
            RD_CHECK(rd_buffer_read(j->queue, buffer, 0, rd_buffer_bytes(buffer),
                                    j->arguments[i].host, err));
    }
    return j->capture ? add_capture(j, err) : RD_OK;
}

static rd_status perform(job *j, rd_error *err) {
    j->request = rd_json_get(j->document, "request");
    RD_CHECK(enter(j, err));
    RD_CHECK(build(j, err));
    RD_CHECK(describe_program(j, err));
    RD_CHECK(rd_member_text(j->request, "kernel", &j->call.kernel, err));
    if (j->call.kernel)
        RD_CHECK(run(j, err));
    cJSON_AddNumberToObject(j->answer, "build_ms",
                            1e3 * rd_profile_seconds(j->profile, RD_PHASE_BUILD));
    cJSON_AddNumberToObject(j->answer, "kernel_ms",
                            1e3 * rd_profile_seconds(j->profile, RD_PHASE_KERNELS));
    cJSON *confined = cJSON_AddObjectToObject(j->answer, "confined");
    cJSON_AddBoolToObject(confined, "files", j->confinement.files);
    cJSON_AddBoolToObject(confined, "system_calls", j->confinement.system_calls);
    return RD_OK;
}

int rd_sandbox_main(int argc, char **argv) {
    job j = {.answer = cJSON_CreateObject()};
    rd_error err;
    if (argc != 1 || rd_sandbox_read_json(RD_SANDBOX_JOB, &j.document, &err) != RD_OK) {
        fprintf(stderr, "radond: only the service itself starts %s\n", argv[0]);
        cJSON_Delete(j.answer);
        return EXIT_FAILURE;
    }
    if (perform(&j, &err) != RD_OK) {
        cJSON *error = cJSON_AddObjectToObject(j.answer, "error");
        cJSON_AddNumberToObject(error, "status", err.status);
        cJSON_AddStringToObject(error, "parameter", err.parameter);
        cJSON_AddStringToObject(error, "detail", err.detail);
    }
    fflush(NULL);
    _exit(rd_sandbox_write_json(RD_SANDBOX_ANSWER, j.answer, &err) == RD_OK ? EXIT_SUCCESS
                                                                            : EXIT_FAILURE);
}
