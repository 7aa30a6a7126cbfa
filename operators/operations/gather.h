/* Reduces the ways of sending a request to one list of settings and one set of arrays. */
#pragma once

#include "operators/operations/operation.h"

/* Fills `settings`, which are the inputs' own, and opens the inputs. Refuses a parameter that the
 * operation lacks, and warns of one that the other parameters leave without effect. */
rd_status rd_request_gather(const rd_request *request, rd_settings *settings, rd_inputs *inputs,
                            rd_error *err);
