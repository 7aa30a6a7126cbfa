#include "server/http/peers.h"

#include "operators/base/clock.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* How long a client may dawdle while others wait for its place. */
#define CROWDED_SECONDS 0.5

struct rd_peer {
    rd_peers *peers;
    rd_peer *next;
    int socket;
    rd_peer_phase phase;
    double since;
    atomic_size_t received; /* since then */
};

struct rd_peers {
    const rd_server_options *options;
    pthread_mutex_t lock;
    rd_peer *first;
    size_t count[RD_PEER_PHASE_COUNT];
};

rd_status rd_peers_new(const rd_server_options *options, rd_peers **out, rd_error *err) {
    RD_CHECK(RD_ALLOC(*out, 1, err));
    (*out)->options = options;
    pthread_mutex_init(&(*out)->lock, NULL);
    return RD_OK;
}

void rd_peers_free(rd_peers *peers) {
    if (peers)
        pthread_mutex_destroy(&peers->lock);
    free(peers);
}

/* The functions down to the next public one need the lock. */
static void set_phase(rd_peer *peer, rd_peer_phase phase) {
    if (peer->phase == RD_PEER_DROPPED)
        return;
    peer->peers->count[peer->phase]--;
    peer->peers->count[phase]++;
    peer->phase = phase;
    peer->since = rd_now();
    peer->received = 0;
}

/* The connection's own thread sees the end of the stream, and closes the socket. */
static void drop(rd_peer *peer) {
    shutdown(peer->socket, SHUT_RDWR);
    set_phase(peer, RD_PEER_DROPPED);
}

/* Whether an answer has waited this long for the client to read on. */
static bool has_stopped_reading(const rd_peer *peer, double seconds) {
    int unsent = 0;
    struct tcp_info info = {0};
    return ioctl(peer->socket, TIOCOUTQ, &unsent) == 0 && unsent > 0 &&
           getsockopt(peer->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
           info.tcpi_last_data_sent > 1e3 * seconds;
}

static bool is_slow(const rd_peer *peer, double patience) {
    const double seconds = rd_now() - peer->since;
    if (seconds <= patience || peer->phase == RD_PEER_DROPPED)
        return false;
    if (peer->phase == RD_PEER_SERVED)
        return has_stopped_reading(peer, patience);
    return peer->phase == RD_PEER_IDLE ||
           (double)peer->received < seconds * (double)peer->peers->options->min_upload_rate;
}

static bool drop_slowest(rd_peers *peers, rd_peer_phase phase) {
    rd_peer *oldest = NULL;
    for (rd_peer *peer = peers->first; peer; peer = peer->next)
        if (peer->phase == phase && is_slow(peer, CROWDED_SECONDS) &&
            (!oldest || peer->since < oldest->since))
            oldest = peer;
    if (oldest)
        drop(oldest);
    return oldest;
}

static size_t in_hand(const rd_peers *peers) {
    return peers->count[RD_PEER_SENDING] + peers->count[RD_PEER_SERVED];
}

static void thin_out(rd_peers *peers) {
    while (in_hand(peers) + peers->count[RD_PEER_IDLE] > (size_t)peers->options->max_connections)
        if (!drop_slowest(peers, RD_PEER_IDLE))
            return;
}

void rd_peers_tick(rd_peers *peers) {
    pthread_mutex_lock(&peers->lock);
    for (rd_peer *peer = peers->first; peer; peer = peer->next)
        if (is_slow(peer, peers->options->client_timeout))
            drop(peer);
        else if (peer->phase == RD_PEER_SENDING &&
                 rd_now() - peer->since > peers->options->client_timeout)
            set_phase(peer, RD_PEER_SENDING); /* a fast start earns no credit for later */
    thin_out(peers);
    pthread_mutex_unlock(&peers->lock);
}

/* Keep-alive probes show up a client whose machine has gone without a word. */
static void tune_socket(int socket, double timeout) {
    const int on = 1;
    const int quiet_seconds = (int)RD_MIN(RD_MAX(timeout, 1), 3600);
    const int probe_seconds = 5;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &quiet_seconds, sizeof quiet_seconds);
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof probe_seconds);
}

static rd_peer *add(rd_peers *peers, int socket) {
    rd_peer *peer = calloc(1, sizeof *peer);
    if (!peer)
        return NULL;
    tune_socket(socket, peers->options->client_timeout);
    pthread_mutex_lock(&peers->lock);
    *peer = (rd_peer){.peers = peers, .next = peers->first, .socket = socket, .since = rd_now()};
    peers->first = peer;
    peers->count[RD_PEER_IDLE]++;
    thin_out(peers);
    pthread_mutex_unlock(&peers->lock);
    return peer;
}

static void forget(rd_peers *peers, rd_peer *peer) {
    pthread_mutex_lock(&peers->lock);
    rd_peer **link = &peers->first;
    while (*link != peer)
        link = &(*link)->next;
    *link = peer->next;
    peers->count[peer->phase]--;
    pthread_mutex_unlock(&peers->lock);
    free(peer);
}

void rd_peers_notify(void *peers, struct MHD_Connection *connection, void **peer,
                     enum MHD_ConnectionNotificationCode event) {
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *peer =
            add(peers,
                MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else if (*peer)
        forget(peers, *peer);
}

size_t rd_peers_count(rd_peers *peers, rd_peer_phase phase) {
    pthread_mutex_lock(&peers->lock);
    const size_t count = peers->count[phase];
    pthread_mutex_unlock(&peers->lock);
    return count;
}

rd_status rd_peer_admit(rd_peer *peer, rd_error *err) {
    rd_peers *peers = peer->peers;
    const int limit = peers->options->max_connections;
    pthread_mutex_lock(&peers->lock);
    const bool has_room = in_hand(peers) < (size_t)limit || drop_slowest(peers, RD_PEER_SENDING) ||
                          drop_slowest(peers, RD_PEER_SERVED);
    if (has_room)
        set_phase(peer, RD_PEER_SENDING);
    pthread_mutex_unlock(&peers->lock);
    if (has_room)
        return RD_OK;
    return rd_fail(err, RD_EBUSY, NULL,
                   "%d requests are in hand, the limit of --max-connections; try again shortly",
                   limit);
}

void rd_peer_enter(rd_peer *peer, rd_peer_phase phase) {
    pthread_mutex_lock(&peer->peers->lock);
    set_phase(peer, phase);
    pthread_mutex_unlock(&peer->peers->lock);
}

void rd_peer_received(rd_peer *peer, size_t bytes) {
    peer->received += bytes;
}
