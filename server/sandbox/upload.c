/* Carries named arrays to the sandbox, and its results back. */
#include "server/sandbox/upload.h"

#include "operators/base/file.h"
#include "server/sandbox/sandbox.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_RUNNING 4
#define MAX_ARGUMENTS 128
#define MEMBERS                                                                                    \
    RD_DRAFT_MODES "source sources headers dtype keep kernel global groups local offset "          \
                   "fit_local arguments capture"

static const rd_param params[] = {
    {RD_FLAG(rd_upload_options, allow_kernel_upload), .fallback = "false",
     .help = "Let clients send kernel source to /v1/kernels, which is running their code on this "
             "machine"},
    {RD_DOUBLE(rd_upload_options, kernel_time_limit), .fallback = "20", RD_RANGE(0.1, 86400),
     .unit = "s", .help = "Longest that an uploaded kernel may take to build and run"},
    {RD_BYTES(rd_upload_options, kernel_memory_limit), .fallback = "2G", RD_RANGE(1 << 20, 0x1p50),
     .help = "Most host memory for an uploaded kernel, its compiler and two copies of its arrays"},
    {0}};

const rd_param_group rd_upload_params = {"Uploaded kernels", params, sizeof(rd_upload_options)};

static atomic_int running;

typedef struct {
    const char *output; /* the name to keep it under, or NULL */
    rd_dataset *input;
    rd_space space;
    size_t offset;
    int data;
} array_argument;

typedef struct {
    const rd_upload_options *options;
    rd_device *device;
    rd_store *store;
    int data;
    size_t data_bytes, count;
    array_argument arrays[MAX_ARGUMENTS];
} upload;

static rd_status read_space(const cJSON *json, rd_space *space, rd_error *err) {
    const char *dtype = "float32";
    RD_CHECK(rd_member_text(json, "dtype", &dtype, err));
    RD_CHECK(rd_member_sizes(json, "shape", 1, space->dim, RD_MAX_RANK, err));
    while (space->rank < RD_MAX_RANK && space->dim[space->rank])
        space->rank++;
    if (space->rank == 0)
        return rd_fail(err, RD_EINVALID, "shape", "an output needs an input or a shape");
    if (!rd_dtype_parse(dtype, &space->dtype))
        return rd_fail(err, RD_EINVALID, "dtype", "'%.40s' is not a type such as float32", dtype);
    return rd_space_check(space, err);
}

static rd_status copy_in(const array_argument *array, rd_error *err) {
    const size_t bytes = rd_space_bytes(&array->space);
    const rd_box box = rd_box_whole(&array->space);
    void *host =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, array->data, (off_t)array->offset);
    if (host == MAP_FAILED)
        return rd_fail_errno(err, "cannot copy the array");
    const rd_status st = array->input->data->read(array->input->data, &box, host, err);
    munmap(host, bytes);
    return st;
}

static rd_status place_array(upload *u, array_argument *array, cJSON *json, rd_error *err) {
    const size_t place[] = {u->data_bytes, rd_space_bytes(&array->space)};
    const size_t room = u->options->kernel_memory_limit / 2;
    if (place[1] > room || place[0] + place[1] > room)
        return rd_fail(err, RD_ETOOBIG, NULL,
                       "the arrays exceed %s, half of the memory limit; use smaller ones, or raise "
                       "--kernel-memory-limit",
                       rd_bytes_text((double)room).text);
    array->data = u->data;
    array->offset = u->data_bytes;
    u->data_bytes += rd_round_up(place[1], (size_t)sysconf(_SC_PAGESIZE));
    if (ftruncate(u->data, (off_t)u->data_bytes) != 0)
        return rd_fail_errno(err, "cannot make room for the array");
    if (array->input)
        RD_CHECK(copy_in(array, err));
    RD_CHECK(
        rd_json_set(json, "dtype", cJSON_CreateString(rd_dtype_name(array->space.dtype)), err));
    return rd_json_set(json, "place", rd_json_sizes(place, RD_COUNT(place)), err);
}

static rd_status stage_argument(upload *u, cJSON *json, rd_error *err) {
    array_argument *array = &u->arrays[u->count++];
    const char *input = NULL;
    if (!cJSON_IsObject(json))
        return RD_OK;
    RD_CHECK(rd_members_check(json, "input output shape dtype value type bits local", err));
    RD_CHECK(rd_member_text(json, "input", &input, err));
    RD_CHECK(rd_member_text(json, "output", &array->output, err));
    if (input && (rd_json_get(json, "shape") || rd_json_get(json, "dtype")))
        return rd_fail(err, RD_EINVALID, "shape", "an input has its own shape and dtype");
    if (array->output)
        RD_CHECK(rd_store_check_writable(u->store, array->output, err));
    if (input) {
        RD_CHECK(rd_store_open_array(u->store, input, &array->input, err));
        array->space = array->input->data->space;
    } else if (array->output) {
        RD_CHECK(read_space(json, &array->space, err));
    }
    return input || array->output ? place_array(u, array, json, err) : RD_OK;
}

static rd_status stage_arguments(upload *u, cJSON *request, rd_error *err) {
    cJSON *list = rd_json_get(request, "arguments");
    cJSON *json = NULL;
    if (list && (!cJSON_IsArray(list) || cJSON_GetArraySize(list) > MAX_ARGUMENTS))
        return rd_fail(err, RD_EINVALID, "arguments", "arguments must be a list of at most %d",
                       MAX_ARGUMENTS);
    if (list && !rd_json_get(request, "kernel"))
        return rd_fail(err, RD_EINVALID, "kernel", "name the kernel that takes the arguments");
    if ((u->data = memfd_create("radond-arrays", MFD_CLOEXEC)) < 0)
        return rd_fail_errno(err, "cannot make room for the arrays");
    cJSON_ArrayForEach (json, list)
        if (stage_argument(u, json, err) != RD_OK)
            return rd_error_within(err, "argument %zu", u->count - 1);
    return RD_OK;
}

/* Read, not mapped: the child may have cut the file short. */
static rd_status copy_out(void *context, void *host, rd_error *err) {
    const array_argument *array = context;
    return rd_file_pread(array->data, host, rd_space_bytes(&array->space), array->offset, err);
}

/* An output made from an input keeps that one's geometry. */
static rd_status keep_output(const upload *u, array_argument *array, rd_error *err) {
    const rd_space frames = rd_space_as_frames(&array->space);
    const rd_box box = rd_box_whole(&array->space);
    rd_status st = RD_OK;
    rd_queue *queue = NULL;
    rd_array *result = NULL;
    rd_output *output = NULL;
    cJSON *metadata =
        array->input ? cJSON_Duplicate(array->input->metadata, true) : cJSON_CreateObject();
    if (!metadata)
        return rd_fail_memory(err);
    RD_TRY(rd_queue_open(u->device, &queue, err));
    RD_TRY(rd_array_new(queue, &frames, array->output, &result, err));
    RD_TRY(rd_buffer_produce(queue, result->buffer, rd_space_bytes(&frames), copy_out, array, err));
    RD_TRY(rd_store_array_output(u->store, array->output, &array->space, &output, err));
    RD_TRY(output->put(output, &box, result, err));
    RD_TRY(rd_queue_finish(queue, err));
    RD_TRY(output->commit(output, metadata, err));
done:
    if (output)
        output->close(output);
    rd_array_free(result);
    rd_queue_close(queue);
    cJSON_Delete(metadata);
    return st;
}

static rd_status run(upload *u, const cJSON *request, cJSON **answer, rd_error *err) {
    rd_status st = RD_OK;
    cJSON *result = NULL;
    cJSON *staged = cJSON_Duplicate(request, true);
    RD_TRY(staged ? stage_arguments(u, staged, err) : rd_fail_memory(err));
    RD_TRY(rd_sandbox_run(u->options, u->device, staged, u->data, &result, err));
    RD_TRY(rd_json_set(result, "outputs", cJSON_CreateArray(), err));
    for (size_t i = 0; i < u->count; i++)
        if (u->arrays[i].output) {
            RD_TRY(keep_output(u, &u->arrays[i], err));
            cJSON_AddItemToArray(rd_json_get(result, "outputs"),
                                 cJSON_CreateString(u->arrays[i].output));
        }
    *answer = result;
    result = NULL;
done:
    for (size_t i = 0; i < u->count; i++)
        rd_dataset_close(u->arrays[i].input);
    if (u->data >= 0)
        close(u->data);
    cJSON_Delete(staged);
    cJSON_Delete(result);
    return st;
}

rd_status rd_upload_run(const rd_upload_options *options, rd_device *device, rd_store *store,
                        const cJSON *request, cJSON **answer, rd_error *err) {
    upload u = {.options = options, .device = device, .store = store, .data = -1};
    if (!options->allow_kernel_upload)
        return rd_fail(err, RD_EFORBIDDEN, NULL,
                       "sending a kernel is running code on the host, so it is off; start the "
                       "service with --allow-kernel-upload, or use --kernel-dir");
    RD_CHECK(rd_members_check(request, MEMBERS, err));
    const rd_status st = atomic_fetch_add(&running, 1) < MAX_RUNNING
                             ? run(&u, request, answer, err)
                             : rd_fail(err, RD_EBUSY, NULL,
                                       "%d uploaded kernels are running; try again", MAX_RUNNING);
    atomic_fetch_sub(&running, 1);
    return st;
}
