// SPDX-License-Identifier: MIT
/*
 * tcp:// and zmq+raw:// as sinks. The writer sends frames itself. A thread of our own keeps the
 * heartbeat going while the writer is away, and checks keys. Whoever holds the lock has the socket.
 */
#include "core/backend.h"
#include "core/thread.h"
#include "io/net-listener.h"
#include "io/net-parcels.h"
#include "io/net-wire.h"
#include "io/sink.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#define MIN_PAYLOAD_BYTES KIB
/* The pipeline passes a live stream on this often, so a message holds about as much. */
#define LIVE_MESSAGE_S 0.05
#define DEFAULT_BUFFER_BYTES (16 * MIB)
#define MIN_QUEUE_MESSAGES 16

#define TICK_MS 20
#define HEARTBEAT_NS (250 * NS_PER_MS)
/* For receivers that were started first, and are between two attempts to connect. */
#define GRACE_NS (250 * NS_PER_MS)
/* For those that have connected, and are still preparing their filters. */
#define JOIN_NS (3 * NS_PER_S)
/* For a receiver that may come back, or that takes nothing after we were told to stop. */
#define LINGER_NS NS_PER_S
/* For a receiver that takes nothing, at the end of a live stream or after a stop. */
#define DRAIN_NS (5 * NS_PER_S)

struct sender {
	struct listener listener;
	struct parcels parcels;
	const struct dmaring_source *source;
	size_t message_frames;
	uint64_t opened_ns, patience_ns;
	unsigned int wanted_receivers;
	pthread_t keeper;
	bool has_keeper;
	atomic_bool closing;

	pthread_mutex_t lock;
	struct wire_message state; /* what a heartbeat would say */
	uint64_t heartbeat_due_ns;
	bool ready, said_waiting, said_slow;
};

/* One wait for receivers. */
struct wait {
	uint64_t began_ns, stopped_ns;
};

static bool is_live(const struct sender *sender)
{
	return sender->state.flags & WIRE_LIVE;
}

static bool is_stopping(const struct sender *sender)
{
	return sender->source && dmaring_source_stopping(sender->source);
}

static int send_header(struct sender *sender, struct wire_message *message, int flags)
{
	char header[WIRE_HEADER_BYTES];

	message->age_ns = monotonic_ns() - sender->opened_ns;
	dmaring_wire_encode(message, header);
	return zmq_send(sender->listener.socket, header, sizeof(header), flags);
}

static void serve(struct sender *sender)
{
	if (dmaring_listener_count(&sender->listener))
		sender->heartbeat_due_ns = 0;
	if (!sender->listener.is_raw && monotonic_ns() >= sender->heartbeat_due_ns &&
	    send_header(sender, &sender->state, ZMQ_DONTWAIT) >= 0)
		sender->heartbeat_due_ns = monotonic_ns() + HEARTBEAT_NS;
}

static void *keep(void *argument)
{
	struct sender *sender = argument;

	while (!atomic_load(&sender->closing)) {
		if (sender->listener.gate)
			dmaring_listener_admit(&sender->listener, TICK_MS);
		else
			usleep(TICK_MS * 1000);
		if (!pthread_mutex_trylock(&sender->lock)) {
			serve(sender);
			pthread_mutex_unlock(&sender->lock);
		}
	}
	return NULL;
}

static void say_waiting(struct sender *sender, unsigned int wanted)
{
	if (!sender->said_waiting && wanted > 1)
		dmaring_link_say(&sender->listener.link, "waiting for %u receivers", wanted);
	else if (!sender->said_waiting)
		dmaring_link_say(&sender->listener.link, "waiting for a receiver");
	sender->said_waiting = true;
}

static bool is_ready(struct sender *sender)
{
	const struct listener *listener = &sender->listener;
	unsigned int wanted = max_u64(sender->wanted_receivers, !is_live(sender));
	uint64_t age_ns = monotonic_ns() - sender->opened_ns;

	if (sender->ready)
		return true;
	if (listener->receivers < wanted && age_ns >= GRACE_NS)
		say_waiting(sender, wanted);
	sender->ready = listener->receivers >= wanted &&
			(sender->wanted_receivers ||
			 age_ns >= (listener->callers > listener->receivers ? JOIN_NS : GRACE_NS));
	return sender->ready;
}

static int check_patience(const struct sender *sender, uint64_t began_ns)
{
	if (!sender->patience_ns || monotonic_ns() - began_ns < sender->patience_ns)
		return 0;
	return dmaring_fail(ETIMEDOUT, "%s: timed out: no receiver took anything for %g s",
			    sender->listener.link.name, (double)sender->patience_ns / 1e9);
}

/* Returns 0 if the wait may go on. */
static int check_wait(const struct sender *sender, struct wait *wait)
{
	uint64_t now_ns = monotonic_ns();

	if (!wait->began_ns)
		wait->began_ns = now_ns;
	if (!wait->stopped_ns && is_stopping(sender))
		wait->stopped_ns = now_ns;
	if (wait->stopped_ns &&
	    (!sender->listener.receivers || now_ns - wait->stopped_ns >= LINGER_NS))
		return dmaring_fail(ECANCELED, "%s: stopped while it waited for a receiver",
				    sender->listener.link.name);
	return check_patience(sender, wait->began_ns);
}

static void wait_for_subscriptions(struct sender *sender)
{
	zmq_poll(&(zmq_pollitem_t){ .socket = sender->listener.socket, .events = ZMQ_POLLIN }, 1,
		 TICK_MS);
}

static void say_slow(struct sender *sender, const struct wait *wait)
{
	if (sender->said_slow || !wait->began_ns || monotonic_ns() - wait->began_ns < LINGER_NS)
		return;
	dmaring_link_say(&sender->listener.link, "waiting for a slow receiver");
	sender->said_slow = true;
}

/* Only a message's first part can find a queue full. */
static bool try_to_send(struct sender *sender, struct wire_message *message, zmq_msg_t *payload)
{
	void *socket = sender->listener.socket;

	if (sender->listener.is_raw)
		return zmq_msg_send(payload, socket, 0) >= 0;
	return send_header(sender, message, payload ? ZMQ_SNDMORE : 0) >= 0 &&
	       (!payload || TEMP_FAILURE_RETRY(zmq_msg_send(payload, socket, 0)) >= 0);
}

static int send_in_turn(struct sender *sender, struct wire_message *message, zmq_msg_t *payload)
{
	struct listener *listener = &sender->listener;
	struct wait wait = { 0 };
	int ret;

	do {
		serve(sender);
		if (is_live(sender) || (is_ready(sender) && listener->receivers)) {
			sender->said_waiting = false;
			if (try_to_send(sender, message, payload))
				return 0;
			if (errno != EAGAIN && errno != EINTR)
				return dmaring_link_fail(&listener->link, "send");
			say_slow(sender, &wait);
		} else {
			if (sender->ready)
				say_waiting(sender, 1);
			wait_for_subscriptions(sender);
		}
		ret = check_wait(sender, &wait);
	} while (!ret);
	return ret;
}

static int send_data(struct sender *sender, struct wire_message *message, zmq_msg_t *payload)
{
	struct dmaring_link *link = &sender->listener.link;
	int ret;

	message->type = WIRE_DATA;
	ret = send_in_turn(sender, message, payload);
	if (ret)
		return ret;
	sender->state.span.index = message->span.index + message->span.frames;
	sender->state.inexact_gaps = message->inexact_gaps;
	dmaring_link_add(link, &link->status.messages, 1);
	if (!sender->listener.receivers)
		dmaring_link_add(link, &link->status.unheard, message->span.frames);
	return 0;
}

static int send_gap(struct sender *sender, const struct dmaring_span *span)
{
	struct wire_message message = sender->state;

	message.span.index = span->index;
	message.span.lost = span->lost;
	message.span.cause = span->cause;
	message.inexact_gaps += span->inexact;
	return send_data(sender, &message, NULL);
}

static int send_frames(struct dmaring_sink *sink, const void *data, size_t frames)
{
	struct sender *sender = sink->state;
	struct wire_message message = sender->state;
	zmq_msg_t payload;
	int ret = dmaring_parcel_make(&sender->parcels, data, frames * sink->frame_bytes, &payload);

	if (ret)
		return ret;
	message.span.frames = frames;
	ret = send_data(sender, &message, &payload);
	zmq_msg_close(&payload);
	return ret;
}

static int sender_begin_span(struct dmaring_sink *sink, const struct dmaring_span *span)
{
	struct sender *sender = sink->state;
	struct wire_message *state = &sender->state;
	int ret = 0;

	if (sender->listener.is_raw)
		return 0;
	if (span->index + span->frames > WIRE_MAX_STREAM_BYTES / sink->frame_bytes)
		return dmaring_fail(EOVERFLOW, "%s: the network carries no index beyond 2^61 bytes",
				    sink->name);
	pthread_mutex_lock(&sender->lock);
	if (!(state->flags & WIRE_STARTED))
		state->span.index = state->first_index = span->index - span->lost;
	state->flags |= WIRE_STARTED;
	state->stream.frequency_hz = sink->info.stream.frequency_hz;
	if (span->time_ns || span->wall_ns) {
		state->span.time_index = span->time_index;
		state->span.time_ns = span->time_ns;
		state->span.wall_ns = span->wall_ns;
	}
	if (span_has_gap(span))
		ret = send_gap(sender, span);
	pthread_mutex_unlock(&sender->lock);
	return ret;
}

static int sender_write(struct dmaring_sink *sink, const void *data, size_t bytes, size_t *done)
{
	struct sender *sender = sink->state;
	int ret = 0;

	pthread_mutex_lock(&sender->lock);
	for (*done = 0; !ret && *done < bytes;) {
		size_t frames =
			min_u64((bytes - *done) / sink->frame_bytes, sender->message_frames);

		ret = send_frames(sink, (const char *)data + *done, frames);
		*done += ret ? 0 : frames * sink->frame_bytes;
	}
	pthread_mutex_unlock(&sender->lock);
	return ret;
}

static int sender_ready(struct dmaring_sink *sink)
{
	struct sender *sender = sink->state;
	bool ready;

	pthread_mutex_lock(&sender->lock);
	serve(sender);
	ready = is_ready(sender);
	pthread_mutex_unlock(&sender->lock);
	return ready ? 1 : check_patience(sender, sender->opened_ns);
}

/*
 * Stays, repeating END, until every receiver has said BYE. One that has not may be slow, cut off,
 * or a program that never says it.
 */
static int see_off(struct sender *sender)
{
	const struct listener *listener = &sender->listener;
	uint64_t moved_ns = 0, busy_ns = monotonic_ns();
	size_t queued = SIZE_MAX;
	int ret = 0;

	for (; !ret; wait_for_subscriptions(sender)) {
		size_t left = dmaring_parcels_lent(&sender->parcels);
		uint64_t now_ns = monotonic_ns();

		serve(sender);
		moved_ns = left < queued ? now_ns : moved_ns;
		busy_ns = left || listener->callers ? now_ns : busy_ns;
		queued = left;
		if (!listener->receivers && !listener->callers && listener->absent <= 0)
			break;
		if (now_ns - busy_ns >= LINGER_NS)
			break;
		if (!is_live(sender) && listener->receivers && !is_stopping(sender))
			ret = check_patience(sender, moved_ns);
		else if (now_ns - moved_ns >= DRAIN_NS)
			break;
	}
	return ret;
}

static int sender_finish(struct dmaring_sink *sink)
{
	struct sender *sender = sink->state;
	struct wire_message *state = &sender->state;
	int ret;

	pthread_mutex_lock(&sender->lock);
	state->flags |= WIRE_END | (sink->whole && !sink->failure.ret ? 0 : WIRE_ABORTED);
	if (state->flags & WIRE_STARTED)
		state->span.index = min_u64(account_end(&sink->ledger.account),
					    WIRE_MAX_STREAM_BYTES / sink->frame_bytes);
	sender->heartbeat_due_ns = 0;
	ret = see_off(sender);
	pthread_mutex_unlock(&sender->lock);
	return ret;
}

static void sender_close(struct dmaring_sink *sink)
{
	struct sender *sender = sink->state;

	if (!sender)
		return;
	atomic_store(&sender->closing, true);
	if (sender->has_keeper)
		pthread_join(sender->keeper, NULL);
	dmaring_listener_close(&sender->listener);
	dmaring_parcels_free(&sender->parcels);
	free(sender);
}

/* A board that has just booted may have no randomness yet, and must not wait for it. */
static uint64_t new_stream_id(void)
{
	uint64_t id = 0;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = clock_ns(CLOCK_REALTIME) ^ monotonic_ns() << 24 ^ (uint64_t)getpid() << 48;
	return id;
}

/* ZeroMQ bounds a queue in messages, so their size decides what the buffer covers. */
static int size_messages(struct sender *sender, size_t frame_bytes, uint64_t buffer_bytes)
{
	double bytes = sender->state.stream.rate_hz * LIVE_MESSAGE_S * (double)frame_bytes;

	if (!buffer_bytes)
		buffer_bytes = DEFAULT_BUFFER_BYTES;
	if (!is_live(sender) || bytes == 0 || bytes > WIRE_USUAL_PAYLOAD_BYTES)
		bytes = WIRE_USUAL_PAYLOAD_BYTES;
	if (is_live(sender))
		bytes = fmin(bytes, (double)buffer_bytes / MIN_QUEUE_MESSAGES);
	sender->message_frames = div_up(max_u64((uint64_t)bytes, MIN_PAYLOAD_BYTES), frame_bytes);
	sender->parcels.bytes = sender->message_frames * frame_bytes;
	if (!is_live(sender))
		return MIN_QUEUE_MESSAGES;
	return (int)min_u64(max_u64(buffer_bytes / sender->parcels.bytes, MIN_QUEUE_MESSAGES),
			    INT32_MAX);
}

static int sender_prepare(struct dmaring_sink *sink, const struct dmaring_sink_config *config)
{
	const struct dmaring_network_config none = { 0 };
	const struct dmaring_network_config *network = config->network ? config->network : &none;
	bool live = config->source ? dmaring_source_info(config->source)->live :
				     network->flags & DMARING_NETWORK_LIVE;
	bool is_raw = has_scheme(sink->name, LINK_RAW_SCHEME);
	struct sender *sender;

	if (!is_raw && !has_scheme(sink->name, LINK_SCHEME))
		return dmaring_fail(
			EINVAL,
			"%s: an output on the network is tcp://HOST:PORT or zmq+raw://HOST:PORT",
			sink->name);
	/* With the wrong option, the stream would only seem to be protected. */
	if (network->sender_key_path && !network->receiver_keys_path &&
	    !(config->source && dmaring_source_info(config->source)->link))
		return dmaring_fail(
			EINVAL,
			"%s: --sender-key is for a tcp:// source. An output takes --receiver-keys",
			sink->name);
	sender = sink->state = malloc(sizeof(*sender));
	if (!sender)
		return dmaring_fail_memory();
	*sender = (struct sender){
		.parcels.lock = PTHREAD_MUTEX_INITIALIZER,
		.source = config->source,
		.patience_ns = network->patience_ms * NS_PER_MS,
		.wanted_receivers = network->receivers,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.state.type = WIRE_HEARTBEAT,
		.state.flags = live ? WIRE_LIVE : 0,
		.state.stream_id = new_stream_id(),
		.state.stream = sink->info.stream,
	};
	/* Zeros would reach the receiver as samples. It gets the gap, and may fill that. */
	sink->fills &= is_raw;
	sink->info.link = &sender->listener.link;
	return dmaring_listener_open(&sender->listener, sink->name, network,
				     size_messages(sender, sink->frame_bytes, config->buffer_bytes),
				     live);
}

static int sender_open(struct dmaring_sink *sink)
{
	struct sender *sender = sink->state;
	int ret = dmaring_listener_bind(&sender->listener);

	if (ret)
		return ret;
	sender->opened_ns = monotonic_ns();
	dmaring_link_set_option(sender->listener.socket, ZMQ_SNDTIMEO, TICK_MS);
	ret = start_thread(&sender->keeper, keep, sender);
	sender->has_keeper = !ret;
	return ret;
}

const struct sink_kind dmaring_network_sink = {
	.name = "network",
	.keeps_bits = true,
	.is_remote = true,
	.prepare = sender_prepare,
	.open = sender_open,
	.ready = sender_ready,
	.begin_span = sender_begin_span,
	.write = sender_write,
	.finish = sender_finish,
	.close = sender_close,
};
