#include "operators/io/input/roles.h"

#include "operators/io/formats/angle_file.h"
#include "operators/io/formats/raw.h"
#include "operators/io/input/names.h"
#include "operators/text/json.h"

#include <string.h>

enum { STRAYS_SHOWN = 8 };
/* Side files are read in this order, and the later ones win. */
enum role { DATA, FLAT, DARK, SETTINGS, GEOMETRY, ANGLES, STRAY, PASSED_OVER };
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

static rd_status look_at(struct file *file, const rd_listed *listed, const rd_read_options *options,
                         rd_error *err) {
    rd_bytes bytes = {0};
    const rd_format *format = NULL;
    const char *name = listed->source.name;
    /* The folders in a given path are no part of the scan. */
    *file = (struct file){
        listed, name,    rd_name_read_words(listed->found ? name : rd_base_name(name)),
        DATA,   UNKNOWN, 0};
    for (const char *c = name; *c && listed->found; c++)
        file->depth += *c == '/';
    if (rd_bytes_open(&listed->source, &bytes, err) ||
        rd_format_detect_for(options, &bytes, &format, err)) {
        rd_bytes_close(&bytes);
        return rd_error_within(err, "%s", name);
    }
    const bool text = format == &rd_format_csv || format == &rd_format_json;
    file->content =
        text ? TEXT
        : format && format != &rd_format_zip &&
                (format != &rd_format_raw || rd_raw_frames_in(&options->raw, bytes.size))
            ? IMAGE
            : UNKNOWN;
    if (file->content != IMAGE && rd_scanner_detect(&listed->source))
        file->role = SETTINGS;
    else if (format == &rd_format_container && listed->found && !rd_scanner_by_file_name(name))
        file->role = PASSED_OVER;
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

static bool is_frame(const struct file *f) {
    return f->role == DATA && (f->content == IMAGE || (f->content == TEXT && !f->listed->found));
}

static bool is_own_image(const struct sorting *s, const struct file *f) {
    rd_reading reading = {&f->listed->source,
                          .options =
                              &(rd_read_options){.scratch_dir = s->reading->options->scratch_dir,
                                                 .max_bytes = SIZE_MAX,
                                                 .max_memory = s->reading->options->max_memory},
                          .in_series = true, .shape_only = true};
    rd_dataset dataset = {0};
    rd_error told_later;
    const bool own = rd_reading_open(&reading, &dataset, &told_later) == RD_OK &&
                     strcmp(rd_json_text(dataset.metadata, "content"), "image") == 0;
    rd_dataset_clear(&dataset);
    return own;
}

/* Results that were saved into a scan's folder are no part of it. */
static void pass_over_results(struct sorting *s) {
    bool has_others = false;
    for (size_t first = 0, end = 0; first < s->count; first = end) {
        end = pattern_end(s, first);
        const struct file *f = s->files + first;
        const bool own =
            is_frame(f) && f->listed->found && end - first < s->count && is_own_image(s, f);
        has_others |= is_frame(f) && !own;
        for (size_t i = first; i < end; i++)
            if (own || (s->files[i].role == ANGLES &&
                        end - first > 2)) /* tilt_001.npy and so on are frames */
                s->files[i].role = own ? STRAY : DATA;
    }
    for (struct file *f = s->files; f < s->files + s->count; f++)
        if (f->role == STRAY)
            f->role = has_others ? PASSED_OVER : DATA;
}

/* The first of the series of frames that has at least twice the files of any other, or NULL. */
static const struct file *dominant_series(const struct sorting *s) {
    const struct file *best = NULL;
    size_t most = 0, second = 0;
    for (size_t first = 0, end = 0; first < s->count; first = end) {
        end = pattern_end(s, first);
        const size_t size = is_frame(s->files + first) ? end - first : 0;
        second = RD_MAX(second, RD_MIN(size, most));
        best = size > most ? s->files + first : best;
        most = RD_MAX(most, size);
    }
    return most >= 2 * second ? best : NULL;
}

/* When all frames are named as fields, as white_chalk_001.tif is, the dominant series is the
 * sample, and what other names share with its own tells nothing. */
static void discount_sample_name(struct sorting *s) {
    for (const struct file *f = s->files; f < s->files + s->count; f++)
        if (is_frame(f) && !f->words.flat && !f->words.dark)
            return;
    const struct file *sample = dominant_series(s);
    const char *base = sample ? rd_base_name(sample->name) : NULL;
    for (struct file *f = s->files; sample && f < s->files + s->count; f++) {
        const size_t folder = (size_t)(base - sample->name),
                     stem = folder + strcspn(base, "0123456789.");
        const size_t shared = strncmp(f->name, sample->name, stem) == 0     ? stem
                              : strncmp(f->name, sample->name, folder) == 0 ? folder
                                                                            : 0;
        f->words = rd_name_read_words(f->name + shared);
    }
}

static void find_references(struct sorting *s) {
    const bool are_fields = s->reading->options->are_fields;
    size_t counts[DARK + 1] = {0};
    if (!are_fields)
        discount_sample_name(s);
    for (struct file *f = s->files; f < s->files + s->count; f++)
        if (f->role == DATA && f->content != UNKNOWN) {
            f->role = are_fields && !f->listed->found ? DATA
                      : f->words.dark                 ? DARK
                      : f->words.flat                 ? FLAT
                                                      : DATA;
            counts[f->role] += f->role != DATA || is_frame(f);
        }
    const bool one_kind = counts[DATA] == 0 && (counts[FLAT] == 0 || counts[DARK] == 0);
    for (struct file *f = s->files; f < s->files + s->count && one_kind; f++)
        f->role = f->role <= DARK ? DATA : f->role;
    s->references_only = (one_kind && counts[FLAT] + counts[DARK] > 0) ||
                         (are_fields && counts[FLAT] + counts[DARK] == 0);
}

static rd_status read_side_files(struct sorting *s, cJSON *metadata, rd_error *err) {
    for (enum role role = GEOMETRY; role <= ANGLES; role++) {
        bool have_one = false;
        for (struct file *f = s->files; f < s->files + s->count; f++) {
            if (f->role == role && have_one)
                f->role = STRAY;
            if (f->role != role)
                continue;
            RD_CHECK(rd_angle_file_read(&f->listed->source, s->reading->options, metadata, err));
            have_one = true;
        }
    }
    return RD_OK;
}

/* All else in a scanner's folder is its own: previews, shading images that it has applied, slices.
 */
static void sort_as_scanner(struct sorting *s, const rd_scanner_folder *scan) {
    const rd_scanner *scanner = scan->scanner;
    const bool is_raw = scanner->flats || scan->acquisition.needs_flats;
    for (struct file *f = s->files; f < s->files + s->count; f++) {
        const bool beside = rd_scanner_folder_holds(scan, f->name);
        if (rd_patterns_match(scanner->side_files, f->name))
            f->role = PASSED_OVER;
        if (!scan->frames || f->role > DARK || f->role == PASSED_OVER)
            continue;
        if (beside && rd_acquisition_has_frame(&scan->acquisition, rd_base_name(f->name)))
            f->role = f->content == IMAGE ? DATA : STRAY;
        else if (beside && (rd_patterns_match(scanner->flats, f->name) ||
                            rd_patterns_match(scanner->darks, f->name)))
            f->role = rd_patterns_match(scanner->flats, f->name) ? FLAT : DARK;
        else if (f->role == DATA || !is_raw || f->content != IMAGE)
            f->role = PASSED_OVER;
    }
}

static rd_status follow_scanner(struct sorting *s, const rd_listing *listing, const char *named,
                                rd_scanner_folder *scan, rd_error *err) {
    for (const struct file *f = s->files; f < s->files + s->count; f++)
        if (f->role == SETTINGS && (!named || strcmp(f->name, named) == 0))
            RD_CHECK(rd_scanner_folder_consider(listing, &f->listed->source, s->reading->options,
                                                scan, err));
    if (scan->scanner)
        sort_as_scanner(s, scan);
    return rd_scanner_folder_report(listing, s->reading, scan, err);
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
    const bool take_all =
        best.size == 1 || (s->references_only && (contested || s->reading->options->are_fields));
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

static void order_data(const struct sorting *s, rd_file_group *data, bool numbered) {
    if (!numbered && !s->files[0].listed->found)
        qsort(data->sources, data->count, sizeof(void *), by_position);
    else if (!numbered && data->count > 1 && !s->references_only)
        rd_report_warn(
            s->reading->report,
            "the files are not one numbered series, and were taken in the order of their "
            "names, from %s to %s",
            data->sources[0]->name, data->sources[data->count - 1]->name);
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

rd_status rd_roles_assign(const rd_listing *listing, const rd_reading *reading,
                          const char *settings, rd_roles *roles, cJSON *metadata, rd_error *err) {
    rd_status st = RD_OK;
    struct sorting s = {.count = listing->count, .reading = reading};
    RD_TRY(RD_ALLOC(s.files, s.count, err));
    RD_TRY(make_group(&roles->data, s.count, err));
    RD_TRY(make_group(&roles->flats, s.count, err));
    RD_TRY(make_group(&roles->darks, s.count, err));
    for (size_t i = 0; i < s.count; i++)
        RD_TRY(look_at(&s.files[i], &listing->files[i], reading->options, err));
    qsort(s.files, s.count, sizeof *s.files, by_pattern);
    pass_over_results(&s);
    find_references(&s);
    RD_TRY(follow_scanner(&s, listing, settings, &roles->scan, err));
    RD_TRY(read_side_files(&s, metadata, err));
    RD_TRY(choose_series(&s, &roles->is_numbered, err));
    warn_of_strays(&s);
    gather(&s, DATA, &roles->data);
    gather(&s, DARK, &roles->darks);
    order_data(&s, &roles->data, roles->is_numbered);
    roles->flats_before = gather_flats(&s, roles);
done:
    free(s.files);
    return st;
}

void rd_roles_free(rd_roles *roles) {
    rd_acquisition_free(&roles->scan.acquisition);
    free(roles->data.sources);
    free(roles->flats.sources);
    free(roles->darks.sources);
    *roles = (rd_roles){0};
}
