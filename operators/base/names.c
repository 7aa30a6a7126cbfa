/* Looks parameters up by name. */
#include "operators/base/param.h"
#include "operators/base/text.h"

#include <string.h>

const rd_param *rd_groups_find(const rd_param_group *const *groups, const char *name) {
    const rd_param *param = NULL;
    for (; *groups && !param; groups++)
        param = rd_params_find(*groups, name);
    return param;
}

static const char *nearest_name(const rd_param_group *const *groups, const char *name) {
    const char *nearest = "";
    size_t least = SIZE_MAX;
    for (; *groups; groups++)
        for (const rd_param *param = (*groups)->params; param->name; param++) {
            /* An abbreviation is nearer than its count of missing letters says. */
            const bool contained = strlen(name) >= 3 && strstr(param->name, name);
            const size_t edits = 2 * rd_string_distance(name, param->name);
            const size_t distance = contained ? RD_MIN(edits, (size_t)3) : edits;
            if (distance < least) {
                least = distance;
                nearest = param->name;
            }
        }
    return nearest;
}

rd_status rd_groups_check_name(const rd_param_group *const *groups, const char *name,
                               rd_error *err) {
    if (rd_groups_find(groups, name))
        return RD_OK;
    return rd_fail(err, RD_EINVALID, name, "unknown parameter '%.60s'; did you mean '%s'?", name,
                   nearest_name(groups, name));
}

rd_status rd_settings_check_names(const rd_settings *settings, const rd_param_group *const *groups,
                                  rd_error *err) {
    for (size_t i = 0; i < settings->count; i++)
        RD_CHECK(rd_groups_check_name(groups, settings->items[i].name, err));
    return RD_OK;
}
