/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A TCP connection within this process, whose sender does not block. */
#ifndef KMPI_SELFTESTS_LOOPBACK_H
#define KMPI_SELFTESTS_LOOPBACK_H

#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>

struct connection {
	int sender, receiver;
};

static inline struct connection connect_on_loopback(void)
{
	struct sockaddr_in name = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	int sender = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(name);

	if (bind(listener, (struct sockaddr *)&name, size) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&name, &size) ||
	    connect(sender, (struct sockaddr *)&name, size) || fcntl(sender, F_SETFL, O_NONBLOCK))
		abort();
	return (struct connection){ sender, accept(listener, NULL, NULL) };
}

#endif
