// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Describes contexts over generic netlink. A dump keeps only two numbers between messages, holds a
 * context for one batch at a time, and takes no lock that other users' requests need.
 */
#include "kmod/netlink.h"

#include <linux/module.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "kmod/engine/describe.h"
#include "kmod/registry.h"

#define HOLD_TIMEOUT_MS 100
#define BATCH_BYTES (KMPI_DESCRIBE_BATCH * sizeof(struct kmpi_record))

struct dump {
	u64 finished; /* the serial number of the last context that is done with */
	u64 in_hand; /* and of the one that `cursor` belongs to */
	u32 cursor;
};

static struct genl_family family;

static bool may_see(const struct sk_buff *request, const struct kmpi_context *context)
{
	return net_eq(sock_net(request->sk), context->net) &&
	       (uid_eq(NETLINK_CB(request).creds.uid, context->uid) ||
		netlink_capable(request, CAP_SYS_ADMIN));
}

static int put_message(struct sk_buff *skb, struct netlink_callback *callback,
		       const struct kmpi_context *context, const struct kmpi_record *records,
		       u32 count)
{
	struct user_namespace *users = sk_user_ns(NETLINK_CB(callback->skb).sk);
	void *header = genlmsg_put(skb, NETLINK_CB(callback->skb).portid, callback->nlh->nlmsg_seq,
				   &family, NLM_F_MULTI, KMPI_CMD_DESCRIBE);

	if (!header)
		return -EMSGSIZE;
	if (nla_put_u32(skb, KMPI_A_PID, pid_vnr(context->owner)) ||
	    nla_put_u32(skb, KMPI_A_UID, from_kuid_munged(users, context->uid)) ||
	    (count && nla_put(skb, KMPI_A_RECORDS, count * sizeof(*records), records))) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

/* Returns 0 once the context is done with, or else what ends this part of the dump. */
static int put_context(struct sk_buff *skb, struct netlink_callback *callback,
		       struct kmpi_context *context, struct kmpi_record *records)
{
	struct dump *dump = (struct dump *)callback->ctx;

	for (;;) {
		int error = kmpi_context_hold(context, msecs_to_jiffies(HOLD_TIMEOUT_MS));
		u32 cursor = dump->cursor, count;

		if (error == -ETIMEDOUT)
			return put_message(skb, callback, context, NULL, 0);
		if (error)
			return error == -ESHUTDOWN ? 0 : error;
		count = kmpi_engine_describe(&context->engine, &cursor, records);
		kmpi_context_release(context);
		if (!count)
			return 0;
		error = put_message(skb, callback, context, records, count);
		if (error)
			return error;
		dump->cursor = cursor;
	}
}

static int describe(struct sk_buff *skb, struct netlink_callback *callback)
{
	struct kmpi_record *records = kmalloc(BATCH_BYTES, GFP_KERNEL);
	struct dump *dump = (struct dump *)callback->ctx;
	struct kmpi_context *context;
	u64 serial = dump->finished;
	int error = 0;

	BUILD_BUG_ON(sizeof(*dump) > sizeof(callback->ctx));
	if (!records)
		return -ENOMEM;
	while (!error && (context = kmpi_registry_next(&serial))) {
		if (dump->in_hand != serial)
			dump->cursor = 0;
		dump->in_hand = serial;
		if (may_see(callback->skb, context))
			error = put_context(skb, callback, context, records);
		if (!error)
			dump->finished = serial;
		kmpi_context_put(context);
		cond_resched();
	}
	kfree(records);
	return error && (error != -EMSGSIZE || !skb->len) ? error : skb->len;
}

static const struct genl_small_ops operations[] = {
	{ .cmd = KMPI_CMD_DESCRIBE, .dumpit = describe },
};

static struct genl_family family __ro_after_init = {
	.name = KMPI_GENL_NAME,
	.version = KMPI_INSPECT_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
};

int __init kmpi_netlink_init(void)
{
	return genl_register_family(&family);
}

void kmpi_netlink_exit(void)
{
	genl_unregister_family(&family);
}
