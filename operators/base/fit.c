#include "operators/base/fit.h"

#include <math.h>

void rd_fit_add(rd_fit *fit, const double *basis, double value, double weight) {
    for (size_t i = 0; i < fit->terms; i++) {
        for (size_t j = 0; j < fit->terms; j++)
            fit->normal[i][j] += weight * basis[i] * basis[j];
        fit->right[i] += weight * basis[i] * value;
    }
    fit->squares += weight * value * value;
    fit->weight += weight;
}

/* The normal matrix is positive, so elimination needs no pivoting. */
bool rd_fit_solve(const rd_fit *fit, double *coefficients) {
    rd_fit f = *fit;
    for (size_t k = 0; k < f.terms; k++) {
        if (!(f.normal[k][k] > 1e-11 * fit->normal[k][k]))
            return false;
        for (size_t i = 0; i < f.terms; i++) {
            const double factor = i == k ? 0 : f.normal[i][k] / f.normal[k][k];
            for (size_t j = k; j < f.terms; j++)
                f.normal[i][j] -= factor * f.normal[k][j];
            f.right[i] -= factor * f.right[k];
        }
    }
    for (size_t i = 0; i < f.terms; i++)
        coefficients[i] = f.right[i] / f.normal[i][i];
    return true;
}

double rd_fit_misfit(const rd_fit *fit, const double *coefficients) {
    double squares = fit->squares;
    for (size_t i = 0; i < fit->terms; i++)
        squares -= coefficients[i] * fit->right[i];
    return fmax(squares, 0) / fit->weight;
}
