/* What the numbers in a series' names say of its views: their angles, or which are missing. */
#pragma once

#include "operators/io/input/roles.h"

/* For a numbered series. Adds to the metadata. */
rd_status rd_numbering_read(const rd_roles *roles, rd_report *report, cJSON *metadata,
                            rd_error *err);
