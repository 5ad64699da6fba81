// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Adopting a socket, watching it, and letting it go. */
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/sched/signal.h>

#include "kmod/tcp/tcp.h"

/* A child between fork() and exec() shares the socket for a moment. */
#define SOLE_OWNER_WAIT_MS 50

static void signal_link(struct sock *sk)
{
	/* Unlike sk_data_ready, these callbacks can come without the socket's lock. */
	read_lock_bh(&sk->sk_callback_lock);
	if (sk->sk_user_data)
		kmpi_source_signal(&((struct kmpi_tcp *)sk->sk_user_data)->source);
	read_unlock_bh(&sk->sk_callback_lock);
}

static void write_space(struct sock *sk)
{
	if (!sk_stream_is_writeable(sk))
		return;
	clear_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
	signal_link(sk);
}

static int install_callbacks(struct kmpi_tcp *tcp)
{
	struct sock *sk = tcp->socket->sk;
	int error = 0;

	lock_sock(sk);
	write_lock_bh(&sk->sk_callback_lock);
	if (inet_csk(sk)->icsk_ulp_ops || sk->sk_user_data || tcp_sk(sk)->repair) {
		error = -EPROTOTYPE;
	} else if (!(BIT(sk->sk_state) & (TCPF_ESTABLISHED | TCPF_CLOSE_WAIT))) {
		error = -ENOTCONN;
	} else {
		tcp->saved_data_ready = sk->sk_data_ready;
		tcp->saved_write_space = sk->sk_write_space;
		tcp->saved_state_change = sk->sk_state_change;
		tcp->saved_error_report = sk->sk_error_report;
		sk->sk_user_data = tcp;
		WRITE_ONCE(sk->sk_data_ready, kmpi_tcp_data_ready);
		WRITE_ONCE(sk->sk_write_space, write_space);
		WRITE_ONCE(sk->sk_state_change, signal_link);
		WRITE_ONCE(sk->sk_error_report, signal_link);
	}
	write_unlock_bh(&sk->sk_callback_lock);
	release_sock(sk);
	return error;
}

static void restore_callbacks(struct kmpi_tcp *tcp)
{
	struct sock *sk = tcp->socket->sk;

	lock_sock(sk);
	write_lock_bh(&sk->sk_callback_lock);
	WRITE_ONCE(sk->sk_data_ready, tcp->saved_data_ready);
	WRITE_ONCE(sk->sk_write_space, tcp->saved_write_space);
	WRITE_ONCE(sk->sk_state_change, tcp->saved_state_change);
	WRITE_ONCE(sk->sk_error_report, tcp->saved_error_report);
	sk->sk_user_data = NULL;
	write_unlock_bh(&sk->sk_callback_lock);
	release_sock(sk);
}

/* Closing a socket that holds unread bytes would reset it, and drop what it has yet to send. */
static void discard_input(struct sock *sk)
{
	lock_sock(sk);
	kmpi_tcp_consume(sk, SIZE_MAX);
	release_sock(sk);
}

static void free_link(struct kmpi_tcp *tcp)
{
	struct kmpi_context *context = tcp->source.context;

	kmpi_source_remove(&tcp->source);
	kmpi_free(&context->account, tcp, sizeof(*tcp));
	kmpi_context_uncount_link(context);
}

static void close_link(struct kmpi_link *link, int error)
{
	struct kmpi_tcp *tcp = link->transport;

	restore_callbacks(tcp);
	/* After a plain close, the socket would go on sending from the application's pages. */
	if (error)
		tcp_abort(tcp->socket->sk, ECONNABORTED);
	else
		discard_input(tcp->socket->sk);
	sockfd_put(tcp->socket);
	free_link(tcp);
}

static void progress(struct kmpi_source *source)
{
	struct kmpi_tcp *tcp = container_of(source, struct kmpi_tcp, source);

	kmpi_tcp_receive(tcp);
	if (tcp->is_blocked && !test_bit(SOCK_NOSPACE, &tcp->socket->flags)) {
		tcp->is_blocked = false;
		kmpi_link_wake(tcp->link);
	}
}

static bool tick(struct kmpi_source *source)
{
	struct kmpi_tcp *tcp = container_of(source, struct kmpi_tcp, source);

	if (tcp->has_bytes_in_flight) {
		struct tcp_info info;

		tcp_get_info(tcp->socket->sk, &info);
		tcp->has_bytes_in_flight = kmpi_liveness_check(
			&tcp->liveness, tcp->link, &KMPI_TCP_SAMPLE(&info), kmpi_clock_ns());
	}
	/* A socket that was refused memory may never report room. */
	if (tcp->is_blocked) {
		tcp->is_blocked = false;
		kmpi_link_wake(tcp->link);
	}
	if (tcp->is_short_of_memory)
		kmpi_source_signal(source);
	return tcp->has_bytes_in_flight || tcp->is_short_of_memory;
}

static u32 queued_bytes(struct kmpi_link *link)
{
	const struct kmpi_tcp *tcp = link->transport;
	const struct tcp_sock *state = tcp_sk(tcp->socket->sk);
	u32 unacked = READ_ONCE(state->write_seq) - READ_ONCE(state->snd_una);

	return unacked - min(unacked, tcp->sent_bytes);
}

static const struct kmpi_source_ops source_ops = { .progress = progress, .tick = tick };
static const struct kmpi_link_ops link_ops = {
	.transmit = kmpi_tcp_transmit,
	.close = close_link,
	.queued_bytes = queued_bytes,
};

static struct kmpi_tcp *alloc_link(struct kmpi_context *context, struct socket *socket)
{
	int error = kmpi_tcp_alloc_scratch(context) ?: kmpi_context_count_link(context);
	struct kmpi_tcp *tcp;

	if (error)
		return ERR_PTR(error);
	tcp = kmpi_alloc(&context->account, sizeof(*tcp));
	if (!tcp) {
		kmpi_context_uncount_link(context);
		return ERR_PTR(-ENOMEM);
	}
	memset(tcp, 0, sizeof(*tcp));
	tcp->socket = socket;
	kmpi_source_add(context, &tcp->source, &source_ops);
	return tcp;
}

/* Callbacks that come before the link exists only signal, since the context is held. */
static int add_link(struct kmpi_context *context, struct socket *socket,
		    const struct kmpi_link_config *config)
{
	struct kmpi_tcp *tcp = alloc_link(context, socket);
	int error;

	if (IS_ERR(tcp))
		return PTR_ERR(tcp);
	error = install_callbacks(tcp);
	if (error)
		goto free;
	error = kmpi_link_add(&context->engine, config, &link_ops, tcp, &tcp->link);
	if (error)
		goto restore;
	tcp->link->copy_limit = context->engine.tunables.splice_threshold - 1;
	kmpi_source_signal(&tcp->source);
	return 0;

restore:
	restore_callbacks(tcp);
free:
	free_link(tcp);
	return error;
}

/* Whoever kept a descriptor could later read the stream, or attach TLS on top of our callbacks. */
static int await_sole_ownership(struct file *file)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(SOLE_OWNER_WAIT_MS);

	while (file_count(file) > 1) {
		if (time_after(jiffies, deadline) || fatal_signal_pending(current))
			return -EBUSY;
		schedule_timeout_killable(1);
	}
	return 0;
}

/* The link bypasses the security modules, so ask them now, with transfers of no bytes. */
static int check_permission(struct socket *socket)
{
	struct msghdr message = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	int result = kernel_sendmsg(socket, &message, NULL, 0, 0);

	if (result != -EACCES && result != -EPERM)
		result = kernel_recvmsg(socket, &message, NULL, 0, 0, MSG_DONTWAIT | MSG_PEEK);
	return result == -EACCES || result == -EPERM ? result : 0;
}

static int adopt(struct kmpi_context *context, struct socket *socket,
		 const struct kmpi_link_config *config)
{
	int error = await_sole_ownership(socket->file) ?: check_permission(socket);

	if (!error)
		error = kmpi_context_hold(context, MAX_SCHEDULE_TIMEOUT);
	if (error)
		return error;
	error = add_link(context, socket, config);
	kmpi_context_release(context);
	return error;
}

long kmpi_tcp_adopt(struct kmpi_context *context, struct kmpi_adoption __user *argument)
{
	struct kmpi_adoption adoption;
	struct socket *socket;
	int error;

	if (copy_from_user(&adoption, argument, sizeof(adoption)))
		return -EFAULT;
	if (adoption.reserved)
		return -EINVAL;
	socket = sockfd_lookup(adoption.fd, &error);
	if (!socket)
		return error;
	if (socket->type != SOCK_STREAM || !sk_is_tcp(socket->sk)) {
		error = -EPROTOTYPE;
	} else if (put_user(-1, &argument->fd)) {
		error = -EFAULT;
	} else {
		close_fd(adoption.fd);
		error = adopt(context, socket, &adoption.config);
	}
	if (error)
		sockfd_put(socket);
	return error;
}
