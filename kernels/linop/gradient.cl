/* One component of the gradient, which starts at sample `component` of the field. */
#include "kernels/linop/difference.h"

kernel void gradient(SWEEP, axis a, ulong component, real alpha, const global real *image,
                     real beta, global real *field) {
    field += component;
    EACH {
        PUT(field, alpha * difference(image, a, at) + (beta != 0 ? beta * GET(field) : ZERO));
    }
}

kernel void gradient_adjoint(SWEEP, axis a, ulong component, real alpha, const global real *field,
                             real beta, global real *image) {
    field += component;
    EACH {
        PUT(image,
            alpha * difference_adjoint(field, a, at) + (beta != 0 ? beta * GET(image) : ZERO));
    }
}
