#include "server/captures/documents.h"

#include "operators/engine/profile_json.h"
#include "operators/runtime/program.h"
#include "operators/runtime/transfers.h"
#include "operators/text/members.h"

#include <stdio.h>
#include <string.h>

/* Trace viewers want slices on one track to nest, so builds, which run on the host, get their
 * own. */
#define TRACKS_PER_QUEUE 2

static void add_count(cJSON *object, const char *name, uint64_t count) {
    cJSON_AddNumberToObject(object, name, (double)count);
}

static void add_words(cJSON *array, const char *text) {
    for (size_t length = 0; *(text += strspn(text, " ")); text += length) {
        char word[128];
        length = strcspn(text, " ");
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        cJSON_AddItemToArray(array, cJSON_CreateString(word));
    }
}

static void add_limits(cJSON *json, const rd_device_info *info) {
    add_count(json, "compute_units", info->compute_units);
    add_count(json, "clock_mhz", info->clock_mhz);
    add_count(json, "float_vector_width", info->float_vector_width);
    add_count(json, "memory_bytes", info->memory_bytes);
    add_count(json, "max_buffer_bytes", info->max_buffer_bytes);
    add_count(json, "local_memory_bytes", info->local_memory_bytes);
    add_count(json, "constant_memory_bytes", info->constant_memory_bytes);
    add_count(json, "max_work_group_size", info->max_group_size);
    cJSON_AddItemToObject(json, "max_work_item_sizes", rd_json_sizes(info->max_group_dims, 3));
}

static rd_device *device_in_use(const rd_runtime *runtime, const rd_device_info *info) {
    for (size_t i = 0; i < rd_runtime_device_count(runtime); i++)
        if (rd_device_get_info(rd_runtime_device(runtime, i)) == info)
            return rd_runtime_device(runtime, i);
    return NULL;
}

static void describe_device(cJSON *json, const rd_device_info *info, rd_device *device) {
    add_count(json, "index", (uint64_t)info->index);
    cJSON_AddStringToObject(json, "name", info->name);
    cJSON_AddStringToObject(json, "type", info->is_gpu ? "gpu" : "cpu");
    cJSON_AddBoolToObject(json, "in_use", device != NULL);
    cJSON_AddStringToObject(json, "vendor", info->vendor);
    cJSON_AddStringToObject(json, "platform", info->platform);
    cJSON_AddStringToObject(json, "driver", info->driver);
    cJSON_AddStringToObject(json, "version", info->version);
    cJSON_AddBoolToObject(json, "float64", info->has_float64);
    cJSON_AddBoolToObject(json, "shares_host_memory", info->shares_host_memory);
    cJSON_AddBoolToObject(json, "gl_sharing", info->shares_with_opengl);
    add_limits(json, info);
    if (device)
        add_count(json, "memory_in_use_bytes", rd_device_memory_in_use(device));
    add_words(cJSON_AddArrayToObject(json, "extensions"), info->extensions);
}

cJSON *rd_devices_json(const rd_runtime *runtime) {
    cJSON *json = cJSON_CreateObject();
    cJSON *devices = cJSON_AddArrayToObject(json, "devices");
    const rd_device_info *info = NULL;
    for (size_t i = 0; (info = rd_runtime_found(runtime, i)); i++)
        describe_device(rd_json_append_object(devices), info, device_in_use(runtime, info));
    if (rd_runtime_notice(runtime))
        cJSON_AddStringToObject(json, "notice", rd_runtime_notice(runtime));
    return json;
}

static void add_program(void *programs, const rd_program_info *program) {
    cJSON *json = rd_json_append_object(programs);
    cJSON_AddStringToObject(json, "name", program->name);
    cJSON_AddStringToObject(json, "hash", program->hash);
    cJSON_AddNumberToObject(json, "device", program->device);
    cJSON_AddStringToObject(json, "options", program->options);
    if (program->link_options)
        cJSON_AddStringToObject(json, "link_options", program->link_options);
    cJSON_AddStringToObject(json, "log", program->log);
    add_count(json, "hits", program->hits);
    cJSON_AddStringToObject(json, "origin", program->from_disk ? "disk" : "source");
    cJSON_AddNumberToObject(json, "build_ms", 1e3 * program->seconds);
}

cJSON *rd_programs_json(rd_runtime *runtime) {
    cJSON *json = cJSON_CreateObject();
    const rd_program_counts counts =
        rd_runtime_programs(runtime, add_program, cJSON_AddArrayToObject(json, "programs"));
    add_count(json, "builds", counts.builds);
    add_count(json, "memory_hits", counts.memory_hits);
    add_count(json, "disk_hits", counts.disk_hits);
    return json;
}

static void add_traffic(cJSON *json, const rd_traffic *traffic) {
    add_count(json, "h2d_calls", traffic->h2d_calls);
    add_count(json, "h2d_bytes", traffic->h2d_bytes);
    add_count(json, "d2h_calls", traffic->d2h_calls);
    add_count(json, "d2h_bytes", traffic->d2h_bytes);
}

static void add_buffer(void *buffers, const char *label, const rd_traffic *traffic) {
    add_traffic(cJSON_AddObjectToObject(buffers, label), traffic);
}

cJSON *rd_transfers_json(rd_runtime *runtime) {
    cJSON *json = cJSON_CreateObject();
    const rd_traffic_totals totals =
        rd_runtime_transfers(runtime, add_buffer, cJSON_AddObjectToObject(json, "buffers"));
    add_traffic(json, &totals.of[RD_TRAFFIC_ARRAYS]);
    add_count(json, "table_calls", totals.of[RD_TRAFFIC_SMALL].h2d_calls);
    add_count(json, "table_bytes", totals.of[RD_TRAFFIC_SMALL].h2d_bytes);
    add_count(json, "scalar_calls", totals.of[RD_TRAFFIC_SMALL].d2h_calls);
    add_count(json, "scalar_bytes", totals.of[RD_TRAFFIC_SMALL].d2h_bytes);
    add_count(json, "checkpoint_calls", totals.of[RD_TRAFFIC_CHECKPOINTS].d2h_calls);
    add_count(json, "checkpoint_bytes", totals.of[RD_TRAFFIC_CHECKPOINTS].d2h_bytes);
    return json;
}

static int track_of(const rd_timing *timing) {
    return 1 + timing->queue * TRACKS_PER_QUEUE + (timing->phase == RD_PHASE_BUILD);
}

static cJSON *add_event(cJSON *events, const char *kind, const char *name,
                        const rd_timing *timing) {
    cJSON *event = rd_json_append_object(events);
    cJSON_AddStringToObject(event, "name", name);
    cJSON_AddStringToObject(event, "ph", kind);
    cJSON_AddNumberToObject(event, "pid", 1 + timing->device);
    cJSON_AddNumberToObject(event, "tid", track_of(timing));
    return event;
}

static void name_track(cJSON *events, const char *what, const char *name, const rd_timing *timing) {
    cJSON *args = cJSON_AddObjectToObject(add_event(events, "M", what, timing), "args");
    cJSON_AddStringToObject(args, "name", name);
}

/* `named` lists the tracks that have their names. */
static void name_tracks(cJSON *events, const rd_timing *timing, rd_text *named) {
    char name[64];
    snprintf(name, sizeof name, "[%d %d]", timing->device, track_of(timing));
    if (strstr(rd_text_string(named), name))
        return;
    rd_text_puts(named, name);
    snprintf(name, sizeof name, "device %d", timing->device);
    name_track(events, "process_name", name, timing);
    snprintf(name, sizeof name, "queue %d%s", timing->queue,
             timing->phase == RD_PHASE_BUILD ? " builds" : "");
    name_track(events, "thread_name", name, timing);
}

cJSON *rd_profile_trace(const rd_profile *profile) {
    cJSON *json = rd_profile_json(profile);
    cJSON *events = cJSON_AddArrayToObject(json, "traceEvents");
    rd_text named = {0};
    const rd_timing *timing = NULL;
    for (size_t i = 0; (timing = rd_profile_timing(profile, i)); i++) {
        name_tracks(events, timing, &named);
        cJSON *event = add_event(events, "X", timing->name, timing);
        cJSON_AddStringToObject(event, "cat", rd_phase_name(timing->phase));
        cJSON_AddNumberToObject(event, "ts", 1e6 * timing->start);
        cJSON_AddNumberToObject(event, "dur", 1e6 * timing->seconds);
        if (timing->bytes)
            add_count(cJSON_AddObjectToObject(event, "args"), "bytes", timing->bytes);
    }
    rd_text_free(&named);
    return json;
}
