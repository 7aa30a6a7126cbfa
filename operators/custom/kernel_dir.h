/* Projector models from --kernel-dir: NAME.json there specifies the model NAME. */
#pragma once

#include "operators/projectors/projector.h"

#include <cjson/cJSON.h>

/* Reads the specification and its sources anew, so call it for each request. `folder` may be NULL.
 * An unknown name fails with RD_EINVALID, listing the built-in models and the folder's. */
rd_status rd_kernel_dir_load(const char *folder, const char *name, rd_model **out, rd_error *err);
/* Its operators may outlive it. */
void rd_kernel_dir_unload(rd_model *model);
/* [{"name", "summary"}, ...]; a broken specification has "error" instead of "summary". */
cJSON *rd_kernel_dir_list(const char *folder);
