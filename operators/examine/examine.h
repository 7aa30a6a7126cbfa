/* Examining: a look at a bounded sample of the scan, for what its data shows. What is found becomes
 * parameters, so the run itself, and each shard of it, needs no second look. */
#pragma once

#include "operators/engine/spec.h"

typedef enum {
    RD_EXAMINE_NEVER,
    RD_EXAMINE_ASKED,  /* only what the parameters cannot do without: those that say auto, and the
                          open beam */
    RD_EXAMINE_CENTER, /* all up to the centre, which is sought even when it is given */
    RD_EXAMINE_ALL,
    RD_EXAMINE_CALIBRATING /* line integrals are calibrated as a raw scan is */
} rd_scope;

extern const rd_param_group rd_examine_params;

/* Gives {"found": parameters, "info": a report, "confidence" and "evidence": by name}. */
rd_status rd_examine(const rd_spec *spec, rd_scope scope, const rd_context *context,
                     cJSON **examination, rd_error *err);
