// SPDX-License-Identifier: MIT
/* The loop around liquid-dsp's polyphase channelizer, for liquid.py. */
#include <complex.h>
#include <liquid/liquid.h>
#include <stddef.h>

void peer_channelize(firpfbch_crcf channelizer, size_t bands, float complex *in, size_t frames,
		     float complex *out);

void peer_channelize(firpfbch_crcf channelizer, size_t bands, float complex *in, size_t frames,
		     float complex *out)
{
	for (size_t at = 0; at + bands <= frames; at += bands)
		firpfbch_crcf_analyzer_execute(channelizer, in + at, out + at);
}
