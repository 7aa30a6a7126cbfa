#include "operators/base/file.h"
#include "operators/custom/kernel_dir.h"
#include "tests/support/fixtures.h"

#include <stdio.h>
#include <string.h>

/* Each voxel goes whole to the detector sample nearest to where it lands. */
static const char nearest[] =
    "#include \"kernels/include/custom.h\"\n"
    "#include \"parts/gain.h\"\n"
    "static long landing(rd_scan s, global const rd_view *views, long v, long z, long y, long x) "
    "{\n"
    "    const real4 p = (real4)(x, y, z, 1);\n"
    "    const real w = dot(views[v].to_w, p);\n"
    "    const long bin = round(dot(views[v].to_bin, p) / w);\n"
    "    const long row = s.planar ? z : round(dot(views[v].to_row, p) / w);\n"
    "    if (bin < 0 || bin >= s.bins || row < 0 || row >= s.rows) return -1;\n"
    "    return rd_projection_at(s, v, row, bin);\n"
    "}\n"
    "#define ARGS global const real *in, global real *out, global const rd_view *views, rd_scan s\n"
    "kernel void nearest_forward(ARGS) {\n"
    "    const long v = get_global_id(2);\n"
    "    const long at = rd_projection_at(s, v, get_global_id(1), get_global_id(0));\n"
    "    for (long z = 0; z < s.depth; z++)\n"
    "        for (long y = 0; y < s.height; y++)\n"
    "            for (long x = 0; x < s.width; x++)\n"
    "                if (landing(s, views, v, z, y, x) == at)\n"
    "                    out[at] += GAIN * in[rd_volume_at(s, z, y, x)];\n"
    "}\n"
    "kernel void nearest_adjoint(ARGS) {\n"
    "    const long x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);\n"
    "    for (long v = 0; v < s.views; v++) {\n"
    "        const long at = landing(s, views, v, z, y, x);\n"
    "        if (at >= 0) out[rd_volume_at(s, z, y, x)] += GAIN * in[at];\n"
    "    }\n"
    "}\n";

static void put(const char *folder, const char *name, const char *text) {
    char path[4096];
    snprintf(path, sizeof path, "%s/parts", folder);
    OK(rd_folder_make(path, ERR));
    snprintf(path, sizeof path, "%s/%s", folder, name);
    OK(rd_file_write(path, text, strlen(text), false, ERR));
}

static const char *kernel_folder(void) {
    const char *folder = test_folder();
    put(folder, "nearest.cl", nearest);
    put(folder, "parts/gain.h", "#define GAIN (FACTOR * s.pixel_size)\n");
    put(folder, "nearest.json", "{\"sources\": [\"nearest.cl\"], \"values\": {\"FACTOR\": 2}}");
    put(folder, "turned.json",
        "{\"sources\": [\"nearest.cl\"], \"values\": {\"FACTOR\": 2}, \"base_name\": \"nearest\","
        " \"volume_order\": \"F\", \"projection_order\": \"F\"}");
    return folder;
}

static const rd_geometry *cone(void) {
    return test_geometry(
        "type=cone angles=5 angle_start=7 bins=14 rows=9 size=3,4,6 pixel_size=0.5 "
        "source_origin=20 source_detector=31");
}

static rd_status create(const char *folder, const char *name, rd_dtype dtype, rd_op **op) {
    rd_model *model = NULL;
    RD_CHECK(rd_kernel_dir_load(folder, name, &model, ERR));
    const rd_status st = model->create(model, test_queue(), cone(), dtype, op, ERR);
    rd_kernel_dir_unload(model);
    if (st == RD_OK)
        test_keep_op(*op);
    return st;
}

static double sum_of(const rd_array *array) {
    const double *values = test_values(array);
    double sum = 0;
    for (size_t i = 0; i < rd_space_count(&array->space); i++)
        sum += values[i];
    return sum;
}

TEST(kernel_dir, a_specification_is_a_matched_operator_in_either_order) {
    const char *folder = kernel_folder();
    rd_op *plain = NULL;
    rd_op *turned = NULL;
    rd_op *part = NULL;
    OK(create(folder, "nearest", RD_FLOAT64, &plain));
    OK(create(folder, "turned", RD_FLOAT64, &turned));
    EXPECT(test_adjoint_mismatch(plain) < 1e-12 && test_adjoint_mismatch(turned) < 1e-12);
    const rd_array *volume = test_random_array(plain->domain);
    const rd_array *projections = test_apply(plain, RD_FORWARD, volume);
    const double *expected = test_values(projections);
    EXPECT_NEAR(sum_of(projections), 5 * sum_of(volume), 1e-12);
    EXPECT(test_relative_error(test_values(test_apply(turned, RD_FORWARD, volume)), expected,
                               rd_space_count(&plain->range)) < 1e-14);
    const size_t view_size = (size_t)9 * 14;
    OK(turned->vtable->subset(turned, 1, 3, &part, ERR));
    const double *views = test_values(test_apply(test_keep_op(part), RD_FORWARD, volume));
    EXPECT(test_relative_error(views + view_size, expected + 4 * view_size, view_size) < 1e-14);
}

TEST(kernel_dir, an_edit_takes_effect_at_once) {
    const char *folder = kernel_folder();
    rd_op *op = NULL;
    OK(create(folder, "nearest", RD_FLOAT32, &op));
    const rd_array *volume = test_random_array(op->domain);
    put(folder, "parts/gain.h", "\n#define GAIN 1\nfault\n");
    EXPECT_FAILS(create(folder, "nearest", RD_FLOAT32, &op), RD_EINVALID, "parts/gain.h:3:");
    put(folder, "parts/gain.h", "#define GAIN 3\n");
    OK(create(folder, "nearest", RD_FLOAT32, &op));
    EXPECT_NEAR(sum_of(test_apply(op, RD_FORWARD, volume)), 15 * sum_of(volume), 1e-3);
}

TEST(kernel_dir, names_what_is_wrong_with_a_specification) {
    static const char *const faults[][2] = {
        {"{\"source\": []}", "did you mean 'sources'"},
        {"{\"sources\": \"nearest.cl\"}", "list of file names"},
        {"{\"sources\": [\"lost.cl\"]}", "lost.cl"},
        {"{\"sources\": [\"nearest.cl\"], \"volume_order\": \"f\"}", "\"C\" or \"F\""},
        {"{\"sources\": [\"nearest.cl\"], \"constants\": {\"w\": [\"1\"]}}", "list of numbers"},
        {"{\"sources\": [\"nearest.cl\"], \"planar_only\": true}", "one slice"},
        {"{\"sources\": [\"nearest.cl\"], \"values\": {\"FACTOR\": 2}}", "broken_forward"},
        {"{\"version\": 2}", "version 1"},
        {"[", "broken.json"}};
    const char *folder = kernel_folder();
    rd_op *op = NULL;
    EXPECT_FAILS(create(folder, "../nearest", RD_FLOAT32, &op), RD_EINVALID,
                 "pixel, nearest, turned");
    for (size_t i = 0; i < RD_COUNT(faults); i++) {
        put(folder, "broken.json", faults[i][0]);
        EXPECT_FAILS(create(folder, "broken", RD_FLOAT32, &op), RD_EINVALID, faults[i][1]);
    }
}
