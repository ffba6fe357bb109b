// SPDX-License-Identifier: MIT
/*
 * Measures the top speeds of the filter and the disk. Meanwhile a thread sleeps and wakes as the
 * ring's reader would, to measure wake-up latency under that load.
 */
#include "doctor/doctor.h"
#include "run/output-filter.h"
#include "status.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#define SLEEP_US 2000
#define SAMPLE_TAPS 1025
#define MAX_IN_FLIGHT 8
#define WRITE_BYTES (256 << 10)
#define MAX_BATCH_BYTES (64 * MIB)
#define MAX_FILE_BYTES (256 * MIB)
/* Below this many times the stream's rate, there is little room to catch up after a stall. */
#define SAFE_MARGIN 1.5

struct wake_probe {
	atomic_bool stop;
	double worst_s;
};

static void *sleep_and_wake(void *argument)
{
	struct wake_probe *wake_probe = argument;

	while (!wake_probe->stop) {
		double start_s = now_s();

		usleep(SLEEP_US);
		wake_probe->worst_s = fmax(wake_probe->worst_s, now_s() - start_s - SLEEP_US / 1e6);
	}
	return NULL;
}

/* Noise that a disk cannot compress, and that is finite and normal in any float format. */
static void fill_noise(uint8_t *bytes, size_t count)
{
	uint32_t state = 1;

	for (size_t i = 0; i < count; i++) {
		state = state * 1664525 + 1013904223;
		bytes[i] = (uint8_t)(state >> 24);
		if (i % 4 == 0 || i % 4 == 3)
			bytes[i] = (bytes[i] & 0x80) | 0x3f;
	}
}

static enum grade grade_margin(double speed, double need)
{
	return need == 0		  ? GRADE_NOTE :
	       speed < need		  ? GRADE_FAILURE :
	       speed < SAFE_MARGIN * need ? GRADE_WARNING :
					    GRADE_OK;
}

/* Keeps the filter's queue full, as the pipeline does. Sets *@speed in frames a second. */
static int time_filter(const struct doctor *doctor, struct dmaring_filter *filter, double *speed)
{
	const struct dmaring_filter_info *info = dmaring_filter_info(filter);
	size_t depth = info->queue_depth > MAX_IN_FLIGHT ? MAX_IN_FLIGHT :
		       info->queue_depth		 ? info->queue_depth :
							   1;
	struct dmaring_span in = { .frames = info->block_frames }, done;
	size_t in_bytes = in.frames * dmaring_stream_frame_bytes(&doctor->stream);
	size_t out_frames = dmaring_filter_max_output(filter, in.frames);
	uint8_t *noise = dmaring_filter_alloc(filter, in_bytes);
	size_t collected = 0, submitted = 0;
	void *out[MAX_IN_FLIGHT];
	double start_s = 0;
	int ret = 0;

	for (size_t i = 0; noise && i < depth; i++) {
		out[i] = dmaring_filter_alloc(
			filter, out_frames * dmaring_stream_frame_bytes(&info->stream));
		if (!out[i])
			return -ENOMEM;
	}
	if (!noise)
		return -ENOMEM;
	fill_noise(noise, in_bytes);
	in.data = noise;
	/* The first round pays for page faults and plans, and is not timed. */
	while (ret >= 0 && (collected < 3 * depth || now_s() - start_s < doctor->test_s / 2)) {
		for (; ret >= 0 && submitted < collected + depth; in.index += in.frames)
			ret = dmaring_filter_submit(filter, &in, out[submitted++ % depth],
						    out_frames, 0);
		if (ret >= 0)
			ret = dmaring_filter_collect(filter, &done);
		if (++collected == depth)
			start_s = now_s();
	}
	*speed = (double)(collected - depth) * (double)in.frames / (now_s() - start_s);
	return ret < 0 ? ret : 0;
}

static void grade_filter(struct doctor *doctor, const struct dmaring_filter_info *info,
			 double speed, bool is_asked)
{
	double rate_hz = doctor->stream.rate_hz;
	enum grade grade = grade_margin(speed, rate_hz);
	char margin[64] = "", work[64] = "its stages";

	if (rate_hz != 0)
		snprintf(margin, sizeof(margin), ", %.3g times the stream's rate", speed / rate_hz);
	if (!(doctor->settings->groups_given & OPTIONS_OF_LATER_STAGES))
		snprintf(work, sizeof(work), "%s%zu tap%s", is_asked ? "" : "a sample filter of ",
			 info->tap_count, plural(info->tap_count));
	finding(doctor, is_asked || grade == GRADE_OK ? grade : GRADE_NOTE, "filter",
		"%.4g MS/s a channel%s, through %s on the %s", speed / 1e6, margin, work,
		info->engine);
	if (is_asked && grade >= GRADE_WARNING)
		remedy("Use fewer taps (a wider --transition) or --select fewer channels, or send the stream to a faster host with tcp://");
}

static enum status measure_filter(struct doctor *doctor)
{
	const struct settings *settings = doctor->settings;
	bool is_asked = settings->groups_given & OPTIONS_OF_A_FILTER;
	struct dmaring_filter *filter = NULL;
	double sample_taps[SAMPLE_TAPS], speed = 0;
	struct output_filter made = { .config.taps = { .values = sample_taps,
						       .count = SAMPLE_TAPS } };
	enum status status =
		is_asked ? output_filter_make_one(&made, settings, doctor->stream.rate_hz) :
			   STATUS_OK;
	int ret = 0;

	for (size_t k = 0; k < SAMPLE_TAPS; k++)
		sample_taps[k] = 1.0 / SAMPLE_TAPS;
	if (!status)
		ret = dmaring_filter_open(&filter, &doctor->stream, &made.config,
					  &settings->engine);
	output_filter_free(&made);
	if (status)
		return status;
	if (ret == -EINVAL)
		return fail(ret);
	if (!ret)
		ret = time_filter(doctor, filter, &speed);
	if (ret) {
		finding(doctor, GRADE_FAILURE, "filter", "%s", dmaring_error());
		remedy("Try --engine cpu, fewer taps or fewer channels");
	} else {
		grade_filter(doctor, dmaring_filter_info(filter), speed, is_asked);
		if (is_asked)
			doctor->output = dmaring_filter_info(filter)->stream;
	}
	dmaring_filter_close(filter);
	return STATUS_OK;
}

/* Writes @bytes and syncs them. Sets errno if it fails. */
static bool write_batch(struct doctor *doctor, int fd, const void *noise, double bytes)
{
	for (bool synced = false; !synced;) {
		double start_s = now_s();
		ssize_t done = bytes > 0 ? write(fd, noise, WRITE_BYTES) : fdatasync(fd);

		if (done < 0)
			return false;
		synced = bytes <= 0;
		bytes -= (double)done;
		doctor->disk_stall_s = fmax(doctor->disk_stall_s, now_s() - start_s);
	}
	return true;
}

/* Syncs after each second's worth of the stream, as a recording does. Returns 0 or an errno. */
static int time_disk(struct doctor *doctor, int fd, double free_bytes, double *speed)
{
	double most = fmax(fmin(MAX_FILE_BYTES, free_bytes / 4), WRITE_BYTES);
	double need = bytes_per_second(&doctor->output), written = 0, held = 0, spent_s = 0;
	double batch = fmin(need != 0 ? fmax(need, MIB) : 8 * MIB, fmin(MAX_BATCH_BYTES, most));
	uint8_t *noise = malloc(WRITE_BYTES);
	int error = 0;

	if (!noise)
		return ENOMEM;
	fill_noise(noise, WRITE_BYTES);
	batch = WRITE_BYTES * floor(batch / WRITE_BYTES);
	for (double start_s = now_s();
	     !error && (written == 0 || now_s() - start_s < doctor->test_s);) {
		double batch_s = now_s();

		if (!write_batch(doctor, fd, noise, batch))
			error = errno;
		spent_s += now_s() - batch_s;
		written += batch;
		held += batch;
		if (!error && held + batch > most) {
			error = ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET) ? errno : 0;
			held = 0;
		}
	}
	*speed = written / spent_s;
	free(noise);
	return error;
}

static void grade_disk(struct doctor *doctor, const struct statfs *disk, double free_bytes,
		       double speed)
{
	double need = bytes_per_second(&doctor->output);
	enum grade grade = grade_margin(speed, need);
	char margin[96] = "";

	if (need != 0)
		snprintf(margin, sizeof(margin), ", %.3g times the %.4g MB/s needed", speed / need,
			 need / 1e6);
	finding(doctor, grade, "disk", "%s takes %.1f MB/s%s; its worst stall was %.0f ms",
		doctor->directory, speed / 1e6, margin, ceil(doctor->disk_stall_s * 1e3));
	if (grade >= GRADE_WARNING)
		remedy("Use a faster disk, --decimate or a narrower --out-format, or send the stream to a host with tcp://");
	if (need != 0)
		finding(doctor, GRADE_NOTE, "space", "%s is free, enough for %.1f minutes",
			describe_size((uint64_t)free_bytes), free_bytes / need / 60);
	if ((uint32_t)disk->f_type == TMPFS_MAGIC || (uint32_t)disk->f_type == RAMFS_MAGIC) {
		finding(doctor, GRADE_WARNING, "disk", "%s is in memory, and a reboot empties it",
			doctor->directory);
		remedy("Name a DIRECTORY on the disk that you will record to");
	} else if (disk->f_type == MSDOS_SUPER_MAGIC) {
		finding(doctor, GRADE_NOTE, "disk",
			"a file on FAT ends at 4 GiB, so a longer recording goes on in dated files");
	}
}

static void measure_disk(struct doctor *doctor)
{
	double speed = 0, free_bytes = 0;
	struct statfs disk = { 0 };
	char path[PATH_MAX];
	int fd, error;

	snprintf(path, sizeof(path), "%s/.dmaring-doctor-XXXXXX", doctor->directory);
	fd = mkostemp(path, O_CLOEXEC);
	/* Unlinked at once, so that it is removed however the process ends. */
	error = fd < 0 || unlink(path) || fstatfs(fd, &disk) ? errno : 0;
	if (!error) {
		free_bytes = (double)disk.f_bavail * (double)disk.f_bsize;
		/* ramfs gives no size. */
		if (!disk.f_blocks)
			free_bytes = meminfo_bytes("MemAvailable:");
		error = time_disk(doctor, fd, free_bytes, &speed);
	}
	if (fd >= 0)
		close(fd);
	if (!error) {
		grade_disk(doctor, &disk, free_bytes, speed);
		return;
	}
	finding(doctor, doctor->directory_is_given ? GRADE_FAILURE : GRADE_WARNING, "disk",
		"cannot write in %s: %s", doctor->directory, strerror(error));
	remedy("Name a DIRECTORY that exists, that you may write to, and that has room");
}

enum status measure_speeds(struct doctor *doctor)
{
	uint32_t out_format = doctor->settings->output.sink.format;
	struct wake_probe wake_probe = { 0 };
	enum status status;
	pthread_t thread;

	if (start_masked_thread(&thread, sleep_and_wake, &wake_probe))
		return STATUS_FAILED;
	doctor->output = doctor->stream;
	status = measure_filter(doctor);
	if (out_format)
		doctor->output.format = out_format;
	if (!status)
		measure_disk(doctor);
	wake_probe.stop = true;
	pthread_join(thread, NULL);
	doctor->wake_delay_s = wake_probe.worst_s;
	return status;
}
