#include "operators/operations/part.h"

#include "operators/operations/state.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <math.h>

rd_digest rd_computation_fingerprint(rd_computation *computation) {
    rd_settings *settings = &computation->given;
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_string(&hash, computation->request->operation->name);
    rd_hash_string(&hash, computation->request->preferred_format);
    rd_settings_sort(settings);
    for (size_t i = 0; i < settings->count; i++) {
        rd_hash_string(&hash, settings->items[i].name);
        rd_hash_string(&hash, settings->items[i].value);
    }
    rd_hash_string(&hash, rd_inputs_digest(&computation->inputs).hex);
    return rd_hash_finish(&hash);
}

const rd_settings *rd_computation_stated(const rd_computation *computation) {
    return &computation->spec->stated;
}

const rd_request *rd_computation_request(const rd_computation *computation) {
    return computation->request;
}

rd_status rd_computation_settle(rd_computation *computation, const char *output, rd_whole *whole,
                                rd_error *err) {
    rd_computation *c = computation;
    *whole = (rd_whole){.answer = {rd_output_format_find("npy"), .window = {NAN, NAN}}};
    RD_CHECK(
        rd_answer_check_path(c, &(rd_run_options){.path = output, .is_users_path = true}, err));
    RD_CHECK(rd_computation_examine(c, &(rd_context){c->inputs.engine, .report = c->report}, err));
    if (!rd_settings_get(&c->given, "output"))
        RD_CHECK(rd_answer_write_options(c, &whole->answer, err));
    whole->space = c->spec->result;
    whole->slices = c->spec->separate_slices;
    whole->found = cJSON_Duplicate(rd_json_get(c->examination, "found"), true);
    whole->report = rd_report_json(c->report);
    return whole->report ? RD_OK : rd_fail_memory(err);
}

void rd_whole_free(rd_whole *whole) {
    cJSON_Delete(whole->found);
    cJSON_Delete(whole->report);
    *whole = (rd_whole){0};
}

static rd_status adopt_whole(rd_computation *c, const rd_whole *whole, rd_error *err) {
    cJSON *examination = cJSON_CreateObject();
    cJSON_AddItemToObject(examination, "found", cJSON_Duplicate(whole->found, true));
    static const char *const shared[] = {"warnings", "findings", "center_confidence"};
    for (size_t i = 0; i < RD_COUNT(shared); i++)
        cJSON_AddItemToObject(rd_json_section(examination, "info"), shared[i],
                              cJSON_Duplicate(rd_json_get(whole->report, shared[i]), true));
    return rd_computation_adopt(c, examination, c->report, err);
}

rd_status rd_computation_narrow(rd_computation *computation, const rd_whole *whole,
                                const rd_part_of *part, rd_error *err) {
    rd_computation *c = computation;
    c->part_label = part->label;
    c->part_is_exported = part->exported;
    c->order.first_slice = part->first;
    c->order.slices = part->count;
    RD_CHECK(adopt_whole(c, whole, err));
    rd_space planned = whole->space;
    if (whole->slices > 1)
        planned.dim[planned.rank - 3] = part->count;
    if (!rd_space_equal(&planned, &c->spec->result) || whole->slices != c->spec->separate_slices)
        return rd_fail(err, RD_ECONFLICT, NULL,
                       "the shard was planned as %s, but this radond would make it %s",
                       rd_space_text(&planned).text, rd_space_text(&c->spec->result).text);
    return RD_OK;
}

static rd_status put_joined(rd_frames *joined, rd_queue *queue, rd_output *output, rd_error *err) {
    for (rd_box box = {0}; rd_box_next(&joined->space, RD_SMALL_BYTES, &box);) {
        rd_array *block = NULL;
        RD_CHECK(rd_frames_load(joined, &box, queue, "joined", &block, err));
        const rd_status st = output->put(output, &box, block, err);
        rd_array_free(block);
        RD_CHECK(st);
    }
    return rd_queue_finish(queue, err);
}

rd_status rd_computation_keep_joined(rd_computation *computation, const rd_whole *whole,
                                     rd_frames *joined, const rd_run_options *options,
                                     rd_result *result, rd_error *err) {
    rd_status st = RD_OK;
    rd_queue *queue = NULL;
    rd_outcome outcome = {0};
    RD_TRY(adopt_whole(computation, whole, err));
    RD_TRY(rd_context_queue(&(rd_context){.engine = computation->inputs.engine}, 0, &queue, err));
    RD_TRY(rd_answer_open(computation, options, result, &outcome.output, err));
    RD_TRY(put_joined(joined, queue, outcome.output, err));
    RD_TRY(rd_answer_finish(computation, options, &outcome, result, err));
done:
    if (outcome.output)
        outcome.output->close(outcome.output);
    rd_queue_close(queue);
    return st;
}
