/* An array that is read by a process without the store: its record, with its file's path. */
#include "server/store/state.h"

#include "operators/io/blocks/frames.h"
#include "operators/text/json.h"

rd_status rd_inputs_lend(const rd_inputs *inputs, cJSON **loans, rd_error *err) {
    if (!(*loans = cJSON_CreateObject()))
        return rd_fail_memory(err);
    for (const rd_input_array *input = inputs->first; input; input = input->next) {
        const rd_entry *entry = input->is_stored ? rd_snapshot_entry(input->dataset) : NULL;
        if (!entry)
            continue;
        cJSON *record = rd_entry_record(entry);
        const rd_status st = rd_json_set(*loans, input->name, cJSON_Duplicate(record, true), err);
        cJSON_Delete(record);
        RD_CHECK(st);
        RD_CHECK(rd_json_set(rd_json_get(*loans, input->name), "path",
                             cJSON_CreateString(entry->path), err));
    }
    return RD_OK;
}

/* Moves the layout past the part. */
static rd_status open_part(const cJSON *record, int part, const rd_source *file,
                           rd_raw_layout *layout, rd_frames **out, rd_error *err) {
    rd_status st = RD_OK;
    rd_bytes bytes = {0};
    RD_CHECK(rd_record_space(record, part, &layout->space, err));
    if (layout->space.rank == 0)
        return RD_OK;
    RD_TRY(rd_bytes_open(file, &bytes, err));
    RD_TRY(rd_frames_raw(&bytes, layout, out, err));
    layout->offset += rd_space_bytes(&layout->space);
done:
    rd_bytes_close(&bytes);
    return st;
}

static rd_status open_loan(void *loans, const char *name, rd_dataset **out, rd_error *err) {
    const cJSON *loan = rd_json_get(loans, name);
    if (!loan)
        return rd_fail(err, RD_ENOTFOUND, NULL, "the plan has no array '%.200s'", name);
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
    for (int i = 0; i < RD_PART_COUNT; i++)
        RD_TRY(open_part(loan, i, &file, &layout, parts[i], err));
    *out = dataset;
    return RD_OK;
done:
    rd_dataset_close(dataset);
    rd_error_prefix(err, "the array '%s'", file.name);
    return st;
}

rd_named_arrays rd_loan_arrays(const cJSON *loans) {
    return (rd_named_arrays){(void *)loans, .open = open_loan};
}
