/* SPDX-License-Identifier: MIT */
/*
 * One interface to a bank's CPU and GPU engines. Private. It chooses between them, switches while
 * the stream runs, and owns the memory that they read and write.
 */
#ifndef DMARING_DSP_ENGINES_H
#define DMARING_DSP_ENGINES_H

#include "core/error.h"
#include "dsp/job.h"

struct engines;

/* Close *@engines even if this fails. */
int dmaring_engines_open(struct engines **engines, const struct plan *plan,
			 const struct dmaring_engine_config *config);

/* No job is touched after this, finished or not. Frees all buffers too. Takes NULL. */
void dmaring_engines_close(struct engines *engines);

/* Fills in the fields that are the same for every output. */
void dmaring_engines_describe(const struct engines *engines, struct dmaring_filter_info *info);

/* Fails in a forked child, or, unless @rooms is NULL, for memory that the GPU cannot address. */
int dmaring_engines_check(const struct engines *engines, const struct dmaring_span *in,
			  const struct dmaring_room *rooms);

/* The most input frames that a job may ever have. SIZE_MAX if there are no later stages. */
size_t dmaring_engines_max_job_frames(const struct engines *engines);

/* Settles which engine takes the next job. */
void dmaring_engines_choose(struct engines *engines);

/* The most input frames that a job may have on that engine. */
size_t dmaring_engines_job_frames(const struct engines *engines);

/* Finish jobs in the order in which they were started, and do not move them until then. */
int dmaring_engines_start(struct engines *engines, struct job *job);
int dmaring_engines_finish(struct engines *engines, struct job *job);

/* Fills the first stage's `next_head`, in host or device memory, before @job is started. */
int dmaring_engines_save_head(struct engines *engines, const struct job *job);

/* Safe from any thread. */
void *dmaring_engines_alloc(struct engines *engines, size_t bytes);
void dmaring_engines_free(struct engines *engines, void *memory);

#endif /* DMARING_DSP_ENGINES_H */
