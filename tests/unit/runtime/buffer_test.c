#include "tests/unit/runtime/support.h"

#include "operators/base/parallel.h"
#include "operators/runtime/transfers.h"

#include <string.h>

typedef struct {
    size_t bytes;
    unsigned char value;
} pattern;

static rd_status fill(void *context, void *host, rd_error *err) {
    const pattern *p = context;
    (void)err;
    memset(host, p->value, p->bytes);
    return RD_OK;
}

static rd_status verify(void *context, void *host, rd_error *err) {
    const pattern *p = context;
    for (size_t i = 0; i < p->bytes; i++)
        if (((unsigned char *)host)[i] != p->value)
            return rd_fail(err, RD_EINTERNAL, NULL, "byte %zu of %zu is wrong", i, p->bytes);
    return RD_OK;
}

/* Releases one buffer while its copy is still queued, which is when a pool can go wrong. */
static rd_status round_trip(void *device, size_t item, rd_error *err) {
    pattern first = {(item % 3 == 0 ? 3 << 20 : 40000) + item, (unsigned char)item};
    pattern second = {first.bytes, (unsigned char)~item};
    rd_status st = RD_OK;
    rd_queue *queue = NULL;
    rd_buffer *buffers[3] = {NULL};
    RD_TRY(rd_queue_open(device, &queue, err));
    for (size_t i = 0; i < RD_COUNT(buffers); i++)
        RD_TRY(rd_buffer_new(queue, first.bytes, "trip", &buffers[i], err));
    RD_TRY(rd_buffer_produce(queue, buffers[0], first.bytes, fill, &first, err));
    RD_TRY(rd_buffer_produce(queue, buffers[1], first.bytes, fill, &second, err));
    RD_TRY(rd_buffer_copy(queue, buffers[2], 0, buffers[0], 0, first.bytes, err));
    rd_buffer_release(buffers[0]);
    buffers[0] = NULL;
    RD_TRY(rd_buffer_consume(queue, buffers[2], first.bytes, verify, &first, err));
    RD_TRY(rd_buffer_consume(queue, buffers[1], first.bytes, verify, &second, err));
done:
    for (size_t i = 0; i < RD_COUNT(buffers); i++)
        rd_buffer_release(buffers[i]);
    rd_queue_close(queue);
    return st;
}

TEST(buffer, threads_share_the_pool_without_mixing_data) {
    rd_device *device = rd_queue_device(test_queue());
    const size_t before = rd_device_memory_in_use(device);
    OK(rd_parallel_for(90, 6, round_trip, device, ERR));
    EXPECT(rd_device_memory_in_use(device) == before);
}

static void close_queue(void *queue) {
    rd_queue_close(queue);
}

static const rd_buffer *next_from_pool(rd_queue *queue, size_t bytes, rd_buffer **out) {
    OK(rd_buffer_new(queue, bytes, "pooled", out, ERR));
    return *out;
}

TEST(buffer, another_queue_gets_it_only_once_the_work_is_done) {
    const size_t bytes = 7777777;
    rd_queue *other = NULL;
    rd_buffer *held[3] = {NULL};
    OK(rd_queue_open(rd_queue_device(test_queue()), &other, ERR));
    test_defer(other, close_queue);
    const rd_buffer *first = next_from_pool(test_queue(), bytes, &held[0]);
    OK(rd_buffer_zero(test_queue(), held[0], ERR));
    rd_buffer_release(held[0]);
    EXPECT(next_from_pool(other, bytes, &held[1]) != first);
    OK(rd_queue_finish(test_queue(), ERR));
    EXPECT(next_from_pool(other, bytes, &held[2]) == first);
    rd_buffer_release(held[1]);
    rd_buffer_release(held[2]);
}

TEST(buffer, refuses_what_does_not_fit) {
    rd_buffer *buffer = NULL;
    char byte = 0;
    const size_t too_many = rd_queue_info(test_queue())->max_buffer_bytes + 1;
    EXPECT_FAILS(rd_buffer_new(test_queue(), too_many, "volume", &buffer, ERR), RD_ETOOBIG,
                 "volume needs");
    EXPECT_FAILS(rd_buffer_read(test_queue(), test_zeroed_buffer(5), 5, 1, &byte, ERR),
                 RD_EINTERNAL, "outside");
}

typedef struct {
    rd_buffer *held[256];
    size_t count;
} hoard;

static bool release_one(void *context, rd_device *device, size_t bytes) {
    hoard *h = context;
    (void)device;
    (void)bytes;
    if (h->count == 0)
        return false;
    rd_buffer_release(h->held[--h->count]);
    return true;
}

/* Its own runtime does not poison the buffers, so a CPU spends no memory on them. */
TEST(buffer, a_full_device_asks_the_reclaimer) {
    rd_runtime *runtime = NULL;
    rd_queue *queue = NULL;
    setenv("RADOND_POISON", "0", true);
    OK(rd_runtime_open(&(rd_runtime_options){test_folder(), .devices = getenv("RADOND_DEVICE")},
                       &runtime, ERR));
    setenv("RADOND_POISON", "1", true);
    OK(rd_queue_open(rd_runtime_device(runtime, 0), &queue, ERR));
    const rd_device_info *info = rd_queue_info(queue);
    const size_t bytes = RD_MIN(info->max_buffer_bytes, info->memory_bytes / 64);
    hoard h = {0};
    rd_buffer *last = NULL;
    rd_status st = RD_OK;
    while (st == RD_OK && h.count < RD_COUNT(h.held))
        if ((st = rd_buffer_new(queue, bytes, "hoard", &h.held[h.count], ERR)) == RD_OK)
            h.count++;
    EXPECT_FAILS(st, RD_ETOOBIG, "available");
    const size_t full = h.count;
    rd_runtime_set_reclaimer(runtime, release_one, &h);
    EXPECT(rd_buffer_new(queue, bytes, "last", &last, ERR) == RD_OK);
    EXPECT(h.count == full - 1);
    rd_buffer_release(last);
    while (release_one(&h, NULL, 0))
        continue;
    rd_queue_close(queue);
    rd_runtime_close(runtime);
}

static void note_label(void *context, const char *label, const rd_traffic *traffic) {
    rd_text_printf(context, "%s %d %d;", label, (int)traffic->h2d_bytes, (int)traffic->d2h_bytes);
}

TEST(buffer, transfers_are_counted_by_kind_and_label) {
    char host[100] = {1, 2, 3};
    rd_buffer *buffer = test_zeroed_buffer(sizeof host);
    rd_buffer *table = NULL;
    rd_text labels = {0};
    rd_runtime_reset_transfers(test_runtime());
    OK(rd_buffer_write(test_queue(), buffer, 10, 60, host, ERR));
    OK(rd_buffer_new_table(test_queue(), host, 7, "table", &table, ERR));
    OK(rd_buffer_read(test_queue(), buffer, 0, 30, host, ERR));
    OK(rd_buffer_read_scalars(test_queue(), table, 3, host, ERR));
    EXPECT(host[2] == 3 && host[12] == 3);
    OK(rd_buffer_read_checkpoint(test_queue(), buffer, 0, 50, host, ERR));
    const rd_traffic_totals totals = rd_runtime_transfers(test_runtime(), note_label, &labels);
    EXPECT(strcmp(rd_text_string(&labels), "test 60 30;") == 0);
    EXPECT(totals.of[RD_TRAFFIC_ARRAYS].h2d_calls == 1 &&
           totals.of[RD_TRAFFIC_ARRAYS].d2h_bytes == 30);
    EXPECT(totals.of[RD_TRAFFIC_SMALL].h2d_bytes == 7 &&
           totals.of[RD_TRAFFIC_SMALL].d2h_bytes == 3);
    EXPECT(totals.of[RD_TRAFFIC_CHECKPOINTS].d2h_bytes == 50);
    rd_buffer_release(table);
    rd_text_free(&labels);
}
