/* SPDX-License-Identifier: MIT */
/* Keeps the account of a stream, span by span. Private. A zeroed ledger is an empty one. */
#ifndef DMARING_CORE_LEDGER_H
#define DMARING_CORE_LEDGER_H

#include <dmaring/stream.h>

/* Indices are signed in SigMF and in the filter, which also looks a little way ahead. */
#define MAX_INDEX (UINT64_C(1) << 62)

struct dmaring_ledger {
	struct dmaring_account account;
	struct dmaring_gap *gaps;
	size_t gap_capacity;
	bool started;
	bool forgets; /* drops its oldest gaps, since the stream may run for ever */
};

static inline bool span_has_gap(const struct dmaring_span *span)
{
	return span->lost || span->inexact;
}

static inline bool is_quiet(uint32_t cause, bool inexact)
{
	return cause == DMARING_CAUSE_QUIET && !inexact;
}

/* Such a gap is never merged with one that is a fault. */
static inline bool span_is_quiet(const struct dmaring_span *span)
{
	return span->lost && is_quiet(span->cause, span->inexact);
}

/* A span that is only @gap. */
static inline struct dmaring_span span_of_gap(const struct dmaring_gap *gap)
{
	return (struct dmaring_span){ .index = gap->index + gap->length,
				      .lost = gap->length,
				      .cause = gap->cause,
				      .inexact = gap->inexact };
}

static inline uint64_t account_end(const struct dmaring_account *account)
{
	return account->first_index + account->delivered + account->lost;
}

/* Refuses a span that does not start at @next_index. */
int dmaring_span_check(const struct dmaring_span *span, bool started, uint64_t next_index);

int dmaring_ledger_add(struct dmaring_ledger *ledger, const struct dmaring_span *span);

/* Recounts every frame after the first @delivered as lost. */
int dmaring_ledger_cut(struct dmaring_ledger *ledger, uint64_t delivered, uint32_t cause);

/* Copies @account into @ledger. Only the gaps that changed since the last call are copied. */
int dmaring_ledger_follow(struct dmaring_ledger *ledger, const struct dmaring_account *account);

void dmaring_ledger_free(struct dmaring_ledger *ledger);

#endif /* DMARING_CORE_LEDGER_H */
