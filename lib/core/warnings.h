/* SPDX-License-Identifier: MIT */
/* What may be wrong with a source's stream although its account is clean. Private. */
#ifndef DMARING_CORE_WARNINGS_H
#define DMARING_CORE_WARNINGS_H

#include "core/backend.h"
#include "core/shortfall.h"

#include <stdatomic.h>

struct dmaring_warnings {
	/* The reader's own. */
	struct shortfall shortfall; /* its rate is 0 unless the stream is compared with it */
	bool frames_can_slip;
	bool slipped; /* by a gap that no frame has followed yet */

	/* For any thread. */
	atomic_bool start_phase;
	_Atomic uint64_t
		gap_phase_index; /* of the first frame after such a gap; UINT64_MAX if none */
	_Atomic uint64_t missing_frames;
};

/* Takes @stream's frame_phase back if its frames, of @unit_bytes, are too short to slip. */
void dmaring_warnings_init(struct dmaring_warnings *warnings, const struct dmaring_backend *backend,
			   struct dmaring_stream *stream, size_t unit_bytes);

/* Once the backend has started. */
void dmaring_warnings_start(struct dmaring_warnings *warnings,
			    const struct dmaring_backend *backend,
			    const struct dmaring_stream *stream);

/* For each span, once it has its verdict. */
void dmaring_warnings_add(struct dmaring_warnings *warnings, const struct dmaring_backend *backend,
			  const struct dmaring_span *span);

void dmaring_warnings_end(struct dmaring_warnings *warnings);

/* As dmaring_source_warning(). */
bool dmaring_warnings_text(const struct dmaring_warnings *warnings,
			   const struct dmaring_stream *stream, uint32_t kind, char *text,
			   size_t text_bytes);

#endif /* DMARING_CORE_WARNINGS_H */
