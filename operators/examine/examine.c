#include "operators/examine/exam.h"

#include "operators/engine/works/works.h"
#include "operators/io/files/memo.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <string.h>

enum { REPAIR_AUTO };
static const char *const repairs[] = {"auto", "none", NULL};

static const rd_param params[] = {
    {RD_CHOICE(rd_examine_options, repair, repairs), .automatic = "auto for a raw scan",
     .help = "Leaves out spoilt frames, flats and darks, and fills samples that measure nothing"},
    {RD_TEXT(rd_examine_options, air), .automatic = "auto for a raw scan",
     .help = "auto, none, or ranges of bins that see no sample: each view is levelled so that air "
             "is 0"},
    {0}};

const rd_param_group rd_examine_params = {"preparation: examining", params,
                                          sizeof(rd_examine_options)};

static const rd_finder *const finders[] = {
#define RD_FINDER(name) &rd_finder_##name,
#include "operators/examine/findings.def"
#undef RD_FINDER
};

static rd_status resolve(rd_exam *exam, rd_error *err) {
    rd_spec *spec = NULL;
    RD_CHECK(rd_spec_resolve(&(rd_order){&rd_work_survey, &exam->given, &exam->found,
                                         .inputs = exam->asked->order.inputs},
                             NULL, &spec, err));
    rd_spec_free(exam->spec);
    exam->spec = spec;
    return RD_OK;
}

rd_status rd_exam_resolve_asked(const rd_exam *exam, rd_spec **out, rd_error *err) {
    const rd_order *asked = &exam->asked->order;
    return rd_spec_resolve(
        &(rd_order){asked->work, asked->given, &exam->found, .inputs = asked->inputs}, NULL, out,
        err);
}

rd_status rd_exam_set(rd_exam *exam, const char *name, const char *value, rd_error *err) {
    RD_CHECK(rd_settings_set(&exam->found, name, value, err));
    return resolve(exam, err);
}

rd_status rd_exam_set_number(rd_exam *exam, const char *name, double value, rd_error *err) {
    RD_CHECK(rd_settings_set_number(&exam->found, name, value, err));
    return resolve(exam, err);
}

rd_status rd_exam_set_list(rd_exam *exam, const char *name, const rd_frame_choice *frames,
                           const double *values, size_t each, rd_error *err) {
    double *all = NULL;
    RD_CHECK(RD_ALLOC(all, frames->recorded * each, err));
    for (size_t i = 0; i < frames->count * each; i++)
        all[frames->picks[i / each] * each + i % each] = round(1e5 * values[i]) / 1e5 + 0;
    const rd_status st =
        rd_settings_set_list(&exam->found, name, all, frames->recorded * each, err);
    free(all);
    return st ? st : resolve(exam, err);
}

rd_status rd_exam_leave_out(rd_exam *exam, const char *name, const rd_frame_choice *frames,
                            const bool *spoilt, const char *what, rd_error *err) {
    rd_status st = RD_OK;
    bool *all = NULL;
    rd_text list = {0};
    if (!memchr(spoilt, true, frames->count) || !memchr(spoilt, false, frames->count) ||
        !rd_spec_is_open(exam->spec, name))
        return RD_OK;
    RD_CHECK(RD_ALLOC(all, frames->recorded, err));
    for (size_t i = 0; i < frames->count; i++)
        all[frames->picks[i]] = spoilt[i];
    rd_ranges_print(all, frames->recorded, &list);
    RD_TRY(rd_text_check(&list, err));
    rd_report_found(exam->report, name, 0.95, "%s were left out: %.200s", what, list.data);
    rd_exam_forget(exam, true);
    RD_TRY(rd_exam_set(exam, name, list.data, err));
done:
    rd_text_free(&list);
    free(all);
    return st;
}

void rd_exam_rate(rd_exam *exam, const char *name, double confidence) {
    rd_error ignored;
    rd_json_set(rd_json_section(exam->document, "confidence"), name, cJSON_CreateNumber(confidence),
                &ignored);
}

/* What only shapes the result is left out, so that every slice and size gets the same findings. */
static rd_status choose_settings(rd_exam *exam, rd_error *err) {
    static const rd_param_group *const kept[] = {
        &rd_geometry_params,     &rd_layout_params,       &rd_frame_params,      &rd_examine_params,
        &rd_step_correct.params, &rd_step_zingers.params, &rd_step_align.params, NULL};
    static const char *const dropped[] = {"slices", "volume_center", "pixel_size",
                                          "slice_thickness"};
    const rd_settings *given = exam->asked->order.given;
    const rd_geometry *g = exam->asked->scan->recorded;
    for (const rd_setting *item = given->items; item < given->items + given->count; item++)
        if (rd_groups_find(kept, item->name) || strncmp(item->name, "crop", 4) == 0)
            RD_CHECK(rd_settings_set(&exam->given, item->name, item->value, err));
    for (size_t i = 0; i < RD_COUNT(dropped) && (g->angles || i == 0); i++)
        rd_settings_remove(&exam->given, dropped[i]);
    if (g->angles) {
        RD_CHECK(
            rd_settings_set_number(&exam->given, "detector_spacing", g->detector_spacing, err));
        RD_CHECK(rd_settings_set_number(&exam->given, "row_spacing", g->row_spacing, err));
    }
    if (exam->scope == RD_EXAMINE_CENTER && g->angles)
        RD_CHECK(rd_settings_set(&exam->given, "center", "auto", err));
    return rd_settings_parse(&exam->given, "size=1 binning=1 stripes=none paganin=0", err);
}

static bool has_occasion(const rd_exam *exam, const rd_finder *finder) {
    const rd_scan *scan = exam->spec->scan;
    if (finder->parameter && !rd_spec_is_open(exam->spec, finder->parameter))
        return false;
    if (finder->occasion == RD_LOOKS_AT_ORBITS)
        return scan->raw->angles && scan->raw->pitch == 0;
    const bool repairs_it = exam->options.repair == REPAIR_AUTO ||
                            (exam->options.repair == RD_UNSET && exam->scope != RD_EXAMINE_ASKED);
    return finder->occasion == RD_LOOKS_ALWAYS ||
           (repairs_it && rd_exam_is_raw(exam) && scan->data.layout.items == 1);
}

static rd_status look(rd_exam *exam, rd_error *err) {
    RD_CHECK(rd_report_new(&exam->report, err));
    RD_CHECK(rd_params_read(&rd_examine_params, &exam->asked->settings, &exam->options, err));
    RD_CHECK(resolve(exam, err));
    for (size_t i = 0; i < RD_COUNT(finders); i++) {
        RD_CHECK(rd_monitor_step(exam->context->monitor, 0, err));
        if (has_occasion(exam, finders[i]))
            RD_CHECK(rd_blame_input(NULL, finders[i]->look(exam, err), err));
    }
    cJSON *found = rd_json_section(exam->document, "found");
    for (size_t i = 0; i < exam->found.count; i++)
        RD_CHECK(rd_json_set(found, exam->found.items[i].name,
                             cJSON_CreateString(exam->found.items[i].value), err));
    return rd_json_set(exam->document, "info", rd_report_json(exam->report), err);
}

static void hash_setting(rd_hash *hash, const rd_setting *setting) {
    rd_hash_string(hash, setting->name);
    rd_hash_string(hash, setting->value);
}

/* Empty when an input's version is not known. */
static rd_digest memo_key(const rd_spec *spec, rd_scope scope, const rd_settings *settings) {
    static const char *const roles[] = {"data", "flat", "dark"};
    static const char *const others[] = {
        "beam_hardening", "centers",       "time_series", "method",          "margin",
        "size",           "volume_center", "pixel_size",  "slice_thickness", "binning"};
    rd_hash hash;
    rd_hash_init(&hash);
    rd_hash_bytes(&hash, &scope, sizeof scope);
    rd_hash_string(&hash, rd_inputs_get(spec->order.inputs, "mask") ? "masked" : "");
    rd_hash_string(&hash, rd_inputs_get(spec->order.inputs, "weights") ? "weighted" : "");
    /* `tv` is tried on the scan as it is asked for, so nearly any setting may change its findings.
     */
    const rd_settings *stated = &spec->stated;
    for (size_t i = 0; i < stated->count && rd_settings_says(stated, "method", "tv"); i++)
        if (strcmp(stated->items[i].name, "slices") != 0 &&
            strcmp(stated->items[i].name, "iterations") != 0)
            hash_setting(&hash, &stated->items[i]);
    for (size_t i = 0; i < RD_COUNT(roles); i++) {
        const rd_dataset *input = rd_inputs_get(spec->order.inputs, roles[i]);
        if (input && !*input->version.hex)
            return input->version;
        rd_hash_string(&hash, input ? input->version.hex : "");
    }
    for (size_t i = 0; i < settings->count; i++)
        hash_setting(&hash, &settings->items[i]);
    for (size_t i = 0; i < RD_COUNT(others); i++)
        rd_hash_string(&hash, rd_settings_get(&spec->stated, others[i]));
    rd_hash_string(&hash, scope == RD_EXAMINE_CENTER ? spec->scan->options.slices : NULL);
    return rd_hash_finish(&hash);
}

rd_status rd_examine(const rd_spec *spec, rd_scope scope, const rd_context *context,
                     cJSON **examination, rd_error *err) {
    rd_status st = RD_OK;
    rd_exam exam = {spec, scope, .context = context};
    rd_text text = {0};
    RD_TRY(choose_settings(&exam, err));
    const rd_digest key = memo_key(spec, scope, &exam.given);
    char *remembered = spec->order.inputs->guesses.count ? NULL : rd_memo_get(&key);
    exam.document = remembered ? cJSON_Parse(remembered) : cJSON_CreateObject();
    const bool is_known = remembered;
    free(remembered);
    RD_TRY(!exam.document ? rd_fail_memory(err) : is_known ? RD_OK : look(&exam, err));
    if (!is_known && *key.hex && !spec->order.inputs->guesses.count) {
        rd_json_print(&text, exam.document);
        if (!text.failed)
            rd_memo_put(&key, text.data);
    }
    *examination = exam.document;
    exam.document = NULL;
done:
    rd_text_free(&text);
    cJSON_Delete(exam.document);
    rd_exam_forget(&exam, true);
    rd_queue_close(exam.queue);
    rd_report_free(exam.report);
    rd_spec_free(exam.spec);
    rd_settings_free(&exam.found);
    rd_settings_free(&exam.given);
    return st;
}
