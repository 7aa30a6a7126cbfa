#include "operators/examine/center/mirror.h"

#include <math.h>

enum {
    LONGEST_SEARCHED = 512,
    SHORTEST_OVERLAP = 8,
    MOST_CLIMB = 64,
    SIDE_LOBE_REACH = 10,
    PARTS = 8
};

static const double SAMPLES_PER_FREEDOM = 3; /* slopes this near each other vary together */
static const double LEAST_SIGNIFICANCE = 5;  /* standard deviations above chance */
static const double LEAST_CONFIDENCE = 0.25;
static const double DEEPEST_TROUGH = 0.9; /* beside a true peak, against its height */
static const double BEST_CORRELATION = 0.999;
static const double FINEST_FRACTION = 0.01; /* of a sample, that a parabola finds a peak to */

static const rd_mirror NOT_FOUND = {.error = INFINITY};

typedef struct {
    double correlation;
    double energy;  /* of the slopes that overlap */
    double freedom; /* independent samples among them */
} match;

static float dot(const float *a, const float *b, long count) {
    float part[PARTS] = {0}, sum = 0;
    long i = 0;
    for (; i + PARTS <= count; i += PARTS)
        for (int k = 0; k < PARTS; k++)
            part[k] += a[i + k] * b[i + k];
    for (; i < count; i++)
        sum += a[i] * b[i];
    for (int k = 0; k < PARTS; k++)
        sum += part[k];
    return sum;
}

/* How well the pairs mirror about the position `twice` / 2. */
static match match_at(const rd_pyramid *pyramid, size_t scale, long twice) {
    const rd_line_pairs *slopes = &pyramid->slopes[scale];
    const long length = (long)slopes->length, shift = length - 1 - twice;
    double product = 0, energy = 0;
    long longest = 0;
    for (size_t line = 0; line < 2 * slopes->count; line += 2) {
        const rd_stretch other = slopes->valid[line + 1];
        const rd_stretch run = rd_stretch_overlap(
            slopes->valid[line], (rd_stretch){other.first - shift, other.end - shift});
        if (run.end - run.first < SHORTEST_OVERLAP)
            continue;
        const double *a = pyramid->energy[scale] + line * (length + 1), *b = a + length + 1;
        product += dot(rd_line(slopes, line) + run.first,
                       rd_line(slopes, line + 1) + run.first + shift, run.end - run.first);
        energy += a[run.end] - a[run.first] + b[run.end + shift] - b[run.first + shift];
        longest = RD_MAX(longest, run.end - run.first);
    }
    if (!(energy > 0) || !isfinite(product))
        return (match){0};
    const double per_pair = (double)longest / SAMPLES_PER_FREEDOM;
    return (match){2 * product / energy, energy, per_pair * (double)slopes->independent};
}

static double from_scale(double position, size_t scale) {
    return ldexp(position + 0.5, (int)scale) - 0.5;
}

static double to_scale(double position, size_t scale) {
    return ldexp(position + 0.5, -(int)scale) - 0.5;
}

rd_mirror rd_mirror_near(const rd_pyramid *pyramid, size_t scale, double position) {
    long twice = lround(2 * to_scale(position, scale));
    match left = match_at(pyramid, scale, twice - 1), top = match_at(pyramid, scale, twice);
    match right = match_at(pyramid, scale, twice + 1);
    for (int steps = 0; fmax(left.correlation, right.correlation) > top.correlation; steps++) {
        const long way = right.correlation > left.correlation ? 1 : -1;
        if (steps == MOST_CLIMB)
            return NOT_FOUND;
        twice += way;
        const match beyond = match_at(pyramid, scale, twice + way), behind = top;
        top = way > 0 ? right : left;
        left = way > 0 ? behind : beyond;
        right = way > 0 ? beyond : behind;
    }
    const double curvature = 2 * top.correlation - left.correlation - right.correlation;
    if (top.correlation <= 0 || curvature <= 0 || !left.energy || !right.energy)
        return NOT_FOUND;
    const double offset = (right.correlation - left.correlation) / (2 * curvature);
    const double peak = fmin(top.correlation + curvature * offset * offset / 2, 1);
    const double deviation = sqrt((1 - peak * peak) / (top.freedom * peak * curvature)) / 2;
    return (rd_mirror){.position = from_scale(((double)twice + offset) / 2, scale),
                       .error = ldexp(hypot(deviation, FINEST_FRACTION), (int)scale),
                       .scale = scale};
}

/* Fisher's measure of a correlation, less what chance gives. A narrow overlap matches more easily,
 * so one with little of the signal in it counts for less. */
static double strength(match m, double most_energy) {
    if (m.freedom <= 4 || m.correlation <= 0)
        return 0;
    const double share = pow(m.energy / most_energy, 0.1);
    return atanh(fmin(m.correlation * share, BEST_CORRELATION)) - 2 / sqrt(m.freedom - 3);
}

/* Of lines too long to search whole, only the positions near each end are tried. */
static long tried_position(long index, long count, long length) {
    return index < count / 2 ? index : 2 * length - count + index;
}

/* The strongest other peak. Ripples on the best one's own flanks do not count. */
static double rival_strength(const match *matches, const double *strengths, long count, long best) {
    const double half = matches[best].correlation / 2;
    rd_stretch peak = {best, best + 1};
    double rival = 0;
    while (peak.first > 0 && matches[peak.first - 1].correlation > half)
        peak.first--;
    while (peak.end < count && matches[peak.end].correlation > half)
        peak.end++;
    for (long i = 1; i + 1 < count; i++)
        if ((i < peak.first || i >= peak.end) &&
            strengths[i] >= fmax(strengths[i - 1], strengths[i + 1]))
            rival = fmax(rival, strengths[i]);
    return rival;
}

/* An edge that wobbles is the negative of its own mirror image, which puts false peaks on either
 * side of a trough as deep. */
static bool is_side_lobe(const match *matches, long count, long best) {
    for (long i = RD_MAX(best - SIDE_LOBE_REACH, 0); i < RD_MIN(best + SIDE_LOBE_REACH + 1, count);
         i++)
        if (-matches[i].correlation > DEEPEST_TROUGH * matches[best].correlation)
            return true;
    return false;
}

static rd_mirror search_scale(const rd_pyramid *pyramid, size_t scale, double *significance) {
    const long length = (long)pyramid->slopes[scale].length;
    const long count = 2 * RD_MIN(length, (long)LONGEST_SEARCHED);
    match matches[2 * LONGEST_SEARCHED] = {0};
    double strengths[2 * LONGEST_SEARCHED] = {0};
    double most_energy = match_at(pyramid, scale, length - 1).energy;
    long best = 0;
    for (long i = 0; i < count; i++) {
        matches[i] = match_at(pyramid, scale, tried_position(i, count, length));
        most_energy = fmax(most_energy, matches[i].energy);
    }
    for (long i = 0; i < count; i++) {
        strengths[i] = strength(matches[i], most_energy);
        best = strengths[i] > strengths[best] ? i : best;
    }
    *significance = 0;
    if (strengths[best] <= 0 || is_side_lobe(matches, count, best))
        return NOT_FOUND;
    const double position = (double)tried_position(best, count, length) / 2;
    rd_mirror found = rd_mirror_near(pyramid, scale, from_scale(position, scale));
    const double lead = strengths[best] - rival_strength(matches, strengths, count, best);
    found.confidence = matches[best].correlation * lead / strengths[best];
    if (isfinite(found.error) && found.confidence >= LEAST_CONFIDENCE)
        *significance = lead * sqrt(matches[best].freedom - 3) + 2;
    return found;
}

rd_mirror rd_mirror_search(const rd_pyramid *pyramid) {
    rd_mirror best = NOT_FOUND;
    double most = LEAST_SIGNIFICANCE;
    for (size_t scale = pyramid->scales; scale-- > 0;) {
        if (pyramid->slopes[scale].length > LONGEST_SEARCHED && isfinite(best.error))
            break;
        double significance;
        const rd_mirror found = search_scale(pyramid, scale, &significance);
        if (significance > most) {
            most = significance;
            best = found;
        }
    }
    return best;
}
