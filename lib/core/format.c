// SPDX-License-Identifier: MIT
/* The names of formats and causes, and what makes a stream's description valid. */
#include "core/format.h"

#include "core/error.h"
#include "core/util.h"

#include <math.h>
#include <strings.h>

/* clang-format off */
#define REAL_AND_COMPLEX(name, format) \
	{ "r" name, (format) }, { "c" name, (format) | DMARING_FORMAT_COMPLEX }
#define BOTH_ORDERS(name, format) \
	REAL_AND_COMPLEX(name "_le", format), \
	REAL_AND_COMPLEX(name "_be", (format) | DMARING_FORMAT_BIG_ENDIAN)
/* clang-format on */

static const struct {
	const char *name;
	uint32_t format;
} formats[] = {
	REAL_AND_COMPLEX("i8", DMARING_FORMAT_SIGNED | 1),
	REAL_AND_COMPLEX("u8", DMARING_FORMAT_UNSIGNED | 1),
	BOTH_ORDERS("i16", DMARING_FORMAT_SIGNED | 2),
	BOTH_ORDERS("u16", DMARING_FORMAT_UNSIGNED | 2),
	BOTH_ORDERS("i24", DMARING_FORMAT_SIGNED | 3),
	BOTH_ORDERS("u24", DMARING_FORMAT_UNSIGNED | 3),
	BOTH_ORDERS("i32", DMARING_FORMAT_SIGNED | 4),
	BOTH_ORDERS("u32", DMARING_FORMAT_UNSIGNED | 4),
	BOTH_ORDERS("f32", DMARING_FORMAT_FLOAT | 4),
	BOTH_ORDERS("f64", DMARING_FORMAT_FLOAT | 8),
};

int dmaring_format_parse(const char *name, uint32_t *format)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t length = strlen(formats[i].name);
		const char *rest;

		if (strncasecmp(name, formats[i].name, length) != 0)
			continue;
		/* Single bytes have no order, but some programs write one. */
		rest = name + length;
		if (!*rest || (format_word_bytes(formats[i].format) == 1 &&
			       (!strcasecmp(rest, "_le") || !strcasecmp(rest, "_be")))) {
			*format = formats[i].format;
			return 0;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t length = strlen(name);

		if (!strncasecmp(name, formats[i].name, length) && formats[i].name[length] == '_')
			return dmaring_fail(EINVAL, "the format '%s' needs a byte order, as in %s",
					    name, formats[i].name);
	}
	return dmaring_fail(
		EINVAL,
		"unknown format '%s'. A format is r (real) or c (complex), then i8, u8, i16, u16, i24, u24, i32, u32, f32 or f64, then _le or _be if wider than a byte: ci16_le, cu8, rf32_le",
		name);
}

const char *dmaring_format_name(uint32_t format)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (formats[i].format == format)
			return formats[i].name;
	}
	return NULL;
}

size_t dmaring_format_sample_bytes(uint32_t format)
{
	return (size_t)format_word_bytes(format) * format_parts(format);
}

size_t dmaring_stream_frame_bytes(const struct dmaring_stream *stream)
{
	return dmaring_format_sample_bytes(stream->format) * stream->channels;
}

int dmaring_stream_check(const struct dmaring_stream *stream)
{
	const char *name = dmaring_format_name(stream->format);
	unsigned int word_bits = 8 * format_word_bytes(stream->format);

	if (!name)
		return dmaring_fail(EINVAL, "%#x is not a sample format", stream->format);
	if (stream->channels < 1 || stream->channels > DMARING_MAX_STREAM_CHANNELS)
		return dmaring_fail(EINVAL, "%u channels: there must be 1 to %d", stream->channels,
				    DMARING_MAX_STREAM_CHANNELS);
	if ((stream->bits || stream->shift) && (stream->format & DMARING_FORMAT_FLOAT))
		return dmaring_fail(EINVAL, "--bits is for integer formats, and %s is not one",
				    name);
	if ((uint64_t)stream_bits(stream) + stream->shift > word_bits)
		return dmaring_fail(EINVAL, "%u bits at shift %u do not fit the %u-bit words of %s",
				    stream_bits(stream), stream->shift, word_bits, name);
	if (!isfinite(stream->rate_hz) || stream->rate_hz < 0)
		return dmaring_fail(EINVAL, "the rate must be positive, not %g", stream->rate_hz);
	if (!isfinite(stream->frequency_hz))
		return dmaring_fail(EINVAL, "the frequency must be finite");
	if (stream->loss_detection > DMARING_DETECTION_EXACT ||
	    stream->frame_phase > DMARING_PHASE_UNKNOWN)
		return dmaring_fail(
			EINVAL,
			"struct dmaring_stream has an unknown loss_detection (%u) or frame_phase (%u). Start it from { 0 }",
			stream->loss_detection, stream->frame_phase);
	return dmaring_check_reserved(stream, "struct dmaring_stream");
}

const char *dmaring_loss_detection_name(uint32_t detection)
{
	static const char *const names[] = {
		[DMARING_DETECTION_NONE] = "none",
		[DMARING_DETECTION_INEXACT] = "inexact",
		[DMARING_DETECTION_EXACT] = "exact",
	};

	return detection < ARRAY_SIZE(names) ? names[detection] : NULL;
}

const char *dmaring_frame_phase_name(uint32_t phase)
{
	static const char *const names[] = {
		[DMARING_PHASE_UNTIL_LOSS] = "until-loss",
		[DMARING_PHASE_UNKNOWN] = "unknown",
	};

	return phase < ARRAY_SIZE(names) ? names[phase] : NULL;
}

const char *dmaring_cause_name(uint32_t cause)
{
	static const char *const names[] = {
		[DMARING_CAUSE_NONE] = "none",
		[DMARING_CAUSE_OVERRUN] = "overrun",
		[DMARING_CAUSE_FPGA] = "fpga",
		[DMARING_CAUSE_DMA] = "dma",
		[DMARING_CAUSE_UNFINISHED] = "unfinished",
		[DMARING_CAUSE_RECORDED] = "recorded",
		[DMARING_CAUSE_SINK] = "sink",
		[DMARING_CAUSE_SUSPEND] = "suspend",
		[DMARING_CAUSE_NETWORK] = "network",
		[DMARING_CAUSE_RESTART] = "restart",
		[DMARING_CAUSE_QUIET] = "quiet",
	};

	return cause < ARRAY_SIZE(names) ? names[cause] : "unknown";
}
