// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Modules that provide other kinds of link, and the parts of the engine that they call. */
#include <linux/module.h>

#include "kmod/context.h"
#include "kmod/engine/host.h"

static DEFINE_MUTEX(providers_mutex);
static const struct kmpi_provider *providers[KMPI_PROVIDER_COUNT];

int kmpi_provider_register(const struct kmpi_provider *provider)
{
	int error = -EEXIST;

	mutex_lock(&providers_mutex);
	if (!providers[provider->kind]) {
		providers[provider->kind] = provider;
		error = 0;
	}
	mutex_unlock(&providers_mutex);
	return error;
}
EXPORT_SYMBOL_GPL(kmpi_provider_register);

void kmpi_provider_unregister(const struct kmpi_provider *provider)
{
	mutex_lock(&providers_mutex);
	providers[provider->kind] = NULL;
	mutex_unlock(&providers_mutex);
}
EXPORT_SYMBOL_GPL(kmpi_provider_unregister);

static const struct kmpi_provider *get_provider(u32 kind)
{
	const struct kmpi_provider *provider;

	mutex_lock(&providers_mutex);
	provider = providers[kind];
	if (provider && !try_module_get(provider->owner))
		provider = NULL;
	mutex_unlock(&providers_mutex);
	return provider;
}

long kmpi_provider_call(struct kmpi_context *context, const struct kmpi_provider_call *call)
{
	u32 kind = array_index_nospec(call->kind, KMPI_PROVIDER_COUNT);

	if (call->kind >= KMPI_PROVIDER_COUNT)
		return -EINVAL;
	if (!context->providers[kind])
		context->providers[kind] = get_provider(kind);
	if (!context->providers[kind])
		return -ENODEV;
	return context->providers[kind]->call(context, &context->provider_states[kind],
					      call->command, call->argument);
}

void kmpi_providers_exit(struct kmpi_context *context)
{
	for (u32 kind = 0; kind < KMPI_PROVIDER_COUNT; kind++) {
		const struct kmpi_provider *provider = context->providers[kind];

		if (provider) {
			provider->exit(context, context->provider_states[kind]);
			module_put(provider->owner);
		}
	}
}

/* The engine's source is shared with the library, and so cannot export its own symbols. */
EXPORT_SYMBOL_GPL(kmpi_host_event);
EXPORT_SYMBOL_GPL(kmpi_app_read);
EXPORT_SYMBOL_GPL(kmpi_app_write);
EXPORT_SYMBOL_GPL(kmpi_layout_pack);
EXPORT_SYMBOL_GPL(kmpi_layout_unpack);
EXPORT_SYMBOL_GPL(kmpi_link_add);
EXPORT_SYMBOL_GPL(kmpi_link_fail);
EXPORT_SYMBOL_GPL(kmpi_link_wake);
EXPORT_SYMBOL_GPL(kmpi_link_warn_siblings);
EXPORT_SYMBOL_GPL(kmpi_link_next);
EXPORT_SYMBOL_GPL(kmpi_link_sent);
EXPORT_SYMBOL_GPL(kmpi_frame_spoil);
EXPORT_SYMBOL_GPL(kmpi_link_feed);
EXPORT_SYMBOL_GPL(kmpi_rx_begin);
EXPORT_SYMBOL_GPL(kmpi_rx_copy);
EXPORT_SYMBOL_GPL(kmpi_rx_end);
EXPORT_SYMBOL_GPL(kmpi_rx_abandon);
EXPORT_SYMBOL_GPL(kmpi_work_hold);
EXPORT_SYMBOL_GPL(kmpi_work_release);
