/* An array that is read by a process without the store: its record, with its file's path. */
#include "server/store/entry.h"

#include "operators/io/blocks/frames.h"
#include "operators/text/json.h"

rd_status rd_snapshot_lend(const rd_dataset *snapshot, cJSON **loan, rd_error *err) {
    const rd_entry *entry = rd_snapshot_entry(snapshot);
    cJSON *record = rd_entry_record(entry);
    const rd_status st = rd_json_set(record, "path", cJSON_CreateString(entry->path), err);
    *loan = st == RD_OK ? cJSON_Duplicate(record, true) : NULL;
    cJSON_Delete(record);
    return *loan ? RD_OK : rd_fail_memory(err);
}

/* Moves the layout past the part. */
static rd_status open_part(const cJSON *part, const rd_source *file, rd_raw_layout *layout,
                           rd_frames **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    layout->space = (rd_space){0};
    RD_TRY(rd_record_space(part, &layout->space, err));
    RD_TRY(rd_bytes_open(file, &bytes, err));
    RD_TRY(rd_frames_raw(&bytes, layout, out, err));
    layout->offset += rd_space_bytes(&layout->space);
done:
    rd_bytes_close(&bytes);
    return st;
}

rd_status rd_loan_open(const cJSON *loan, rd_dataset **out, rd_error *err) {
    const rd_source file = {.name = rd_record_text(loan, "name"),
                            .path = rd_record_text(loan, "path")};
    rd_status st = RD_OK;
    rd_raw_layout layout = {0};
    rd_dataset *dataset = NULL;
    RD_CHECK(RD_ALLOC(dataset, 1, err));
    dataset->format = rd_record_text(loan, "format");
    dataset->flats_before = (size_t)rd_record_number(loan, "flats_before");
    dataset->metadata = cJSON_CreateObject();
    RD_TRY(dataset->metadata ? rd_json_merge(dataset->metadata, rd_json_get(loan, "metadata"), err)
                             : rd_fail_memory(err));
    rd_frames **const parts[RD_PART_COUNT] = {&dataset->data, &dataset->flats, &dataset->darks};
    for (int i = 0; i < RD_PART_COUNT; i++) {
        const cJSON *part = i == RD_PART_DATA ? loan : rd_json_get(loan, rd_part_names[i]);
        if (part)
            RD_TRY(open_part(part, &file, &layout, parts[i], err));
    }
    *out = dataset;
    return RD_OK;
done:
    rd_dataset_close(dataset);
    rd_error_prefix(err, "the array '%s'", file.name);
    return st;
}
