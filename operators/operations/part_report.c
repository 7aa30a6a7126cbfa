/* A part's report goes through its file to whoever joins the parts. Its `info` has the member
 * "part": {"label": ..., "combine": {FACT: "sum", "norm" or "max"}}. */
#include "operators/operations/part_report.h"

#include "operators/operations/state.h"
#include "operators/schema/schema.h"
#include "operators/text/json.h"

#include <string.h>

static const char *const combine_names[] = {[RD_COMBINE_LATEST] = "",
                                            [RD_COMBINE_SUM] = "sum",
                                            [RD_COMBINE_NORM] = "norm",
                                            [RD_COMBINE_MAX] = "max"};

rd_status rd_part_report_describe(const rd_report *report, const char *label, cJSON *info,
                                  rd_error *err) {
    cJSON *part = rd_json_section(info, "part");
    RD_CHECK(rd_json_set(part, "label", cJSON_CreateString(label), err));
    const rd_fact *fact = NULL;
    for (size_t i = 0; (fact = rd_report_fact(report, i)); i++)
        if (fact->combine != RD_COMBINE_LATEST)
            RD_CHECK(rd_json_set(rd_json_section(part, "combine"), fact->key,
                                 cJSON_CreateString(combine_names[fact->combine]), err));
    return RD_OK;
}

const char *rd_part_label(const cJSON *info) {
    return rd_json_text(rd_json_get(info, "part"), "label");
}

static rd_combine combine_of(const cJSON *info, const char *key) {
    const char *name = rd_json_text(rd_json_get(rd_json_get(info, "part"), "combine"), key);
    for (size_t i = 0; i < RD_COUNT(combine_names); i++)
        if (strcmp(combine_names[i], name) == 0)
            return (rd_combine)i;
    return RD_COMBINE_LATEST;
}

static void merge_list(rd_report *report, const cJSON *list, rd_combine combine) {
    double *values = calloc((size_t)cJSON_GetArraySize(list) + 1, sizeof *values);
    size_t count = 0;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list) {
        if (cJSON_IsString(item))
            rd_report_warn(report, "%s", item->valuestring);
        else if (values)
            values[count++] = cJSON_GetNumberValue(item);
    }
    rd_report_curve(report, list->string, values, count, combine);
    free(values);
}

void rd_part_report_merge(rd_report *report, const cJSON *info) {
    for (const cJSON *fact = cJSON_IsObject(info) ? info->child : NULL; fact; fact = fact->next) {
        const rd_combine combine = combine_of(info, fact->string);
        if (cJSON_IsString(fact))
            rd_report_text(report, fact->string, fact->valuestring);
        else if (strcmp(fact->string, "findings") == 0)
            rd_findings_add(report, fact);
        else if (cJSON_IsArray(fact))
            merge_list(report, fact, combine);
        else if (cJSON_IsNumber(fact) && strcmp(fact->string, "slabs") != 0 &&
                 strcmp(fact->string, "passes") != 0)
            rd_report_combine(report, fact->string, fact->valuedouble, combine);
    }
}
