/* What holds for every format of the registry. */
#include "tests/support/fixtures.h"
#include "tests/unit/formats/files.h"

#include <math.h>
#include <sys/resource.h>

/* Folders are tested with the programs that read them, in tests/api. */
static const rd_format_info *single_file_format(size_t index) {
    const rd_format_info *format = NULL;
    for (size_t i = 0;
         (format = rd_output_format(i)) && (rd_output_format_is_folder(format) || index-- > 0);)
        i++;
    return format;
}

static bool holds(const rd_format_info *format, rd_space space) {
    return rd_output_check(&space, &(rd_write_options){.format = format}, ERR) == RD_OK;
}

static rd_space stack_or_image(const rd_format_info *format, rd_space stack) {
    return holds(format, stack) ? stack : (rd_space){stack.dtype, 2, {stack.dim[1], stack.dim[2]}};
}

static double *random_values(const rd_space *space, double low, double high) {
    double *values = test_alloc(rd_space_count(space), sizeof *values);
    for (size_t i = 0; i < rd_space_count(space); i++) {
        const double value = test_uniform(low, high);
        values[i] = space->dtype == RD_FLOAT64   ? value
                    : space->dtype == RD_FLOAT32 ? (float)value
                                                 : floor(value);
    }
    return values;
}

static double largest_difference(const double *a, const double *b, size_t count) {
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fabs(a[i] - b[i]) <= largest ? largest : fabs(a[i] - b[i]);
    return largest;
}

static rd_box random_box(const rd_space *space) {
    rd_box box = rd_box_whole(space);
    for (int i = 0; i < 3; i++) {
        box.first[i] = test_between(0, box.count[i] - 1);
        box.count[i] = test_between(1, box.count[i] - box.first[i]);
    }
    return box;
}

static bool blocks_agree(rd_frames *frames) {
    const size_t size = rd_dtype_size(frames->space.dtype);
    const rd_box whole = rd_box_whole(&frames->space);
    char *all = test_alloc(rd_box_count(&whole), size);
    bool same = true;
    OK(frames->read(frames, &whole, all, ERR));
    for (int i = 0; i < 6; i++) {
        const rd_box box = random_box(&frames->space);
        char *read = test_alloc(rd_box_count(&box), size);
        char *cut = test_alloc(rd_box_count(&box), size);
        OK(frames->read(frames, &box, read, ERR));
        rd_box_copy(cut, &box, all, &whole, size);
        same &= memcmp(read, cut, rd_box_count(&box) * size) == 0;
    }
    return same;
}

TEST(format_laws, every_type_reads_back) {
    const char *folder = test_folder();
    const rd_format_info *format = NULL;
    for (size_t f = 0; (format = single_file_format(f)); f++)
        for (rd_dtype dtype = 0; dtype < RD_DTYPE_COUNT; dtype++) {
            if (dtype == RD_FLOAT16)
                continue;
            const rd_space space =
                stack_or_image(format, rd_space3(dtype, test_between(2, 5), test_between(2, 9),
                                                 test_between(2, 40)));
            const double *values =
                random_values(&space, rd_dtype_kind(dtype) == 'u' ? 0 : -100, 120);
            const rd_write_options options = {.path = dtype % 2 ? io_path(folder, "%zu", f) : NULL,
                                              .fortran_order = dtype % 3 == 0};
            cJSON *metadata = io_json("{}");
            const rd_dataset *read =
                io_open(io_write(format->name, space, values, options, metadata), NULL);
            const bool narrowed = !strcmp(format->name, "mrc") || !strcmp(format->name, "csv");
            const double tolerance = rd_json_get(metadata, "window") ? 220.0 / 65535
                                     : narrowed                      ? 1e-5
                                                                     : 0;
            EXPECT(strcmp(read->format, format->name) == 0);
            REQUIRE(read->data->space.rank == space.rank);
            REQUIRE(memcmp(read->data->space.dim, space.dim, space.rank * sizeof(size_t)) == 0);
            EXPECT_THAT(largest_difference(io_samples(read->data), values,
                                           rd_space_count(&space)) <= tolerance,
                        "%s as %s", rd_dtype_name(dtype), format->name);
            EXPECT_THAT(blocks_agree(read->data), "%s as %s", rd_dtype_name(dtype), format->name);
        }
}

TEST(format_laws, metadata_and_windows_read_back) {
    const rd_format_info *format = NULL;
    double angles[500];
    for (size_t i = 0; i < RD_COUNT(angles); i++)
        angles[i] = test_uniform(0, 180);
    for (size_t f = 0; (format = single_file_format(f)); f++)
        for (int bits = 8; bits <= 16; bits += 8) {
            const rd_space space = stack_or_image(format, rd_space3(RD_FLOAT32, 3, 8, 11));
            double *values = random_values(&space, -0.5, 2);
            cJSON *metadata = io_json("{\"geometry\":{\"center\":0.30000000000000004},"
                                      "\"info\":{\"note\":\"a\\n\\\"b\\\"=\\u00e9\"}}");
            cJSON *geometry = rd_json_get(metadata, "geometry");
            cJSON_AddItemToObject(geometry, "angles",
                                  cJSON_CreateDoubleArray(angles, RD_COUNT(angles)));
            const rd_write_options options = {.bits = bits, .window = {bits == 8 ? 0 : NAN, NAN}};
            const rd_dataset *read =
                io_open(io_write(format->name, space, values, options, metadata), NULL);
            for (size_t i = 0; i < rd_space_count(&space) && bits == 8; i++)
                values[i] = fmax(values[i], 0);
            EXPECT_THAT(
                largest_difference(io_samples(read->data), values, rd_space_count(&space)) <=
                    0.51 * 2.5 / ((1 << bits) - 1),
                "%d bits as %s", bits, format->name);
            EXPECT(cJSON_GetArraySize(rd_json_get(rd_json_get(metadata, "info"), "window")) == 2);
            if (strcmp(format->name, "csv") == 0)
                continue;
            const cJSON *back = rd_json_get(read->metadata, "geometry");
            EXPECT(io_geometry_number(back, "center", 0) == 0.30000000000000004);
            EXPECT(io_geometry_number(back, "angles", 499) == angles[499]);
            EXPECT(cJSON_Compare(rd_json_get(read->metadata, "info"), rd_json_get(metadata, "info"),
                                 true));
        }
}

TEST(format_laws, blocks_in_any_order_give_the_same_bytes) {
    const rd_format_info *format = NULL;
    for (size_t f = 0; (format = single_file_format(f)); f++) {
        const rd_space space = stack_or_image(format, rd_space3(RD_FLOAT32, 4, 9, 13));
        const double *values = random_values(&space, -1, 1);
        const rd_source whole = io_write(format->name, space, values, (rd_write_options){0}, NULL);
        rd_frames *frames =
            io_open(io_write("npy", space, values, (rd_write_options){0}, NULL), NULL)->data;
        rd_text memory = {0};
        rd_output *output = NULL;
        OK(rd_output_open(&space, &(rd_write_options){.format = format, .memory = &memory}, &output,
                          ERR));
        for (size_t slab = 3; slab-- > 0;) {
            rd_box box = rd_box_whole(&space);
            rd_array *block = NULL;
            box.first[1] = 3 * slab;
            box.count[1] = 3;
            OK(rd_frames_load(frames, &box, test_queue(), "block", &block, ERR));
            OK(output->put(output, &box, test_keep_array(block), ERR));
        }
        OK(output->commit(output, NULL, ERR));
        output->close(output);
        EXPECT_THAT(memory.size == whole.size && !memcmp(memory.data, whole.bytes, whole.size),
                    "%s", format->name);
        rd_text_free(&memory);
    }
}

TEST(format_laws, a_file_cut_short_is_refused) {
    const rd_format_info *format = NULL;
    for (size_t f = 0; (format = single_file_format(f)); f++) {
        if (strcmp(format->name, "csv") == 0)
            continue; /* its first lines are a table too */
        const rd_space space = stack_or_image(format, rd_space3(RD_FLOAT32, 3, 30, 31));
        rd_source file =
            io_write(format->name, space, random_values(&space, 0, 1), (rd_write_options){0}, NULL);
        const size_t size = file.size;
        for (size_t part = 0; part < 20; part++) {
            file.size = size * part / 20;
            const rd_status st = io_try(file, &io_limits);
            EXPECT_THAT(st == RD_ESYNTAX || st == RD_EFORMAT, "%s at %zu of %zu bytes: status %d",
                        format->name, file.size, size, st);
        }
    }
}

TEST(format_laws, limits_name_their_flag) {
    const rd_format_info *format = NULL;
    for (size_t f = 0; (format = single_file_format(f)); f++) {
        const rd_space space = {RD_FLOAT32, 2, {40, 40}};
        const rd_source file =
            io_write(format->name, space, random_values(&space, 0, 1), (rd_write_options){0}, NULL);
        EXPECT_FAILS(io_try(file, &(rd_read_options){.max_bytes = 1000}), RD_ETOOBIG,
                     "--max-array-size");
    }
}

static rd_status write_noise(const rd_format_info *format, const char *path, bool commit) {
    const rd_space space = {RD_FLOAT32, 2, {200, 200}};
    const rd_box whole = rd_box_whole(&space);
    float *samples = test_alloc(rd_space_count(&space), sizeof *samples);
    for (size_t i = 0; i < rd_space_count(&space); i++)
        samples[i] = (float)test_uniform(0, 1);
    rd_output *output = NULL;
    RD_CHECK(
        rd_output_open(&space, &(rd_write_options){.format = format, .path = path}, &output, ERR));
    rd_status st = rd_output_put_host(output, &whole, samples, ERR);
    if (st == RD_OK && commit)
        st = output->commit(output, NULL, ERR);
    output->close(output);
    return st;
}

TEST(format_laws, a_failed_or_abandoned_output_leaves_nothing) {
    const char *folder = test_folder();
    const rd_format_info *format = NULL;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    for (size_t f = 0; (format = single_file_format(f)); f++) {
        const char *path = io_path(folder, "result");
        OK(write_noise(format, path, false));
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){50000, usual.rlim_max});
        const rd_status st = write_noise(format, path, true);
        setrlimit(RLIMIT_FSIZE, &usual);
        EXPECT_FAILS(st, RD_ENOSPACE, "size limit");
        EXPECT_FAILS(write_noise(format, io_path(folder, "missing/result"), true), RD_ENOTFOUND,
                     "result");
        EXPECT(!strstr(ERR->detail, folder));
        EXPECT_THAT(io_count_entries(folder) == 0, "%s", format->name);
    }
    OK(write_noise(rd_output_format_find("tiff"), io_path(folder, "series/"), false));
    EXPECT(io_count_entries(folder) == 0);
}
