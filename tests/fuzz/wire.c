// SPDX-License-Identifier: MIT
/*
 * Messages, through the decoder and into a stream. An input is a byte that sizes the reader's
 * frames, a byte that sizes its reads, then messages that each follow a 16-bit length.
 */
#include "core/ledger.h"
#include "fuzz.h"
#include "io/net-follower.h"

struct reader {
	struct follower follower;
	struct dmaring_ledger ledger;
	size_t unit_bytes, max_bytes;
	bool from_start, started, restarted;
};

static uint8_t byte_at(uint64_t position)
{
	return (uint8_t)(position % 251);
}

static void check_round_trip(const struct wire_message *message, size_t payload_bytes)
{
	char *bytes = calloc(1, WIRE_HEADER_BYTES + payload_bytes), again[WIRE_HEADER_BYTES];
	struct wire_message decoded;

	require(bytes);
	dmaring_wire_encode(message, bytes);
	require(dmaring_wire_decode(bytes, WIRE_HEADER_BYTES + payload_bytes, &decoded) == 1);
	dmaring_wire_encode(&decoded, again);
	require(!memcmp(bytes, again, sizeof(again)));
	free(bytes);
}

/* The ledger refuses a span that does not start where the last one ended. */
static void take_all(struct reader *reader)
{
	size_t unit = reader->unit_bytes;
	struct dmaring_extent extent;

	while (dmaring_follower_take(&reader->follower, reader->max_bytes, &extent)) {
		const struct dmaring_span span = {
			.data = extent.data,
			.frames = extent.bytes / unit,
			.index = extent.position / unit,
			.lost = extent.lost_bytes / unit,
			.inexact = extent.inexact,
		};

		require(extent.bytes <= reader->max_bytes);
		require(!(extent.bytes % unit + extent.position % unit + extent.lost_bytes % unit));
		require(!span_has_gap(&span) || extent.cause);
		require(!dmaring_ledger_add(&reader->ledger, &span));
		for (size_t i = 0; i < extent.bytes && !reader->restarted; i++)
			require(((const uint8_t *)extent.data)[i] == byte_at(extent.position + i));
	}
}

static void receive(struct reader *reader, char *bytes, size_t size)
{
	struct wire_message message;
	size_t frame_bytes, payload_bytes;

	if (dmaring_wire_decode(bytes, size, &message) <= 0)
		return;
	frame_bytes = dmaring_stream_frame_bytes(&message.stream);
	payload_bytes = message.span.frames * frame_bytes;
	require((const char *)message.span.data + payload_bytes == bytes + size);
	check_round_trip(&message, payload_bytes);
	for (size_t i = 0; i < payload_bytes; i++)
		bytes[size - payload_bytes + i] =
			(char)byte_at(message.span.index * frame_bytes + i);

	if (!reader->started) {
		dmaring_follower_init(&reader->follower, &message, reader->from_start);
		require(!dmaring_follower_start(&reader->follower, reader->unit_bytes));
		reader->started = true;
	}
	reader->restarted |= message.stream_id != reader->follower.stream_id;
	dmaring_follower_feed(&reader->follower, &message);
	take_all(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader reader = { 0 };

	if (size < 2)
		return 0;
	reader.unit_bytes = data[0] % 16 + 1;
	reader.from_start = data[0] & 16;
	reader.max_bytes = reader.unit_bytes * (data[1] + 1);
	for (size_t at = 2; at + 2 <= size && !reader.follower.ended;) {
		size_t length = min_u64(data[at] | data[at + 1] << 8, size - at - 2);
		char *bytes = copy_of(data + at + 2, length, false);

		receive(&reader, bytes, length);
		free(bytes);
		at += 2 + length;
		/* An empty message stands for a time-out. */
		if (!length && reader.started) {
			reader.restarted |= !reader.follower.begun;
			dmaring_follower_doubt(&reader.follower, DMARING_CAUSE_NETWORK);
			take_all(&reader);
		}
	}
	dmaring_follower_free(&reader.follower);
	dmaring_ledger_free(&reader.ledger);
	return 0;
}
