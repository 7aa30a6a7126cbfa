#include "server/store/entry.h"

#include "operators/base/file.h"
#include "operators/text/json.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const part_names[RD_PART_COUNT] = {"data", "flats", "darks"};

static rd_status make(rd_directory *directory, const char *name, const char *file, rd_entry **out,
                      rd_error *err) {
    rd_entry *entry = NULL;
    RD_CHECK(RD_ALLOC(entry, 1, err));
    *entry = (rd_entry){.directory = directory, .references = 1};
    snprintf(entry->name, sizeof entry->name, "%s", name);
    snprintf(entry->file, sizeof entry->file, "%s", file);
    if (rd_string_printf(&entry->path, err, "%s/%s", directory->arrays, entry->file)) {
        free(entry);
        return rd_error_status(err);
    }
    pthread_mutex_init(&entry->transfer, NULL);
    *out = entry;
    return RD_OK;
}

rd_status rd_entry_new(rd_directory *directory, const char *name, rd_entry **out, rd_error *err) {
    char file[sizeof(*out)->file];
    RD_CHECK(rd_random_hex(file, sizeof file, err));
    return make(directory, name, file, out, err);
}

rd_entry *rd_entry_retain(rd_entry *entry) {
    if (entry)
        entry->references++;
    return entry;
}

void rd_entry_leave_devices(rd_entry *entry) {
    for (int i = 0; i < RD_PART_COUNT; i++) {
        rd_buffer_release(entry->part[i].buffer);
        entry->part[i].buffer = NULL;
    }
    entry->made_on_device = false;
}

void rd_entry_release(rd_entry *entry) {
    if (!entry || --entry->references > 0)
        return;
    if (!entry->needed_after_exit)
        unlink(entry->path);
    rd_directory_release(entry->directory, entry->reserved);
    rd_entry_leave_devices(entry);
    pthread_mutex_destroy(&entry->transfer);
    cJSON_Delete(entry->metadata);
    free(entry->path);
    free(entry);
}

uint64_t rd_entry_offset(const rd_entry *entry, int part) {
    uint64_t offset = 0;
    for (int i = 0; i < part; i++)
        offset += entry->part[i].space.rank ? rd_space_bytes(&entry->part[i].space) : 0;
    return offset;
}

static void add_space(cJSON *object, const rd_space *space) {
    cJSON *shape = cJSON_AddArrayToObject(object, "shape");
    for (int i = 0; shape && i < space->rank; i++)
        cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)space->dim[i]));
    cJSON_AddStringToObject(object, "dtype", rd_dtype_name(space->dtype));
}

rd_status rd_record_space(const cJSON *record, int part, rd_space *space, rd_error *err) {
    const cJSON *object = part == RD_PART_DATA ? record : rd_json_get(record, part_names[part]);
    *space = (rd_space){0};
    if (!object)
        return RD_OK;
    const cJSON *extent = NULL;
    cJSON_ArrayForEach (extent, rd_json_get(object, "shape")) {
        if (space->rank < RD_MAX_RANK && extent->valuedouble >= 0 && extent->valuedouble < 0x1p62)
            space->dim[space->rank++] = (size_t)extent->valuedouble;
    }
    if (!rd_dtype_parse(rd_record_text(object, "dtype"), &space->dtype))
        return rd_fail(err, RD_ESYNTAX, NULL, "its sample type is unknown");
    return rd_space_check(space, err);
}

/* What a record and a description have in common. */
static cJSON *outline(const rd_entry *entry) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "name", entry->name);
    add_space(object, &entry->part[RD_PART_DATA].space);
    for (int i = RD_PART_FLATS; i < RD_PART_COUNT; i++)
        if (entry->part[i].space.rank)
            add_space(cJSON_AddObjectToObject(object, part_names[i]), &entry->part[i].space);
    cJSON_AddStringToObject(object, "format", entry->format);
    cJSON_AddBoolToObject(object, "read_only", entry->read_only);
    return object;
}

cJSON *rd_entry_record(const rd_entry *entry) {
    cJSON *record = outline(entry);
    cJSON_AddStringToObject(record, "file", entry->file);
    cJSON_AddNumberToObject(record, "flats_before", (double)entry->flats_before);
    cJSON_AddNumberToObject(record, "written_at", entry->written_at);
    if (record && cJSON_AddItemToObject(record, "metadata", cJSON_Duplicate(entry->metadata, true)))
        return record;
    cJSON_Delete(record);
    return NULL;
}

static rd_status read_record(rd_entry *entry, const cJSON *record, rd_error *err) {
    for (int i = 0; i < RD_PART_COUNT; i++)
        RD_CHECK(rd_record_space(record, i, &entry->part[i].space, err));
    snprintf(entry->format, sizeof entry->format, "%s", rd_record_text(record, "format"));
    entry->flats_before = (size_t)rd_record_number(record, "flats_before");
    entry->written_at = rd_record_number(record, "written_at");
    entry->read_only = cJSON_IsTrue(rd_json_get(record, "read_only"));
    if (!(entry->metadata = cJSON_Duplicate(rd_json_get(record, "metadata"), true)))
        return rd_fail(err, RD_ESYNTAX, NULL, "it has no metadata");

    const uint64_t bytes = rd_entry_offset(entry, RD_PART_COUNT);
    struct stat status;
    const bool whole = stat(entry->path, &status) == 0 && (uint64_t)status.st_size == bytes;
    entry->state = whole ? RD_ENTRY_ON_DISK : RD_ENTRY_LOST;
    entry->reserved = whole ? bytes : 0;
    rd_directory_charge(entry->directory, entry->reserved);
    return RD_OK;
}

rd_status rd_entry_from_record(rd_directory *directory, const cJSON *record, rd_entry **out,
                               rd_error *err) {
    const char *file = rd_record_text(record, "file");
    if (!rd_is_id(file, ""))
        return rd_fail(err, RD_ESYNTAX, NULL, "it names no file");
    RD_CHECK(make(directory, rd_record_text(record, "name"), file, out, err));
    (*out)->needed_after_exit = true;
    const rd_status st = read_record(*out, record, err);
    if (st != RD_OK)
        rd_entry_release(*out);
    return st;
}

static const char *location(const rd_entry *entry) {
    if (entry->state == RD_ENTRY_LOST)
        return "lost";
    if (!entry->part[RD_PART_DATA].buffer)
        return "host";
    return entry->made_on_device ? "device" : "both";
}

cJSON *rd_entry_describe(const rd_entry *entry) {
    cJSON *object = outline(entry);
    const rd_buffer *buffer = entry->part[RD_PART_DATA].buffer;
    cJSON_AddNumberToObject(object, "bytes", (double)rd_entry_offset(entry, RD_PART_COUNT));
    cJSON_AddStringToObject(object, "location", location(entry));
    if (buffer)
        cJSON_AddNumberToObject(object, "device",
                                rd_device_get_info(rd_buffer_device(buffer))->index);
    if (object)
        cJSON_AddItemToObject(object, "written", rd_time_json(entry->written_at));
    return object;
}
