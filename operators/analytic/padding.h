/* How far the rows of a sample wider than the detector are continued past its edges. */
#pragma once

#include "operators/array/array.h"
#include "operators/base/report.h"

/* Makes a table of two widths in bins per detector row, each from that row's data alone. `pad` is
 * the parameter, perhaps unset; a `tapered` edge is left as it is. */
rd_status rd_padding_widths(const rd_array *data, int pad, bool was_raw, const bool tapered[2],
                            rd_report *report, rd_buffer **widths, rd_error *err);
