/* The plan as plan.json. */
#include "server/cluster/plan.h"

#include "operators/base/file.h"
#include "operators/io/formats/document.h"
#include "operators/schema/schema.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT_VERSION = 2, LARGEST_FILE = 1 << 28 };

static rd_status describe_answer(const rd_shard_plan *plan, cJSON *object, rd_error *err) {
    const rd_write_options *answer = &plan->whole.answer;
    RD_CHECK(rd_json_set(object, "format", cJSON_CreateString(answer->format->name), err));
    RD_CHECK(rd_json_set(object, "bits", cJSON_CreateNumber(answer->bits), err));
    RD_CHECK(rd_json_set(object, "window", cJSON_CreateDoubleArray(answer->window, 2), err));
    RD_CHECK(rd_json_set(object, "fortran_order", cJSON_CreateBool(answer->fortran_order), err));
    RD_CHECK(rd_json_set(object, "zarr_format", cJSON_CreateNumber(answer->zarr_format), err));
    RD_CHECK(rd_json_set(object, "series", cJSON_CreateBool(plan->is_series), err));
    return rd_json_set(object, "virtual", cJSON_CreateBool(plan->is_virtual), err);
}

static rd_status describe(const rd_shard_plan *plan, cJSON *object, rd_error *err) {
    const rd_whole *whole = &plan->whole;
    RD_CHECK(rd_json_set(object, "version", cJSON_CreateNumber(FORMAT_VERSION), err));
    RD_CHECK(rd_json_set(object, "id", cJSON_CreateString(plan->id), err));
    RD_CHECK(rd_json_set(object, "fingerprint", cJSON_CreateString(plan->fingerprint.hex), err));
    RD_CHECK(rd_json_set(object, "shards", cJSON_CreateNumber((double)plan->shards), err));
    RD_CHECK(rd_json_set(object, "slices", cJSON_CreateNumber((double)whole->slices), err));
    RD_CHECK(rd_json_set(object, "shape", rd_shape_json(&whole->space), err));
    RD_CHECK(
        rd_json_set(object, "dtype", cJSON_CreateString(rd_dtype_name(whole->space.dtype)), err));
    RD_CHECK(rd_json_set(object, "found",
                         whole->found ? cJSON_Duplicate(whole->found, true) : cJSON_CreateObject(),
                         err));
    RD_CHECK(describe_answer(plan, rd_json_section(object, "answer"), err));
    RD_CHECK(rd_json_set(object, "info", cJSON_Duplicate(whole->report, true), err));
    return plan->loans ? rd_json_set(object, "arrays", cJSON_Duplicate(plan->loans, true), err)
                       : RD_OK;
}

/* A link, unlike a rename, never replaces a file, on NFS too. A few file systems have no links. */
static rd_status name_if_free(const char *draft, const char *path, rd_error *err) {
    if (link(draft, path) == 0 || errno == EEXIST || access(path, F_OK) == 0)
        return rd_file_commit(path, path, true, err);
    return rd_file_commit(draft, path, true, err);
}

rd_status rd_shard_plan_publish(const rd_shard_plan *plan, const char *folder, rd_error *err) {
    rd_status st = RD_OK;
    rd_text text = {0};
    char *draft = NULL;
    char *path = NULL;
    cJSON *document = cJSON_CreateObject();
    RD_TRY(describe(plan, document, err));
    rd_json_print(&text, document);
    rd_text_puts(&text, "\n");
    RD_TRY(rd_text_check(&text, err));
    RD_TRY(rd_string_printf(&path, err, "%s/" RD_PLAN_FILE, folder));
    RD_TRY(rd_string_printf(&draft, err, "%s.%s", path, plan->id));
    RD_TRY(rd_file_write(draft, text.data, text.size, true, err));
    RD_TRY(name_if_free(draft, path, err));
done:
    if (draft)
        unlink(draft);
    free(draft);
    free(path);
    cJSON_Delete(document);
    rd_text_free(&text);
    return st;
}

/* 0 unless it is a whole number up to `most`. */
static size_t get_count(const cJSON *object, const char *name, size_t most) {
    const double value = cJSON_GetNumberValue(rd_json_get(object, name));
    return value >= 0 && value <= (double)most && value == floor(value) ? (size_t)value : 0;
}

static bool read_answer(const cJSON *object, rd_shard_plan *plan) {
    rd_write_options *answer = &plan->whole.answer;
    answer->format = rd_output_format_find(rd_record_text(object, "format"));
    answer->bits = (int)get_count(object, "bits", 16);
    rd_document_window(object, answer->window);
    if (!answer->bits && answer->format != rd_output_format_find("png"))
        answer->window[0] = answer->window[1] = NAN;
    answer->fortran_order = cJSON_IsTrue(rd_json_get(object, "fortran_order"));
    answer->zarr_format = (int)get_count(object, "zarr_format", 3);
    plan->is_series = cJSON_IsTrue(rd_json_get(object, "series"));
    plan->is_virtual = cJSON_IsTrue(rd_json_get(object, "virtual"));
    return answer->format;
}

static bool read_plan(cJSON *document, rd_shard_plan *plan) {
    rd_whole *whole = &plan->whole;
    rd_space *space = &whole->space;
    rd_error ignored;
    snprintf(plan->id, sizeof plan->id, "%s", rd_record_text(document, "id"));
    snprintf(plan->fingerprint.hex, sizeof plan->fingerprint.hex, "%s",
             rd_record_text(document, "fingerprint"));
    plan->shards = get_count(document, "shards", RD_MOST_SHARDS);
    whole->slices = get_count(document, "slices", INT_MAX);
    plan->version = (int)get_count(document, "version", FORMAT_VERSION);
    whole->found = plan->version == 1
                       ? rd_version1_found(document)
                       : cJSON_DetachItemViaPointer(document, rd_json_get(document, "found"));
    whole->report = cJSON_DetachItemViaPointer(document, rd_json_get(document, "info"));
    plan->loans = cJSON_DetachItemViaPointer(document, rd_json_get(document, "arrays"));
    return strspn(plan->id, "0123456789abcdef") == sizeof plan->id - 1 && plan->shards > 0 &&
           plan->shards <= whole->slices && read_answer(rd_json_get(document, "answer"), plan) &&
           rd_shape_from_json(rd_json_get(document, "shape"), space) &&
           rd_dtype_parse(rd_record_text(document, "dtype"), &space->dtype) &&
           rd_space_check(space, &ignored) == RD_OK && space->dtype <= RD_FLOAT64 &&
           (whole->slices == 1 || whole->slices == rd_space_as_frames(space).dim[0]);
}

static rd_status parse(const rd_text *text, rd_shard_plan *plan, rd_error *err) {
    cJSON *document = NULL;
    rd_status st = rd_json_parse(rd_text_string(text), text->size, 0, &document, err);
    const size_t version = get_count(document, "version", INT_MAX);
    if (version > FORMAT_VERSION)
        st = rd_fail(err, RD_EINVALID, NULL,
                     "it has version %zu, and this radond reads up to version %d; use a later "
                     "release",
                     version, FORMAT_VERSION);
    else if (st == RD_OK && (version == 0 || !read_plan(document, plan)))
        st = rd_fail(err, RD_ESYNTAX, NULL, "it is damaged; remove the folder to start anew");
    cJSON_Delete(document);
    return st;
}

rd_status rd_shard_plan_load(const char *folder, rd_shard_plan *plan, rd_error *err) {
    *plan = (rd_shard_plan){.folder = realpath(folder, NULL)};
    if (!plan->folder)
        return rd_fail_errno(err, "cannot open the shards' folder %s", folder);
    rd_text text = {0};
    rd_status st =
        rd_file_read(rd_shard_plan_path(plan, RD_PLAN_FILE).text, LARGEST_FILE, &text, err);
    if (st == RD_OK && parse(&text, plan, err))
        st = rd_error_within(err, "%s/" RD_PLAN_FILE, folder);
    rd_text_free(&text);
    return st;
}
