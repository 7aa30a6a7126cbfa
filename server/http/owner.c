#include "server/http/owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} address;

static void copy_address(const address *from, __be32 to[4]) {
    if (from->any.sa_family == AF_INET)
        to[0] = from->v4.sin_addr.s_addr;
    else
        memcpy(to, &from->v6.sin6_addr, sizeof from->v6.sin6_addr);
}

/* A socket that its process has closed has no inode, and passes for root's. */
static bool ask_sock_diag(const struct inet_diag_req_v2 *request, uid_t *owner) {
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0}, *request};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = {0};
    const int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    const bool is_known = fd >= 0 && send(fd, &question, sizeof question, 0) > 0 &&
                          recv(fd, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                          answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                          answer.body.idiag_inode != 0 &&
                          answer.body.id.idiag_dport == request->id.idiag_dport;
    if (fd >= 0)
        close(fd);
    *owner = answer.body.idiag_uid;
    return is_known;
}

/* Slower, for kernels without sock_diag. The owner and the inode are a line's 8th and 10th words.
 */
static bool search_table(const struct inet_diag_req_v2 *request, uid_t *owner) {
    const struct inet_diag_sockid *id = &request->id;
    const bool is_v4 = request->sdiag_family == AF_INET;
    char ends[96], line[512];
    int length = 0;
    for (int end = 0; end < 2; end++) {
        for (int i = 0; i < (is_v4 ? 1 : 4); i++)
            length += snprintf(ends + length, sizeof ends - (size_t)length, "%08X",
                               (end ? id->idiag_dst : id->idiag_src)[i]);
        length += snprintf(ends + length, sizeof ends - (size_t)length, ":%04X ",
                           ntohs(end ? id->idiag_dport : id->idiag_sport));
    }
    FILE *table = fopen(is_v4 ? "/proc/net/tcp" : "/proc/net/tcp6", "re");
    bool is_known = false;
    while (table && !is_known && fgets(line, sizeof line, table)) {
        char uid[16], inode[24];
        if (!strstr(line, ends) ||
            sscanf(line, "%*s %*s %*s %*s %*s %*s %*s %15s %*s %23s", uid, inode) != 2)
            continue;
        *owner = (uid_t)strtoul(uid, NULL, 10);
        is_known = strcmp(inode, "0") != 0;
    }
    if (table)
        fclose(table);
    return is_known;
}

bool rd_socket_peer_owner(int socket_fd, uid_t *owner) {
    address own = {0}, peer = {0};
    if (getsockname(socket_fd, &own.any, &(socklen_t){sizeof own}) != 0 ||
        getpeername(socket_fd, &peer.any, &(socklen_t){sizeof peer}) != 0)
        return false;
    struct inet_diag_req_v2 request = {
        .sdiag_family = (__u8)peer.any.sa_family,
        .sdiag_protocol = IPPROTO_TCP,
        .idiag_states = ~0U,
        .id = {.idiag_sport = peer.v4.sin_port,
               .idiag_dport = own.v4.sin_port,
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    copy_address(&peer, request.id.idiag_src);
    copy_address(&own, request.id.idiag_dst);
    return ask_sock_diag(&request, owner) || search_table(&request, owner);
}
