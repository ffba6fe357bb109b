// SPDX-License-Identifier: MIT
/* Adds spans to an account, and merges adjacent gaps. For a live stream it drops the oldest. */
#include "core/ledger.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/util.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define REMEMBERED_GAPS 8192

int dmaring_span_check(const struct dmaring_span *span, bool started, uint64_t next_index)
{
	if (span->lost > span->index || span->index > MAX_INDEX || (span->frames && !span->data))
		return dmaring_fail(EINVAL,
				    "a span at index %" PRIu64 " with %" PRIu64
				    " lost before it and %s data is impossible",
				    span->index, span->lost, span->data ? "its" : "no");
	if (started && span->index - span->lost != next_index)
		return dmaring_fail(EINVAL,
				    "a span starts at index %" PRIu64
				    ", but the one before it ended at %" PRIu64
				    ". Count what lies between them in `lost`",
				    span->index - span->lost, next_index);
	return dmaring_check_reserved(span, "struct dmaring_span");
}

static int add_gap(struct dmaring_ledger *ledger, const struct dmaring_span *span)
{
	struct dmaring_account *account = &ledger->account;
	uint64_t index = span->index - span->lost;
	int ret;

	account->inexact |= span->inexact;
	account->quiet += span_is_quiet(span) ? span->lost : 0;
	if (account->gap_count) {
		struct dmaring_gap *last = &ledger->gaps[account->gap_count - 1];

		if (last->index + last->length == index &&
		    is_quiet(last->cause, last->inexact) == span_is_quiet(span)) {
			last->length += span->lost;
			last->inexact |= span->inexact;
			return 0;
		}
	}
	if (ledger->forgets && account->gap_count == 2 * (size_t)REMEMBERED_GAPS) {
		memcpy(ledger->gaps, ledger->gaps + REMEMBERED_GAPS,
		       REMEMBERED_GAPS * sizeof(*ledger->gaps));
		account->gap_count = REMEMBERED_GAPS;
		account->earlier_gaps += REMEMBERED_GAPS;
	}
	ret = dmaring_reserve(&ledger->gaps, &ledger->gap_capacity, account->gap_count + 1,
			      sizeof(*ledger->gaps));
	if (ret)
		return ret;
	account->gaps = ledger->gaps;
	account->quiet_gaps += span_is_quiet(span);
	ledger->gaps[account->gap_count++] = (struct dmaring_gap){
		.index = index,
		.length = span->lost,
		.cause = span->cause,
		.inexact = span->inexact,
	};
	return 0;
}

int dmaring_ledger_add(struct dmaring_ledger *ledger, const struct dmaring_span *span)
{
	struct dmaring_account *account = &ledger->account;
	int ret = dmaring_span_check(span, ledger->started, account_end(account));

	if (!ret && span_has_gap(span))
		ret = add_gap(ledger, span);
	if (ret)
		return ret;
	if (!ledger->started)
		account->first_index = span->index - span->lost;
	ledger->started = true;
	account->delivered += span->frames;
	account->lost += span->lost;
	return 0;
}

int dmaring_ledger_cut(struct dmaring_ledger *ledger, uint64_t delivered, uint32_t cause)
{
	struct dmaring_account *account = &ledger->account;
	struct dmaring_span rest = { .index = account_end(account), .cause = cause };

	if (delivered >= account->delivered)
		return 0;
	for (; account->gap_count; account->gap_count--) {
		const struct dmaring_gap *last = &ledger->gaps[account->gap_count - 1];
		uint64_t lost_before = account->lost - last->length;

		if (last->index - account->first_index - lost_before <= delivered)
			break;
		account->lost = lost_before;
		rest.inexact |= last->inexact;
		if (is_quiet(last->cause, last->inexact)) {
			account->quiet -= last->length;
			account->quiet_gaps--;
		}
	}
	account->delivered = delivered;
	rest.lost = rest.index - account_end(account);
	return dmaring_ledger_add(ledger, &rest);
}

static bool same_gap(const struct dmaring_gap *a, const struct dmaring_gap *b)
{
	return a->index == b->index && a->length == b->length && a->cause == b->cause &&
	       a->inexact == b->inexact;
}

/* An account changes only from some gap onwards, so if one gap matches, all before it do. */
int dmaring_ledger_follow(struct dmaring_ledger *ledger, const struct dmaring_account *account)
{
	size_t same = min_u64(ledger->account.gap_count, account->gap_count);
	int ret = dmaring_reserve(&ledger->gaps, &ledger->gap_capacity, account->gap_count,
				  sizeof(*ledger->gaps));

	if (ret)
		return ret;
	while (same && !same_gap(&ledger->gaps[same - 1], &account->gaps[same - 1]))
		same--;
	for (size_t i = same; i < account->gap_count; i++)
		ledger->gaps[i] = account->gaps[i];
	ledger->account = *account;
	ledger->account.gaps = ledger->gaps;
	return 0;
}

void dmaring_ledger_free(struct dmaring_ledger *ledger)
{
	free(ledger->gaps);
}
