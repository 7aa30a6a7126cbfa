#include "server/captures/records.h"

#include "operators/base/file.h"
#include "server/captures/call_json.h"
#include "server/captures/documents.h"

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_RECORDS 64

static void print_json(const cJSON *json, rd_text *out) {
    rd_json_print(out, json);
}

static const struct {
    const char *suffix, *media_type;
    void (*write)(const cJSON *call, rd_text *out);
} forms[] = {{".json", "application/json", print_json},
             {".c", "text/x-c", rd_call_export_c},
             {".py", "text/x-python", rd_call_export_python}};

typedef struct {
    char id[RD_RECORD_ID_SIZE];
    rd_text document;
    rd_capture *capture; /* NULL for a profile */
} record;

struct rd_records {
    pthread_mutex_t lock;
    size_t max_bytes, bytes, count;
    record items[MAX_RECORDS]; /* the newest last */
};

rd_status rd_records_new(size_t max_bytes, rd_records **out, rd_error *err) {
    RD_CHECK(RD_ALLOC(*out, 1, err));
    pthread_mutex_init(&(*out)->lock, NULL);
    (*out)->max_bytes = max_bytes;
    return RD_OK;
}

static size_t size_of(const record *item) {
    return item->document.size + (item->capture ? rd_capture_get_totals(item->capture).bytes : 0);
}

static void drop(rd_records *records, record *item) {
    records->bytes -= size_of(item);
    rd_text_free(&item->document);
    rd_capture_free(item->capture);
    memmove(item, item + 1, (size_t)(records->items + --records->count - item) * sizeof *item);
}

void rd_records_free(rd_records *records) {
    if (!records)
        return;
    while (records->count > 0)
        drop(records, records->items);
    pthread_mutex_destroy(&records->lock);
    free(records);
}

/* Deletes `json`. */
static rd_status print_and_delete(cJSON *json, rd_text *out, rd_error *err) {
    if (!json)
        return rd_fail_memory(err);
    rd_json_print(out, json);
    cJSON_Delete(json);
    return rd_text_check(out, err);
}

static rd_status add(rd_records *records, cJSON *document, rd_capture *capture,
                     char id[RD_RECORD_ID_SIZE], rd_error *err) {
    record item = {0};
    if (print_and_delete(document, &item.document, err) != RD_OK ||
        rd_random_hex(item.id, sizeof item.id, err) != RD_OK) {
        rd_text_free(&item.document);
        return rd_error_status(err);
    }
    item.capture = capture ? rd_capture_retain(capture) : NULL;
    memcpy(id, item.id, sizeof item.id);
    pthread_mutex_lock(&records->lock);
    records->bytes += size_of(&item);
    while (records->count == MAX_RECORDS || (records->count && records->bytes > records->max_bytes))
        drop(records, records->items);
    records->items[records->count++] = item;
    pthread_mutex_unlock(&records->lock);
    return RD_OK;
}

rd_status rd_records_add_capture(rd_records *records, rd_capture *capture,
                                 char id[RD_RECORD_ID_SIZE], rd_error *err) {
    return add(records, rd_capture_json(capture), capture, id, err);
}

rd_status rd_records_add_profile(rd_records *records, const rd_profile *profile,
                                 char id[RD_RECORD_ID_SIZE], rd_error *err) {
    return add(records, rd_profile_trace(profile), NULL, id, err);
}

static rd_status find(rd_records *records, const char *id, record **item, rd_error *err) {
    for (*item = records->items; *item < records->items + records->count; ++*item)
        if (strcmp((*item)->id, id) == 0)
            return RD_OK;
    return rd_fail(err, RD_ENOTFOUND, NULL,
                   "there is no capture or profile '%.64s'; only the latest are kept, until a "
                   "restart, so repeat the request",
                   id);
}

static rd_status export_item(const rd_capture *capture, const char *item, rd_text *body,
                             const char **media_type, rd_error *err) {
    char *suffix = NULL;
    const size_t index = strtoull(item, &suffix, 10);
    const rd_captured_call *call =
        capture && isdigit((unsigned char)*item) ? rd_capture_call(capture, index) : NULL;
    for (size_t i = 0; call && i < RD_COUNT(forms); i++) {
        cJSON *json = NULL;
        if (strcmp(suffix, forms[i].suffix) != 0)
            continue;
        RD_CHECK(rd_call_json(call, &json, err));
        forms[i].write(json, body);
        cJSON_Delete(json);
        *media_type = forms[i].media_type;
        return RD_OK;
    }
    return rd_fail(err, RD_ENOTFOUND, NULL,
                   "the capture has no '%.64s'; ask for N.c, N.py or N.json, where N counts its "
                   "\"calls\" from 0",
                   item);
}

rd_status rd_records_get(rd_records *records, const char *id, const char *item, rd_text *body,
                         const char **media_type, rd_error *err) {
    record *found = NULL;
    rd_capture *capture = NULL;
    pthread_mutex_lock(&records->lock);
    rd_status st = find(records, id, &found, err);
    if (st == RD_OK && !item)
        rd_text_append(body, found->document.data, found->document.size);
    if (st == RD_OK && found->capture)
        capture = rd_capture_retain(found->capture);
    pthread_mutex_unlock(&records->lock);
    *media_type = "application/json";
    if (st == RD_OK && item)
        st = export_item(capture, item, body, media_type, err);
    rd_capture_free(capture);
    RD_CHECK(st);
    return rd_text_check(body, err);
}

rd_status rd_records_remove(rd_records *records, const char *id, rd_error *err) {
    record *found = NULL;
    pthread_mutex_lock(&records->lock);
    const rd_status st = find(records, id, &found, err);
    if (st == RD_OK)
        drop(records, found);
    pthread_mutex_unlock(&records->lock);
    return st;
}

static rd_status save(const char *stem, const char *suffix, const cJSON *json,
                      void (*write)(const cJSON *, rd_text *), rd_error *err) {
    rd_status st = RD_OK;
    rd_text contents = {0};
    char *path = NULL;
    if (!json)
        return rd_fail_memory(err);
    write(json, &contents);
    RD_TRY(rd_text_check(&contents, err));
    RD_TRY(rd_string_printf(&path, err, "%s%s", stem, suffix));
    RD_TRY(rd_file_write(path, contents.data, contents.size, false, err));
done:
    rd_text_free(&contents);
    free(path);
    return st;
}

static rd_status save_call(const rd_capture *capture, size_t index, const char *folder,
                           rd_error *err) {
    rd_status st = RD_OK;
    cJSON *json = NULL;
    char *stem = NULL;
    RD_TRY(rd_string_printf(&stem, err, "%s/%zu", folder, index));
    RD_TRY(rd_call_json(rd_capture_call(capture, index), &json, err));
    for (size_t i = 0; i < RD_COUNT(forms); i++)
        RD_TRY(save(stem, forms[i].suffix, json, forms[i].write, err));
done:
    cJSON_Delete(json);
    free(stem);
    return st;
}

rd_status rd_capture_save(const rd_capture *capture, const char *folder, rd_error *err) {
    char earlier[PATH_MAX];
    snprintf(earlier, sizeof earlier, "%s/calls.json", folder);
    if (access(earlier, F_OK) == 0)
        rd_path_remove(folder);
    RD_CHECK(rd_folder_make(folder, err));
    for (size_t i = 0; rd_capture_call(capture, i); i++)
        RD_CHECK(save_call(capture, i, folder, err));
    cJSON *list = rd_capture_json(capture);
    const rd_status st = save(folder, "/calls.json", list, print_json, err);
    cJSON_Delete(list);
    return st;
}
