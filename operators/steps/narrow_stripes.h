/* Which columns have narrow stripes, and what a median leaves of those. The columns are held as
 * [rows][bins][views]. */
#pragma once

#include "operators/steps/columns.h"

/* Takes out lone stripes. Then marks each column of a row whose pixels all differ, as a real
 * detector's do; and in other rows the columns that stand out. `marks` is zeroed, and has an item
 * for each column. */
rd_status rd_mark_narrow_stripes(rd_array *columns, uint8_t *marks, rd_error *err);
/* In rows that are marked throughout, smooths the columns' means over `width` bins. */
rd_status rd_level_columns(rd_array *columns, const uint8_t *marks, int width, rd_error *err);
