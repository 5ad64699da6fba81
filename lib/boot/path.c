// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Pairs the addresses of two cards. */
#include "lib/boot/path.h"

#include <stdlib.h>
#include <unistd.h>

#define kmpi_for_each_address(address, card)                         \
	for (const struct kmpi_address *address = (card)->addresses; \
	     address < (card)->addresses + (card)->address_count; address++)

static const struct kmpi_address *find_address(const struct kmpi_card *card,
					       const struct kmpi_address *wanted)
{
	kmpi_for_each_address(address, card)
		if (kmpi_address_equals(address, wanted))
			return address;
	return NULL;
}

/* Within one network stack every address leads through the loopback interface, so one will do. */
static int find_own_stack(const struct kmpi_card *peer, struct kmpi_path *path)
{
	if (!peer->address_count)
		return 0;
	*path = (struct kmpi_path){ .remote = peer->addresses[0], .is_direct = true };
	kmpi_for_each_address(address, peer)
		if (kmpi_address_is_loopback(address) && !kmpi_address_is_loopback(&path->remote))
			path->remote = *address;
	path->local = path->remote;
	return 1;
}

/* When both nodes have several interfaces in one subnet, the first meets the first, and so on. */
static bool pair_directly(const struct kmpi_card *own, const struct kmpi_card *peer,
			  const struct kmpi_address *remote, struct kmpi_path *path)
{
	const struct kmpi_address *neighbours[KMPI_MAX_ADDRESSES];
	int count = 0, position = 0;

	kmpi_for_each_address(address, own)
		if (kmpi_subnet_contains(address, remote))
			neighbours[count++] = address;
	if (!count)
		return false;
	for (const struct kmpi_address *earlier = peer->addresses; earlier < remote; earlier++)
		position += kmpi_subnet_contains(neighbours[0], earlier);
	path->local = *neighbours[position % count];
	path->needs_device = position % count;
	path->is_direct = true;
	return true;
}

/* Connecting a datagram socket only consults the routing table. */
static const struct kmpi_address *find_routed_source(const struct kmpi_card *own,
						     const struct kmpi_address *remote)
{
	int fd = socket(kmpi_address_family(remote), SOCK_DGRAM | SOCK_CLOEXEC, 0);
	union kmpi_sockaddr name;
	socklen_t size = kmpi_address_export(remote, &name);
	struct kmpi_address source;
	bool is_routed;

	if (fd < 0)
		return NULL;
	is_routed = !connect(fd, &name.any, size) && !getsockname(fd, &name.any, &size) &&
		    kmpi_address_import(&source, &name.any);
	close(fd);
	return is_routed ? find_address(own, &source) : NULL;
}

static bool pair_by_route(const struct kmpi_card *own, struct kmpi_path *path)
{
	const struct kmpi_address *source = find_routed_source(own, &path->remote);

	kmpi_for_each_address(address, own)
		if (!source && !kmpi_address_is_loopback(address) &&
		    kmpi_address_family(address) == kmpi_address_family(&path->remote))
			source = address;
	if (source)
		path->local = *source;
	return source;
}

static long long merit(const struct kmpi_path *path)
{
	u32 megabits = min(le32_to_cpu(path->local.megabits), le32_to_cpu(path->remote.megabits));

	return (long long)path->is_direct << 48 | (long long)megabits << 16 |
	       (kmpi_address_family(&path->remote) == AF_INET) << 8 |
	       (UINT8_MAX - path->remote.interface);
}

static int compare_paths(const void *a, const void *b)
{
	return (merit(a) < merit(b)) - (merit(a) > merit(b));
}

int kmpi_paths_find(const struct kmpi_card *own, const struct kmpi_card *peer,
		    struct kmpi_path paths[KMPI_MAX_ADDRESSES])
{
	int count = 0;

	if (!memcmp(own->stack, peer->stack, sizeof(own->stack)))
		return find_own_stack(peer, paths);
	kmpi_for_each_address(remote, peer) {
		struct kmpi_path *path = &paths[count];

		/* An address that both nodes have, like docker0's, leads back to this one. */
		if (kmpi_address_is_loopback(remote) || find_address(own, remote))
			continue;
		*path = (struct kmpi_path){ .remote = *remote };
		count += pair_directly(own, peer, remote, path) || pair_by_route(own, path);
	}
	qsort(paths, count, sizeof(*paths), compare_paths);
	return count;
}
