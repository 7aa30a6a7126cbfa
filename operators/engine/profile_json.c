#include "operators/engine/profile_json.h"

#include "operators/text/members.h"

static void add_totals(cJSON *list, const rd_profile *profile, rd_phase phase) {
    const rd_timing_total *total = NULL;
    for (size_t i = 0; (total = rd_profile_total(profile, i)); i++) {
        if (total->phase != phase)
            continue;
        cJSON *json = rd_json_append_object(list);
        cJSON_AddStringToObject(json, "name", total->name);
        cJSON_AddNumberToObject(json, "calls", (double)total->calls);
        cJSON_AddNumberToObject(json, "total_ms", 1e3 * total->seconds);
        cJSON_AddNumberToObject(json, "longest_ms", 1e3 * total->longest);
        if (total->bytes)
            cJSON_AddNumberToObject(json, "bytes", (double)total->bytes);
    }
}

cJSON *rd_profile_json(const rd_profile *profile) {
    cJSON *json = cJSON_CreateObject();
    cJSON *phases = cJSON_AddObjectToObject(json, "total_ms");
    for (rd_phase phase = 0; phase < RD_PHASE_COUNT; phase++) {
        const char *name = rd_phase_name(phase);
        cJSON_AddNumberToObject(phases, name, 1e3 * rd_profile_seconds(profile, phase));
        add_totals(cJSON_AddArrayToObject(json, name), profile, phase);
    }
    return json;
}
