/* The plain adjoint in the shape of a method, so that it passes through slabs as they do. It is no
 * reconstruction, and so not in the registry. */
#pragma once

#include "operators/methods/method.h"

extern const rd_param_group rd_adjoint_params;
extern const rd_method rd_method_adjoint;
