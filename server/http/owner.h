/* Whose process is at the other end of a loopback connection. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False when the kernel does not tell, as for a connection that has been closed. */
bool rd_socket_peer_owner(int socket_fd, uid_t *owner);
