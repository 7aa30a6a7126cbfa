#include "operators/base/units.h"

#include "operators/base/error.h"

#include <strings.h>

const char *const rd_length_units[] = {"m", "cm", "mm", "um", "nm", NULL};

double rd_length_unit_metres(const char *unit) {
    static const double metres[] = {1, 1e-2, 1e-3, 1e-6, 1e-9};
    for (size_t i = 0; unit && i < RD_COUNT(metres); i++)
        if (strcasecmp(unit, rd_length_units[i]) == 0)
            return metres[i];
    return 0;
}
