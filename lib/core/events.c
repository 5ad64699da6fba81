// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Fitting kmpi into an application's own event loop. */
#include <sys/eventfd.h>

#include "lib/core/owner.h"
#include "lib/core/request.h"
#include "lib/core/ring_state.h"

/* Never closed, since the application's loop may still watch it after kmpi_finalize(). */
static int event_fd = -1;

int kmpi_event_fd(struct kmpi_context *context)
{
	int result;

	kmpi_hold(context);
	if (event_fd < 0)
		event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	result = event_fd < 0 ? -errno : event_fd;
	kmpi_drop(context);
	return result;
}

static void signal_event(struct kmpi_request *request, void *unused)
{
	eventfd_write(event_fd, 1);
}

void kmpi_request_signal(struct kmpi_context *context, struct kmpi_request *request)
{
	kmpi_hold(context);
	if (request->done) {
		signal_event(request, NULL);
	} else {
		kmpi_request_notify(context, request, signal_event, NULL);
		kmpi_call_urge(context, kmpi_call_of(request));
	}
	kmpi_drop(context);
}

int kmpi_doorbell_get(const struct kmpi_context *context, int *fd, uint32_t *command)
{
	if (!context->ring)
		return -ENODEV;
	*fd = context->ring->watch.fd;
	*command = KMPI_IOC_DOORBELL;
	return 0;
}
