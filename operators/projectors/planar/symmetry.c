#include "operators/projectors/planar/symmetry.h"

#include "kernels/planar/cpu/layout.h"

#include <math.h>
#include <string.h>

enum { X = RD_PLANAR_FLIP_X, Y = RD_PLANAR_FLIP_Y, T = RD_PLANAR_TRANSPOSE };
enum { MAX_CANDIDATES = 8 }; /* keeps the search short when views repeat */

static const int32_t families[][RD_FOLD_COPIES] = {
    {0, T | X | Y, T | Y, X}, /* a half turn from 0 or 180 degrees */
    {0, T | X, X | Y, T | Y}, /* a full turn */
    {0, T, T | Y, Y}};        /* a half turn from 90 or 270 degrees */

typedef struct {
    double key;
    int32_t view;
} entry;

typedef struct {
    const rd_planar_view *views;
    size_t count;
    double last; /* the last row and column */
    double tolerance;
    entry *entries; /* sorted */
    bool *is_taken;
} search;

static double key_of(const rd_planar_view *view) {
    return view->bin[0] + M_SQRT1_2 * view->bin[1];
}

static int by_key(const void *left, const void *right) {
    const entry *a = left;
    const entry *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->view - b->view;
}

static void map_line(double line[3], int map, double last) {
    const double x = line[map & T ? 1 : 0];
    const double y = line[map & T ? 0 : 1];
    line[0] = map & X ? -x : x;
    line[1] = map & Y ? -y : y;
    line[2] += (map & X ? x * last : 0) + (map & Y ? y * last : 0);
}

static bool is_same_line(const search *s, const double a[3], const double b[3]) {
    const double size = fabs(a[0]) + fabs(a[1]);
    return fabs(a[0] - b[0]) + fabs(a[1] - b[1]) <= s->tolerance * size &&
           fabs(a[2] - b[2]) <= s->tolerance * (size * s->last + fabs(a[2]));
}

/* Takes the free view that sees the image as `base` sees the copy; -1 if there is none. */
static int32_t take_partner(search *s, size_t base, int map) {
    rd_planar_view wanted = s->views[base];
    map_line(wanted.bin, map, s->last);
    map_line(wanted.depth, map, s->last);
    const double lowest =
        key_of(&wanted) - 2 * s->tolerance * (fabs(wanted.bin[0]) + fabs(wanted.bin[1]));
    size_t first = 0;
    for (size_t end = s->count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (s->entries[middle].key < lowest)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < RD_MIN(first + MAX_CANDIDATES, s->count); i++) {
        const int32_t view = s->entries[i].view;
        if (!s->is_taken[view] && is_same_line(s, wanted.bin, s->views[view].bin) &&
            is_same_line(s, wanted.depth, s->views[view].depth)) {
            s->is_taken[view] = true;
            return view;
        }
    }
    return -1;
}

static void add_base(search *s, size_t base, bool only_if_complete, rd_fold *fold) {
    int32_t *members = fold->members[fold->count];
    members[0] = (int32_t)base;
    s->is_taken[base] = true;
    for (int copy = 1; copy < RD_FOLD_COPIES; copy++) {
        members[copy] = take_partner(s, base, fold->maps[copy]);
        if (members[copy] < 0 && only_if_complete) {
            while (copy-- > 0)
                s->is_taken[members[copy]] = false;
            return;
        }
    }
    fold->count++;
}

/* Complete sets come first, so that no odd view breaks one up. */
static bool try_family(search *s, const int32_t maps[RD_FOLD_COPIES], rd_fold *fold) {
    memcpy(fold->maps, maps, sizeof fold->maps);
    memset(s->is_taken, 0, s->count * sizeof *s->is_taken);
    fold->count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t base = 0; base < s->count; base++)
            if (!s->is_taken[base])
                add_base(s, base, pass == 0, fold);
    return 3 * fold->count <= s->count;
}

rd_status rd_fold_find(const rd_geometry *geometry, const rd_planar_view *views, rd_dtype dtype,
                       rd_fold *fold, rd_error *err) {
    rd_status st = RD_OK;
    search s = {.views = views, .count = geometry->views, .last = (double)geometry->width - 1};
    /* A few roundings, so that angles that a file holds in float32 fold too. */
    s.tolerance = dtype == RD_FLOAT32 ? 1e-6 : 4e-15;
    *fold = (rd_fold){0};
    if (geometry->width != geometry->height || s.count > INT32_MAX)
        return RD_OK;
    RD_TRY(RD_ALLOC(s.entries, s.count, err));
    RD_TRY(RD_ALLOC(s.is_taken, s.count, err));
    RD_TRY(RD_ALLOC(fold->members, s.count, err));
    for (size_t i = 0; i < s.count; i++)
        s.entries[i] = (entry){key_of(&views[i]), (int32_t)i};
    qsort(s.entries, s.count, sizeof *s.entries, by_key);
    for (size_t i = 0; i < RD_COUNT(families) && fold->count == 0; i++)
        if (!try_family(&s, families[i], fold))
            fold->count = 0;
done:
    free(s.is_taken);
    free(s.entries);
    return st;
}
