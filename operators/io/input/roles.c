#include "operators/io/input/roles.h"

#include "operators/io/input/names.h"
#include "operators/io/scanners/side_files.h"

#include <string.h>

enum { STRAYS_SHOWN = 8 };
/* Side files are read in this order, and the later ones win. */
enum role { DATA, FLAT, DARK, SETTINGS, GEOMETRY, ANGLES, STRAY };
/* How surely a file holds frames. */
enum content { UNKNOWN, TEXT, IMAGE };

struct file {
    const rd_listed *listed;
    const char *name;
    rd_name_words words;
    enum role role;
    enum content content;
    size_t depth;
};

struct sorting {
    struct file *files;
    size_t count;
    const rd_reading *reading;
    bool references_only; /* every frame's name says flat or dark, so they are what was asked for */
};

static rd_status look_at(struct file *file, const rd_listed *listed, rd_error *err) {
    rd_bytes bytes = {0};
    const rd_format *format = NULL;
    const char *name = listed->source.name;
    /* The folders in a given path are no part of the scan. */
    *file = (struct file){
        listed, name,    rd_name_read_words(listed->found ? name : rd_base_name(name)),
        DATA,   UNKNOWN, 0};
    for (const char *c = name; *c && listed->found; c++)
        file->depth += *c == '/';
    if (rd_bytes_open(&listed->source, &bytes, err) || rd_format_detect(&bytes, &format, err)) {
        rd_bytes_close(&bytes);
        return rd_error_within(err, "%s", name);
    }
    const bool text = format == &rd_format_csv || format == &rd_format_json;
    file->content = text ? TEXT : format && format != &rd_format_zip ? IMAGE : UNKNOWN;
    if (file->content != IMAGE && rd_is_scanner_file(&bytes))
        file->role = SETTINGS;
    else if (format == &rd_format_json && file->words.geometry)
        file->role = GEOMETRY;
    else if ((text || format == &rd_format_npy) && file->words.angles)
        file->role = ANGLES;
    rd_bytes_close(&bytes);
    return RD_OK;
}

static int by_pattern(const void *left, const void *right) {
    const struct file *a = left;
    const struct file *b = right;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    int order = rd_name_compare_patterns(a->name, b->name);
    order = order ? order : rd_name_compare(a->name, b->name);
    return order ? order : a->listed < b->listed ? -1 : 1;
}

static size_t pattern_end(const struct sorting *s, size_t first) {
    size_t end = first + 1;
    while (end < s->count &&
           rd_name_compare_patterns(s->files[first].name, s->files[end].name) == 0)
        end++;
    return end;
}

/* A word that every frame's name has, as in flat_fish_001.tif, tells nothing about any of them. */
static void find_references(struct sorting *s) {
    unsigned flat = ~0U;
    unsigned dark = ~0U;
    for (size_t first = 0, end = 0; first < s->count; first = end) {
        end = pattern_end(s, first);
        for (struct file *f = s->files + first; f < s->files + end; f++) {
            if (f->role == ANGLES && end - first > 2) /* tilt_001.npy and so on are frames */
                f->role = DATA;
            if (f->role == DATA && f->content != UNKNOWN &&
                (f->content == IMAGE || !f->listed->found))
                flat &= f->words.flat, dark &= f->words.dark;
        }
    }
    if (flat == ~0U)
        flat = dark = 0;
    size_t counts[DARK + 1] = {0};
    for (struct file *f = s->files; f < s->files + s->count; f++)
        if (f->role == DATA && f->content != UNKNOWN) {
            f->role = f->words.dark & ~dark ? DARK : f->words.flat & ~flat ? FLAT : DATA;
            counts[f->role]++;
        }
    const bool one_kind = counts[DATA] == 0 && (counts[FLAT] == 0 || counts[DARK] == 0);
    for (struct file *f = s->files; f < s->files + s->count && one_kind; f++)
        f->role = f->role <= DARK ? DATA : f->role;
    s->references_only = one_kind || ((flat || dark) && counts[FLAT] + counts[DARK] == 0);
}

static rd_status read_side_files(struct sorting *s, cJSON *metadata, rd_label *prefix,
                                 rd_error *err) {
    for (enum role role = SETTINGS; role < STRAY; role++) {
        bool have_one = false;
        for (struct file *f = s->files; f < s->files + s->count; f++) {
            if (f->role == role && have_one)
                f->role = STRAY;
            if (f->role != role)
                continue;
            RD_CHECK(rd_side_file_read(&f->listed->source, s->reading->options, s->reading->report,
                                       metadata, prefix, err));
            have_one = true;
        }
    }
    return RD_OK;
}

static void keep_prefixed(struct sorting *s, const char *prefix) {
    bool any = false;
    for (struct file *f = s->files; f < s->files + s->count; f++)
        any |= f->role == DATA && rd_name_has_prefix(f->name, prefix);
    for (struct file *f = s->files; f < s->files + s->count && any; f++)
        if (f->role == DATA && !rd_name_has_prefix(f->name, prefix))
            f->role = STRAY;
}

struct candidate {
    size_t first, end, size;
    enum content content;
};

static bool is_better(const struct candidate *a, const struct candidate *b) {
    return a->content != b->content ? a->content > b->content : a->size > b->size;
}

static void find_candidates(const struct sorting *s, struct candidate *best,
                            struct candidate *rival) {
    for (struct candidate c = {0}; c.end < s->count;) {
        c = (struct candidate){c.end, pattern_end(s, c.end), 0, UNKNOWN};
        for (const struct file *f = s->files + c.first; f < s->files + c.end; f++)
            if (f->role == DATA)
                c.size++, c.content = RD_MAX(c.content, f->content);
        if (is_better(&c, best))
            *rival = *best, *best = c;
        else if (is_better(&c, rival))
            *rival = c;
    }
}

/* Leaves the role DATA to the largest series; sets *numbered if its names gave the order. */
static rd_status choose_series(struct sorting *s, bool *numbered, rd_error *err) {
    struct candidate best = {0};
    struct candidate rival = {0};
    find_candidates(s, &best, &rival);
    const bool contested = rival.content == best.content && 2 * rival.size > best.size;
    const bool take_all = best.size == 1 || (s->references_only && contested);
    if (best.content == UNKNOWN)
        return rd_fail(err, s->count ? RD_EFORMAT : RD_EINVALID, NULL,
                       "no projections in a format that radond reads are among the %zu files",
                       s->count);
    if (contested && !take_all)
        return rd_fail(err, RD_EINVALID, NULL,
                       "there are two series, %zu files like %s and %zu like %s; give only one",
                       best.size, s->files[best.first].name, rival.size,
                       s->files[rival.first].name);
    for (size_t i = 0; i < s->count; i++) {
        struct file *f = &s->files[i];
        const bool member = !take_all           ? i >= best.first && i < best.end
                            : !f->listed->found ? true
                                                : f->content == best.content &&
                                                      f->depth == s->files[best.first].depth;
        f->role = f->role == DATA && !member ? STRAY : f->role;
    }
    *numbered = !take_all;
    return RD_OK;
}

static void warn_of_strays(const struct sorting *s) {
    rd_text names = {0};
    size_t count = 0;
    for (const struct file *f = s->files; f < s->files + s->count; f++)
        if (f->role == STRAY && ++count <= STRAYS_SHOWN)
            rd_text_printf(&names, "%s%s", count > 1 ? ", " : "", f->name);
    if (count > STRAYS_SHOWN)
        rd_text_printf(&names, " and %zu more", count - STRAYS_SHOWN);
    if (count > 0)
        rd_report_warn(s->reading->report, "left out, as no part of the series: %s",
                       rd_text_string(&names));
    rd_text_free(&names);
}

static int by_position(const void *a, const void *b) {
    return *(const rd_source *const *)a < *(const rd_source *const *)b ? -1 : 1;
}

static rd_status order_data(const struct sorting *s, rd_file_group *data, bool numbered,
                            rd_error *err) {
    const char **names = NULL;
    if (!numbered && !s->files[0].listed->found)
        qsort(data->sources, data->count, sizeof(void *), by_position);
    else if (!numbered && data->count > 1 && !s->references_only)
        rd_report_warn(
            s->reading->report,
            "the files are not one numbered series, and were taken in the order of their "
            "names, from %s to %s",
            data->sources[0]->name, data->sources[data->count - 1]->name);
    if (!numbered)
        return RD_OK;
    RD_CHECK(RD_ALLOC(names, data->count, err));
    for (size_t i = 0; i < data->count; i++)
        names[i] = data->sources[i]->name;
    rd_names_check_numbers(names, data->count, s->reading->report);
    free(names);
    return RD_OK;
}

/* A flat is from after the scan if its name says so, or it continues the projections' numbers. */
static size_t gather_flats(const struct sorting *s, rd_roles *roles) {
    const double first = rd_name_last_number(roles->data.sources[0]->name);
    const double last = rd_name_last_number(roles->data.sources[roles->data.count - 1]->name);
    bool shares_numbers = last > first;
    size_t before = 0;
    for (const struct file *f = s->files; f < s->files + s->count; f++) {
        const double number = rd_name_last_number(f->name);
        shares_numbers &= f->role != FLAT || number < first || number > last;
    }
    for (int after = 0; after < 2; after++) {
        before = roles->flats.count;
        for (const struct file *f = s->files; f < s->files + s->count; f++)
            if (f->role == FLAT &&
                after ==
                    (f->words.after || (shares_numbers && rd_name_last_number(f->name) > last)))
                roles->flats.sources[roles->flats.count++] = &f->listed->source;
    }
    return before < roles->flats.count ? before : 0;
}

static void gather(const struct sorting *s, enum role role, rd_file_group *group) {
    for (const struct file *f = s->files; f < s->files + s->count; f++)
        if (f->role == role)
            group->sources[group->count++] = &f->listed->source;
}

static rd_status make_group(rd_file_group *group, size_t most, rd_error *err) {
    group->sources = calloc(most + 1, sizeof(void *));
    return group->sources ? RD_OK : rd_fail_memory(err);
}

rd_status rd_roles_assign(const rd_listing *listing, const rd_reading *reading, rd_roles *roles,
                          cJSON *metadata, rd_error *err) {
    rd_status st = RD_OK;
    struct sorting s = {.count = listing->count, .reading = reading};
    rd_label prefix = {""};
    bool numbered = false;
    RD_TRY(RD_ALLOC(s.files, s.count, err));
    RD_TRY(make_group(&roles->data, s.count, err));
    RD_TRY(make_group(&roles->flats, s.count, err));
    RD_TRY(make_group(&roles->darks, s.count, err));
    for (size_t i = 0; i < s.count; i++)
        RD_TRY(look_at(&s.files[i], &listing->files[i], err));
    qsort(s.files, s.count, sizeof *s.files, by_pattern);
    find_references(&s);
    RD_TRY(read_side_files(&s, metadata, &prefix, err));
    keep_prefixed(&s, prefix.text);
    RD_TRY(choose_series(&s, &numbered, err));
    warn_of_strays(&s);
    gather(&s, DATA, &roles->data);
    gather(&s, DARK, &roles->darks);
    RD_TRY(order_data(&s, &roles->data, numbered, err));
    roles->flats_before = gather_flats(&s, roles);
done:
    free(s.files);
    return st;
}

void rd_roles_free(rd_roles *roles) {
    free(roles->data.sources);
    free(roles->flats.sources);
    free(roles->darks.sources);
    *roles = (rd_roles){0};
}
