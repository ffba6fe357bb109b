/* SPDX-License-Identifier: MIT */
/*
 * What a stream of samples is made of: formats, frames, spans and gaps.
 *
 * A frame is one sample of every channel. Indices and lengths count frames.
 *
 * These rules hold in every dmaring header:
 *
 * - A function that fails returns a negative errno value and sets the message of
 *   dmaring_error(). -EINVAL always means that the caller's request was invalid. A function that
 *   fails to open an object leaves the caller's pointer unchanged.
 * - Structs never change size. New fields take the place of `reserved`, and zero selects the old
 *   behaviour, so start every struct from `{ 0 }` or a designated initialiser.
 * - Later releases may return causes and kinds that are not listed here, as values and strings.
 * - One thread at a time may use an object, unless its function says otherwise. Different objects
 *   need no lock between them.
 * - The library owns what a function returns by a const pointer. It is valid until its object is
 *   closed, unless the function says otherwise.
 */
#ifndef DMARING_STREAM_H
#define DMARING_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The message of this thread's last failed call. Valid until its next call into dmaring. */
const char *dmaring_error(void);

/* How errors, notes and warnings name a setting. */
enum dmaring_wording {
	DMARING_WORDING_C = 0, /* by its field or flag: rate_hz */
	DMARING_WORDING_COMMAND = 1, /* by the command's option: --rate */
	DMARING_WORDING_PYTHON = 2, /* by Python's keyword: rate= */
	DMARING_WORDING_SOAPYSDR = 3, /* by the SoapySDR device's argument: rate= */
};

/* Chooses the wording of later messages, in all threads. An unknown @wording is C's. */
void dmaring_set_wording(uint32_t wording);

/* The version of the library that is running, such as "0.1.0". */
const char *dmaring_version(void);

/* The most channels in a ring, on the network and in WAV; and the most in any other stream. */
#define DMARING_MAX_CHANNELS 4096
#define DMARING_MAX_STREAM_CHANNELS 65536

/*
 * A format is the size of a word in bytes, one kind, and flags. A real sample is one word; a
 * complex one is two, I then Q.
 */
enum {
	DMARING_FORMAT_WORD_BYTES = 0x00f,
	DMARING_FORMAT_SIGNED = 0x010,
	DMARING_FORMAT_UNSIGNED = 0x020,
	DMARING_FORMAT_FLOAT = 0x040,
	DMARING_FORMAT_COMPLEX = 0x100,
	DMARING_FORMAT_BIG_ENDIAN = 0x200,

	DMARING_RI16_LE = DMARING_FORMAT_SIGNED | 2,
	DMARING_RU32_LE = DMARING_FORMAT_UNSIGNED | 4,
	DMARING_RF32_LE = DMARING_FORMAT_FLOAT | 4,
	DMARING_RF64_LE = DMARING_FORMAT_FLOAT | 8,
	DMARING_CI16_LE = DMARING_FORMAT_COMPLEX | DMARING_RI16_LE,
	DMARING_CF32_LE = DMARING_FORMAT_COMPLEX | DMARING_RF32_LE,
	DMARING_CF64_LE = DMARING_FORMAT_COMPLEX | DMARING_RF64_LE,
};

/* Accepts SigMF's names, such as "ci16_le" and "cu8", and 24-bit ones, such as "ri24_le". */
int dmaring_format_parse(const char *name, uint32_t *format);

/* A static string, or NULL if @format is not valid. */
const char *dmaring_format_name(uint32_t format);

/* The size of one sample, which is two words if it is complex. */
size_t dmaring_format_sample_bytes(uint32_t format);

/* Whether frames that the FPGA drops when its FIFO overflows are detected. */
enum dmaring_loss_detection {
	DMARING_DETECTION_UNSTATED = 0, /* the source does not say */
	DMARING_DETECTION_NONE = 1, /* no: the account covers only what reached the ring */
	DMARING_DETECTION_INEXACT = 2, /* the FPGA flags them, and they are an inexact gap */
	DMARING_DETECTION_EXACT = 3, /* the FPGA counts them */
};

/* A static string: "none", "inexact" or "exact". NULL for any other value. */
const char *dmaring_loss_detection_name(uint32_t detection);

/* Whether each frame is known to start with the first word of channel 0. */
enum dmaring_frame_phase {
	DMARING_PHASE_KEPT = 0, /* yes, or the source does not say */
	DMARING_PHASE_UNTIL_LOSS = 1, /* yes, until an uncounted loss */
	DMARING_PHASE_UNKNOWN = 2, /* no: any channel may come first */
};

/* A static string: "until-loss" or "unknown". NULL for any other value. */
const char *dmaring_frame_phase_name(uint32_t phase);

struct dmaring_stream {
	uint32_t format;
	uint32_t channels;
	uint32_t bits; /* the converter's width, if narrower than the word; otherwise 0 */
	uint32_t shift; /* position of that converter's lowest bit */
	double rate_hz; /* frames a second; 0 if unknown */
	double frequency_hz; /* the frequency that 0 Hz in the stream represents; 0 if unknown */
	/* These describe the original source. Filters, the network and SigMF pass them on. */
	uint32_t loss_detection; /* enum dmaring_loss_detection */
	uint32_t frame_phase; /* enum dmaring_frame_phase */
	uint64_t reserved[3];
};

size_t dmaring_stream_frame_bytes(const struct dmaring_stream *stream);

/*
 * Converts frames to another format, real to real or complex to complex. Integers represent -1 to
 * 1. Results are rounded to the nearest and saturated; NaN becomes the integer for zero. Returns
 * how many words were saturated or were such a NaN.
 */
ssize_t dmaring_convert(const struct dmaring_stream *stream, const void *in, size_t frames,
			uint32_t out_format, void *out);

enum dmaring_cause {
	DMARING_CAUSE_NONE = 0,
	DMARING_CAUSE_OVERRUN = 1, /* the ring was overwritten before it was read */
	DMARING_CAUSE_FPGA = 2, /* the FPGA's FIFO overflowed */
	DMARING_CAUSE_DMA = 3, /* the DMA engine failed, or its position was unknown for too long */
	DMARING_CAUSE_UNFINISHED = 4, /* the stream ended and its tail could not be verified */
	DMARING_CAUSE_RECORDED = 5, /* a recording has a gap and does not say why */
	DMARING_CAUSE_SINK = 6, /* an output could not accept the frames */
	DMARING_CAUSE_SUSPEND = 7, /* the system slept */
	DMARING_CAUSE_NETWORK = 8, /* sent, or possibly sent, but not received */
	DMARING_CAUSE_RESTART = 9, /* the sender started again */
	DMARING_CAUSE_QUIET = 10, /* a trigger left the frames out, which is no fault */
};

/* A static string, such as "overrun"; "unknown" for any other value. */
const char *dmaring_cause_name(uint32_t cause);

/*
 * Frames [index - lost, index) are lost, and frames [index, index + frames) are at `data`.
 * Either part may be empty. Each span of a stream starts where the one before it ended.
 */
struct dmaring_span {
	const void *data;
	size_t frames;
	uint64_t index;
	uint64_t lost;
	uint32_t cause; /* enum dmaring_cause */
	/* More may be lost than `lost` says, even if that is 0. Later indices are lower bounds. */
	bool inexact;
	uint64_t time_ns; /* CLOCK_MONOTONIC when frame `time_index` arrived; 0 if unknown */
	uint64_t time_index;
	uint64_t wall_ns; /* CLOCK_REALTIME then, on the machine where it arrived; 0 if unknown */
	size_t plane_bytes; /* from one channel to the next in planar data; 0 if interleaved */
	/* Add this to the stream's frequency_hz, in case a sender or recording was retuned. */
	double shift_hz;
	uint64_t reserved[8];
};

struct dmaring_gap {
	uint64_t index;
	uint64_t length;
	uint32_t cause; /* enum dmaring_cause */
	bool inexact;
	uint64_t reserved[1];
};

/* A stream's totals and gaps so far, updated by its owner. delivered + lost covers all frames. */
struct dmaring_account {
	uint64_t first_index;
	uint64_t delivered;
	uint64_t lost;
	const struct dmaring_gap *gaps; /* in order; adjacent gaps are merged */
	size_t gap_count;
	/* A live stream lists at least its last 8,192 gaps. This counts those before them. */
	uint64_t earlier_gaps;
	bool inexact; /* at least one gap, listed or not, is inexact */
	/* The part of `lost`, and of all the gaps, that is exact and DMARING_CAUSE_QUIET. */
	uint64_t quiet, quiet_gaps;
	uint64_t reserved[6];
};

#ifdef __cplusplus
}
#endif

#endif /* DMARING_STREAM_H */
