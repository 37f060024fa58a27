#include "bench/memory/rounds.h"

#include "base/size.h"
#include "pipeline/limits.h"
#include "support/mapping.h"
#include "support/random.h"
#include "support/sampling.h"

struct session {
	struct mck_bank_rounds *rounds;
	mck_bank_work_fn *work;
	void *context;
};

static void fill_piece(void *context, uint8_t *bytes, uint64_t offset)
{
	const struct mck_bank_rounds *rounds = context;

	mck_random_fill(rounds->seed, offset, bytes, MCK_HUGE_PAGE);
	mck_progress_add(rounds->progress, MCK_HUGE_PAGE);
}

static void fill(void *context, const struct mck_bank *bank)
{
	mck_bank_fill_pieces(bank, fill_piece, context);
}

void mck_rates_add(struct mck_rates *rates, const struct mck_bank_pass *pass, double mb_per_s)
{
	if (pass->timed)
		mck_samples_add(&rates->by_variant[pass->variant], mb_per_s);
}

static void keep_bank_facts(struct mck_bank_variant *variant, const struct mck_bank *bank,
			    uint64_t node)
{
	variant->obtained_node =
		variant->fill_ms.count == 0 || node == variant->obtained_node ? node : MCK_ANY_NODE;
	mck_samples_add(&variant->allocate_ms, (double)bank->allocate_ns / 1e6);
	mck_samples_add(&variant->fill_ms, (double)bank->fill_ns / 1e6);
	if (mck_plan_pinning(&bank->plan) == MCK_PINNED_YES &&
	    bank->plan.allocator->backing != MCK_BACKING_DRIVER)
		mck_samples_add(&variant->pin_ms, (double)bank->pin_ns / 1e6);
	if (mck_mapping_try_huge_pages() != MCK_HUGE_PAGES_HIDDEN)
		mck_samples_add(&variant->huge_percent, 100 * mck_bank_huge_share(bank));
}

static int run_pass(void *context, size_t number, bool timed, struct mck_error *err)
{
	const struct session *session = context;
	struct mck_bank_rounds *rounds = session->rounds;
	struct mck_bank_variant *variant = &rounds->variants[number];
	struct mck_bank bank;
	const struct mck_bank_pass pass = { .bank = &bank, .variant = number, .timed = timed };
	uint64_t node = MCK_ANY_NODE;

	MCK_TRY(mck_bank_make(&bank, variant->plan, rounds->bank_bytes, fill, rounds, err));
	int code = session->work(session->context, &pass, err);

	/* The kernel may have moved pages while they were read. */
	if (code == 0)
		code = mck_bank_locate(&bank, &node, err);
	if (code < 0) {
		mck_bank_close(&bank);
		return mck_fail(err, code, "%s: %s", variant->plan.allocator->name, err->message);
	}
	if (timed)
		keep_bank_facts(variant, &bank, node);
	return mck_bank_release(&bank, err);
}

int mck_bank_rounds_run(struct mck_bank_rounds *rounds, mck_bank_work_fn *work, void *context,
			struct mck_error *err)
{
	struct session session = { rounds, work, context };

	if (rounds->bank_bytes > mck_buffer_budget())
		return mck_fail(
			err, MCK_UNPROVEN,
			"a bank of %s would take over a quarter of the available memory; free some",
			mck_size_text(rounds->bank_bytes).text);
	for (size_t i = 0; i < rounds->variant_count; i++)
		rounds->variants[i] = (struct mck_bank_variant){ .plan = rounds->variants[i].plan };
	mck_progress_start(rounds->progress, "filling and reading banks",
			   rounds->bank_bytes * rounds->variant_count * (rounds->round_count + 1));
	return mck_sample(run_pass, &session, rounds->variant_count, rounds->round_count, err);
}

uint64_t mck_stream_mismatch(uint64_t seed, uint64_t offset, const uint8_t *bytes, uint64_t length)
{
	uint8_t wanted[16384];

	for (uint64_t at = 0; at < length; at += sizeof(wanted)) {
		const uint64_t step = mck_min(length - at, sizeof(wanted));

		mck_random_fill(seed, offset + at, wanted, step);
		if (memcmp(wanted, bytes + at, step) == 0)
			continue;
		for (size_t i = 0;; i++)
			if (wanted[i] != bytes[at + i])
				return at + i;
	}
	return length;
}
