// SPDX-License-Identifier: MIT
/* GNU Radio's FFT filter, for gnuradio.py: the kernel alone, without the scheduler's overhead. */
#include <gnuradio/constants.h>
#include <gnuradio/filter/fft_filter.h>

using gr::filter::kernel::fft_filter_ccf;

extern "C" {

const char *gnuradio_version(void)
{
	static const std::string version = gr::version();

	return version.c_str();
}

/* Sets *@multiple to the number of outputs that each call must ask for a multiple of. */
fft_filter_ccf *gnuradio_open(const float *taps, size_t count, int decimation, int *multiple)
{
	const std::vector<float> vector(taps, taps + count);
	auto *filter = new fft_filter_ccf(decimation, vector);

	*multiple = filter->set_taps(vector);
	return filter;
}

void gnuradio_filter(fft_filter_ccf *filter, const gr_complex *in, gr_complex *out, int outputs)
{
	filter->filter(outputs, in, out);
}

void gnuradio_close(fft_filter_ccf *filter)
{
	delete filter;
}
}
