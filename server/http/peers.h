/* The open connections, watched so that slow ones cannot keep others out. */
#pragma once

#include "server/http/exchange.h"

typedef enum {
    RD_PEER_IDLE, /* between requests, or sending its headers */
    RD_PEER_SENDING,
    RD_PEER_SERVED,
    RD_PEER_DROPPED,
    RD_PEER_PHASE_COUNT
} rd_peer_phase;

rd_status rd_peers_new(const rd_server_options *options, rd_peers **out, rd_error *err);
void rd_peers_free(rd_peers *peers);
/* libmicrohttpd's callback; it makes the connection's rd_peer. */
void rd_peers_notify(void *peers, struct MHD_Connection *connection, void **peer,
                     enum MHD_ConnectionNotificationCode event);
void rd_peers_tick(rd_peers *peers);
size_t rd_peers_count(rd_peers *peers, rd_peer_phase phase);

/* Starts a request; refuses it when --max-connections others are in hand. */
rd_status rd_peer_admit(rd_peer *peer, rd_error *err);
void rd_peer_enter(rd_peer *peer, rd_peer_phase phase);
void rd_peer_received(rd_peer *peer, size_t bytes);
