#include "bench/gpu/variants.h"

#include "bench/gpu/devices.h"
#include "bench/memory/options.h"
#include "harness/case.h"

/* This also moves the calling thread to --numa-node. */
static struct mck_bank_plan plan_bank(const struct mck_allocator *allocator)
{
	const uint64_t node = mck_bank_options.numa_node;
	struct mck_error err;
	cpu_set_t cpus;

	mck_must(mck_cpus_allowed(node, &cpus, &err), &err);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	return (struct mck_bank_plan){ allocator, mck_pinner_for(allocator), node };
}

bool mck_can_place(struct mck_bank_plan plan, uint64_t bank_bytes)
{
	struct mck_error err;
	struct mck_bank bank;
	int code = mck_bank_check_room(plan.numa_node, bank_bytes, &err);

	if (code == 0)
		code = mck_bank_make(&bank, plan, MCK_HUGE_PAGE, NULL, NULL, &err);
	if (code == MCK_UNPROVEN) {
		mck_test_note("%s on node %" PRIu64 " has no figure: %s", plan.allocator->name,
			      plan.numa_node, err.message);
		return false;
	}
	mck_must(code, &err);
	mck_must(mck_bank_release(&bank, &err), &err);
	return true;
}

static void add_variants(struct mck_bank_rounds *rounds)
{
	const struct mck_words *named = &mck_bank_options.allocators;
	const bool has_gpu = mck_gpu_survey()->chosen_count > 0;

	*rounds = (struct mck_bank_rounds){ .seed = mck_settings.seed,
					    .round_count = mck_rounds(),
					    .progress = mck_progress() };
	for (size_t i = 0; named->count ? i < named->count : mck_allocators[i].name != NULL; i++) {
		const struct mck_allocator *allocator =
			named->count ? mck_allocator_find(named->items[i]) : &mck_allocators[i];

		if (!has_gpu && allocator->backing == MCK_BACKING_DRIVER && named->count)
			mck_test_note("%s is left out: it needs a GPU", allocator->name);
		/* With no GPU, "pageable" would only repeat "pin-after-fill-private". */
		if (has_gpu ||
		    (allocator->backing != MCK_BACKING_DRIVER && (allocator->pins || named->count)))
			rounds->variants[rounds->variant_count++].plan = plan_bank(allocator);
	}
	if (rounds->variant_count == 0)
		mck_test_skip("%s needs a GPU, and %s", named->items[0],
			      mck_gpu_survey()->absence.message);
}

static void note_weak_pinning(void)
{
	if (mck_gpu_survey()->registration != MCK_REGISTRATION_PINS)
		mck_test_note("%s", mck_registration_text(mck_gpu_survey()->registration));
}

/* The kernel may not show where a driver's pages are, which need not cost the others' figures. */
static void drop_unplaced_driver_variant(struct mck_bank_rounds *rounds)
{
	size_t kept = 0;

	for (size_t i = 0; i < rounds->variant_count; i++) {
		const struct mck_bank_plan plan = rounds->variants[i].plan;

		if (i == 0 || plan.numa_node == MCK_ANY_NODE ||
		    plan.allocator->backing != MCK_BACKING_DRIVER ||
		    mck_can_place(plan, MCK_HUGE_PAGE))
			rounds->variants[kept++].plan = plan;
	}
	rounds->variant_count = kept;
}

struct mck_bank_rounds mck_prepare_all_variants(void)
{
	struct mck_bank_rounds rounds;

	add_variants(&rounds);
	drop_unplaced_driver_variant(&rounds);
	if (mck_gpu_survey()->chosen_count == 0)
		mck_test_note("banks are not pinned, as no GPU is in use");
	note_weak_pinning();
	return rounds;
}

struct mck_bank_rounds mck_prepare_first_variant(void)
{
	struct mck_bank_rounds rounds;

	add_variants(&rounds);
	rounds.variant_count = 1;
	note_weak_pinning();
	return rounds;
}

struct mck_bank_rounds mck_prepare_pinned_variant(void)
{
	struct mck_bank_rounds rounds;

	add_variants(&rounds);
	for (size_t i = 0; i < rounds.variant_count; i++) {
		const struct mck_bank_plan plan = rounds.variants[i].plan;

		if (plan.pinner && plan.allocator->pins) {
			rounds.variants[0].plan = plan;
			rounds.variant_count = 1;
			note_weak_pinning();
			return rounds;
		}
	}
	mck_test_skip("it needs a pinned bank; add %s to --allocators",
		      mck_gpu_survey()->registration == MCK_REGISTRATION_UNSUPPORTED
			      ? "cuda-host-alloc"
			      : "pin-after-fill");
}
