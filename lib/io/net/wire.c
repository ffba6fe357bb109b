// SPDX-License-Identifier: MIT
#include "io/net/wire.h"

#include "core/error.h"
#include "core/format.h"

#include <inttypes.h>

/* This layout is released, and must not change. core/format.h requires a little-endian CPU. */
struct header {
	char magic[4];
	uint8_t type;
	uint8_t version;
	uint16_t spare;
	uint32_t flags;
	uint32_t frames;
	uint64_t stream_id;
	uint64_t index;
	uint64_t lost;
	uint64_t first_index;
	uint32_t inexact_gaps;
	uint32_t cause;
	char format[8];
	uint32_t channels;
	uint8_t bits;
	uint8_t shift;
	uint8_t loss_detection; /* these two were zeros, and ignored, before 0.2.0 */
	uint8_t frame_phase;
	double rate_hz;
	double frequency_hz;
	uint64_t time_index;
	uint64_t time_ns;
	uint64_t wall_ns;
	uint64_t age_ns;
	uint64_t unused;
};

_Static_assert(sizeof(struct header) == WIRE_HEADER_BYTES, "the header has no hidden padding");

#define refuse(...) dmaring_fail(EBADMSG, __VA_ARGS__)

void dmaring_wire_encode(const struct wire_message *message, void *bytes)
{
	const char *format = dmaring_format_name(message->stream.format);
	struct header header = {
		.magic = WIRE_MAGIC,
		.type = message->type,
		.version = WIRE_VERSION,
		.flags = message->flags,
		.frames = (uint32_t)message->span.frames,
		.stream_id = message->stream_id,
		.index = message->span.index,
		.lost = message->span.lost,
		.first_index = message->first_index,
		.inexact_gaps = message->inexact_gaps,
		.cause = message->span.cause,
		.channels = message->stream.channels,
		.bits = (uint8_t)message->stream.bits,
		.shift = (uint8_t)message->stream.shift,
		.loss_detection = (uint8_t)message->stream.loss_detection,
		.frame_phase = (uint8_t)message->stream.frame_phase,
		.rate_hz = message->stream.rate_hz,
		.frequency_hz = message->stream.frequency_hz,
		.time_index = message->span.time_index,
		.time_ns = message->span.time_ns,
		.wall_ns = message->span.wall_ns,
		.age_ns = message->age_ns,
	};

	memcpy(header.format, format, strnlen(format, sizeof(header.format)));
	memcpy(bytes, &header, sizeof(header));
}

static int decode_stream(const struct header *header, struct dmaring_stream *stream)
{
	char format[sizeof(header->format) + 1] = "";

	memcpy(format, header->format, sizeof(header->format));
	*stream = (struct dmaring_stream){
		.channels = header->channels,
		.bits = header->bits,
		.shift = header->shift,
		.rate_hz = header->rate_hz,
		.frequency_hz = header->frequency_hz,
	};
	/* Values from a later release are ignored. */
	if (dmaring_loss_detection_name(header->loss_detection))
		stream->loss_detection = header->loss_detection;
	if (dmaring_frame_phase_name(header->frame_phase))
		stream->frame_phase = header->frame_phase;
	/* The name is untrusted, so it stays out of the message. */
	if (dmaring_format_parse(format, &stream->format))
		return refuse("its format is unknown");
	if (stream->channels > DMARING_MAX_CHANNELS)
		return refuse("it has %u channels, and the limit is %d", stream->channels,
			      DMARING_MAX_CHANNELS);
	return dmaring_stream_check(stream) ? -EBADMSG : 0;
}

static int check_frames(const struct header *header, uint64_t frame_bytes, size_t payload_bytes)
{
	uint64_t max_index = WIRE_MAX_STREAM_BYTES / frame_bytes;
	bool has_span = header->frames || header->lost;

	if (payload_bytes > WIRE_MAX_PAYLOAD_BYTES)
		return refuse("it holds %zu bytes of samples, and the limit is 1 MiB",
			      payload_bytes);
	if (header->frames * frame_bytes != payload_bytes)
		return refuse("it holds %zu bytes, and claims %u frames of %" PRIu64, payload_bytes,
			      header->frames, frame_bytes);
	if (header->index > max_index - header->frames || header->time_index > max_index ||
	    header->lost > header->index || header->index - header->lost < header->first_index)
		return refuse("its indices are impossible");
	if (header->type == WIRE_DATA ? !(header->flags & WIRE_STARTED) : has_span)
		return refuse("its type contradicts what it holds");
	return 0;
}

int dmaring_wire_decode(const void *bytes, size_t size, const void *payload, size_t payload_bytes,
			struct wire_message *message)
{
	struct dmaring_stream stream;
	struct header header = { 0 };
	int ret;

	if (size < offsetof(struct header, spare) || memcmp(bytes, WIRE_MAGIC, 4) != 0)
		return refuse("it has no dmaring header. Is the sender's output zmq+raw://?");
	memcpy(&header, bytes, min_u64(size, sizeof(header)));
	if (header.version != WIRE_VERSION)
		return refuse("it is of version %u, and this release reads version %d",
			      header.version, WIRE_VERSION);
	if (header.type != WIRE_DATA && header.type != WIRE_HEARTBEAT)
		return 0;
	if (size < sizeof(header))
		return refuse("its header has only %zu bytes", size);
	if (header.flags & WIRE_CRITICAL_FLAGS)
		return refuse("its flags %#x need a later release", header.flags);
	ret = decode_stream(&header, &stream);
	if (!ret)
		ret = check_frames(&header, dmaring_stream_frame_bytes(&stream), payload_bytes);
	if (ret)
		return ret;

	*message = (struct wire_message){
		.type = header.type,
		.flags = header.flags,
		.stream_id = header.stream_id,
		.stream = stream,
		.first_index = header.first_index,
		.inexact_gaps = header.inexact_gaps,
		.age_ns = header.age_ns,
	};
	message->span = (struct dmaring_span){
		.data = payload,
		.frames = header.frames,
		.index = header.index,
		.lost = header.lost,
		.cause = header.cause,
		.time_ns = header.time_ns,
		.time_index = header.time_index,
		.wall_ns = header.wall_ns,
	};
	return 1;
}
