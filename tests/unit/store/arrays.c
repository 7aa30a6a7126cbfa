#include "server/store/arrays.h"
#include "operators/runtime/transfers.h"
#include "tests/support/fixtures.h"

#include <string.h>

typedef struct {
    rd_directory *directory;
    rd_store *store;
} site;

static const rd_space volume = {RD_FLOAT32, 3, {5, 4, 3}};
enum { SAMPLES = 60, BYTES = 4 * SAMPLES, NEVER = 1000 };

static void close_site(void *context) {
    site *s = context;
    rd_store_close(s->store);
    rd_directory_close(s->directory);
    *s = (site){0};
}

static site *open_site(const char *folder, size_t quota, rd_store_options options) {
    test_runtime(); /* first, so that it outlives the store */
    site *s = test_defer(test_alloc(1, sizeof *s), close_site);
    OK(rd_directory_open(folder, quota, &s->directory, ERR));
    OK(rd_store_open(s->directory, &options, &s->store, ERR));
    return s;
}

/* Stores first, first + 1, ... in slabs of `frames`, the last slab first. */
static rd_status store_ramp(site *s, const char *name, double first, size_t frames) {
    double values[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        values[i] = first + (double)i;
    rd_output *output = NULL;
    RD_CHECK(rd_store_array_output(s->store, name, &volume, &output, ERR));
    for (size_t end = 5, count = 0; end > 0; end -= count) {
        count = RD_MIN(frames, end);
        const rd_box box = {{end - count, 0, 0}, {count, 4, 3}};
        OK(output->put(output, &box,
                       test_array(rd_space3(RD_FLOAT32, count, 4, 3), values + 12 * (end - count)),
                       ERR));
    }
    const rd_status st = output->commit(output, NULL, ERR);
    output->close(output);
    return st;
}

static void expect_ramp_in(rd_dataset *dataset, double first) {
    const rd_box boxes[] = {{{0, 0, 0}, {5, 4, 3}}, {{3, 1, 0}, {1, 2, 3}}, {{1, 1, 2}, {3, 2, 1}}};
    for (const rd_box *box = boxes; box < boxes + RD_COUNT(boxes); box++) {
        float read[SAMPLES];
        OK(dataset->data->read(dataset->data, box, read, ERR));
        for (size_t i = 0; i < box->count[0] * box->count[1] * box->count[2]; i++) {
            const size_t frame = box->first[0] + i / box->count[2] / box->count[1];
            const size_t row = box->first[1] + i / box->count[2] % box->count[1];
            const size_t place = 12 * frame + 3 * row + box->first[2] + i % box->count[2];
            EXPECT_NEAR(read[i], first + (double)place, 0);
        }
    }
    rd_dataset_close(dataset);
}

static rd_dataset *open_array(site *s, const char *name) {
    rd_dataset *dataset = NULL;
    OK(rd_store_open_array(s->store, name, &dataset, ERR));
    return dataset;
}

static bool is_at(site *s, const char *name, const char *location) {
    cJSON *description = NULL;
    OK(rd_store_describe(s->store, name, &description, ERR));
    const bool same = strcmp(rd_record_text(description, "location"), location) == 0;
    cJSON_Delete(description);
    return same;
}

TEST(store, slabs_join_on_the_device_or_on_disk) {
    site *roomy = open_site(test_folder(), 0, (rd_store_options){0});
    site *tight = open_site(test_folder(), 0, (rd_store_options){.max_resident = BYTES - 1});
    for (size_t frames = 2; frames <= 5; frames += 3) {
        OK(store_ramp(roomy, "a", 7, frames));
        OK(store_ramp(tight, "a", 7, frames));
        EXPECT(is_at(roomy, "a", "device") && is_at(tight, "a", "host"));
        expect_ramp_in(open_array(roomy, "a"), 7);
        expect_ramp_in(open_array(tight, "a"), 7);
    }
}

TEST(store, a_snapshot_outlives_its_name) {
    site *s = open_site(test_folder(), 0, (rd_store_options){.max_resident = 1});
    OK(store_ramp(s, "a", 0, 5));
    rd_dataset *before = open_array(s, "a");
    OK(store_ramp(s, "a", 100, 5));
    rd_dataset *after = open_array(s, "a");
    OK(rd_store_delete(s->store, "a", NULL, ERR));
    expect_ramp_in(before, 0);
    expect_ramp_in(after, 100);
    EXPECT(rd_folder_bytes(s->directory->arrays) == 0 && s->directory->used == 0);
}

TEST(store, eviction_saves_first_and_upload_happens_once) {
    site *s = open_site(test_folder(), 0, (rd_store_options){(size_t)2 * BYTES, NEVER});
    OK(store_ramp(s, "a", 0, 5));
    OK(store_ramp(s, "b", 1, 5));
    OK(store_ramp(s, "c", 2, 5));
    EXPECT(is_at(s, "a", "host") && is_at(s, "b", "device"));
    rd_runtime_reset_transfers(test_runtime());
    rd_dataset *dataset = open_array(s, "a");
    for (int use = 0; use < 2; use++) {
        rd_array *array = NULL;
        OK(dataset->data->resident(dataset->data, test_queue(), &array, ERR));
        REQUIRE(array);
        EXPECT_NEAR(test_values(test_keep_array(array))[59], 59, 0);
    }
    const rd_traffic_totals moved = rd_runtime_transfers(test_runtime(), NULL, NULL);
    EXPECT(moved.of[RD_TRAFFIC_ARRAYS].h2d_bytes == BYTES);
    EXPECT(moved.of[RD_TRAFFIC_CHECKPOINTS].d2h_bytes == BYTES);
    EXPECT(is_at(s, "a", "both") && is_at(s, "b", "host"));
    expect_ramp_in(dataset, 0);
    expect_ramp_in(open_array(s, "b"), 1);
}

TEST(store, gives_way_when_a_device_is_full) {
    site *s = open_site(test_folder(), 0, (rd_store_options){.checkpoint_delay = NEVER});
    rd_device *device = rd_queue_device(test_queue());
    OK(store_ramp(s, "a", 0, 5));
    OK(store_ramp(s, "b", 1, 5));
    EXPECT(rd_store_reclaim(s->store, device, 1));
    EXPECT(is_at(s, "a", "host") && is_at(s, "b", "device"));
    EXPECT(rd_store_reclaim(s->store, device, 1) && !rd_store_reclaim(s->store, device, 1));
    expect_ramp_in(open_array(s, "b"), 1);
}

TEST(store, a_name_keeps_its_old_array_until_the_new_one_is_saved) {
    const char *folder = test_folder();
    site *s = open_site(folder, 0, (rd_store_options){.checkpoint_delay = NEVER});
    OK(store_ramp(s, "kept", 1, 5));
    OK(store_ramp(s, "replaced", 2, 5));
    OK(rd_store_flush(s->store, NULL, ERR));
    OK(store_ramp(s, "replaced", 3, 5));
    close_site(s);
    s = open_site(folder, 0, (rd_store_options){0});
    expect_ramp_in(open_array(s, "kept"), 1);
    expect_ramp_in(open_array(s, "replaced"), 2);
    EXPECT(s->directory->used == 2 * BYTES);
}

TEST(store, refuses_bad_names_a_full_quota_and_a_second_holder) {
    const char *folder = test_folder();
    site *s = open_site(folder, BYTES, (rd_store_options){0});
    static const char *const names[] = {"",   ".",   "..",  "../a",    "a/b",
                                        "-a", "a b", "a\n", "\xc3\xa9"};
    for (size_t i = 0; i < RD_COUNT(names); i++)
        EXPECT_FAILS(rd_store_check_writable(s->store, names[i], ERR), RD_EINVALID, "cannot name");
    OK(store_ramp(s, "a", 0, 5));
    EXPECT_FAILS(store_ramp(s, "b", 0, 5), RD_ENOSPACE, "--disk-quota");
    rd_directory *second = NULL;
    EXPECT_FAILS(rd_directory_open(folder, 0, &second, ERR), RD_EBUSY, "another radond");
}
