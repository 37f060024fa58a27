/* Host banks: that each allocator is what its name says, and what the CPU gets out of it. */
#include "suites/suites.h"

#include "base/size.h"
#include "base/text.h"
#include "bench/gpu/devices.h"
#include "bench/gpu/variants.h"
#include "bench/memory/journal.h"
#include "bench/memory/options.h"
#include "bench/memory/recording.h"
#include "bench/memory/vector.h"
#include "machine/host.h"
#include "synth/quant.h"

#define COPY_BYTES (256 * MCK_MIB)

/*
 * The steps that each allocator must take. They repeat the allocators' own table on purpose, so
 * that a mistake there shows.
 */
static const struct route {
	const char *allocator;
	/* This is how the bank is mapped, or NULL if the GPU's driver allocates it. */
	const char *sharing;
	bool huge;
	const char *later_steps;
} ROUTES[] = {
	{ "pin-after-fill", "shared", false, "fill pin unpin" },
	{ "pin-after-fill-private", "private", false, "fill pin unpin" },
	{ "pin-after-fill-huge", "private", true, "fill pin unpin" },
	{ "cuda-host-alloc", NULL, false, "driver-allocate fill driver-free" },
	{ "pageable", "private", false, "fill" },
};

/* Adds @step to the route if this kernel shows it. Otherwise it notes that @what is hidden. */
static void expect_if_shown(struct mck_text *route, bool shown, const char *step, const char *what)
{
	if (shown)
		mck_text_add(route, "%s ", step);
	else
		mck_test_note("%s is not observable here", what);
}

static void check_route(const struct route *route, const struct mck_journal *journal)
{
	struct mck_text wanted = { "" };

	if (route->sharing) {
		expect_if_shown(&wanted, journal->shows_sharing, route->sharing,
				"whether a mapping is shared");
		if (route->huge)
			expect_if_shown(&wanted, journal->shows_huge_pages, "huge",
					"a request for huge pages");
		expect_if_shown(&wanted, journal->shows_residency, "lazy",
				"whether a mapping is lazy");
	}
	mck_text_add(&wanted, "%s", route->later_steps);
	if (strcmp(journal->steps, wanted.text) != 0)
		mck_test_fail("%s went \"%s\", and should go \"%s\"", route->allocator,
			      journal->steps, wanted.text);
}

static const struct route *route_of(const char *allocator)
{
	for (size_t i = 0; i < MCK_COUNT(ROUTES); i++)
		if (strcmp(ROUTES[i].allocator, allocator) == 0)
			return &ROUTES[i];
	mck_test_fail("%s has no route to check it against", allocator);
}

/* Makes and releases one bank, counts it in the results, and returns the steps that it took. */
static struct mck_journal watch_one_bank(const struct mck_bank_variant *variant)
{
	const struct mck_params params = mck_variant_params(variant, NULL);
	struct mck_journal journal;
	struct mck_error err;

	mck_must(mck_journal_record(&journal, variant->plan, &err), &err);
	mck_record_value("banks", &params, 1);
	return journal;
}

START_TEST(routing)
{
	const struct mck_bank_rounds rounds = mck_prepare_all_variants();

	for (size_t i = 0; i < rounds.variant_count; i++) {
		const struct mck_journal journal = watch_one_bank(&rounds.variants[i]);

		check_route(route_of(rounds.variants[i].plan.allocator->name), &journal);
	}
}
END_TEST

START_TEST(release)
{
	const struct mck_bank_rounds rounds = mck_prepare_all_variants();

	for (size_t i = 0; i < rounds.variant_count; i++) {
		const struct mck_journal journal = watch_one_bank(&rounds.variants[i]);

		if (journal.still_pinned || journal.still_mapped)
			mck_test_fail("%s left a bank %s", rounds.variants[i].plan.allocator->name,
				      journal.still_pinned ? "pinned" : "mapped");
		if (journal.release_is_hidden)
			mck_test_note(
				"whether the driver gave its pages back is not observable here");
	}
}
END_TEST

START_TEST(copy)
{
	struct mck_bank_rounds rounds = mck_prepare_all_variants();
	struct mck_rates rates;
	struct mck_error err;

	rounds.bank_bytes = 2 * COPY_BYTES;
	mck_must(mck_cpu_copy_measure(&rounds, &rates, &err), &err);
	mck_record_rates(&rounds, &rates, NULL);
	mck_record_banks(&rounds, NULL);
	mck_note_differences(&rounds, &rates, "one thread");
}
END_TEST

static void gather_by_allocator(struct mck_bank_rounds *rounds,
				const struct mck_expert_shape *shape)
{
	struct mck_params params = { 0 };
	struct mck_rates rates;
	struct mck_error err;

	mck_must(mck_gather_on_node(rounds, shape, mck_bank_options.numa_node, &rates, &err), &err);
	mck_params_text(&params, "quant", shape->quant);
	mck_record_rates(rounds, &rates, &params);
	mck_record_banks(rounds, &params);
	mck_test_note("%s: experts of %s bytes in %zu tensors, in a bank of %s, by %s loads on "
		      "%zu cores",
		      shape->quant, mck_count_text(mck_shape_bytes(shape)).text, shape->piece_count,
		      mck_size_text(rounds->bank_bytes).text, mck_vector_readers()->name,
		      mck_host_cores());
	mck_note_differences(rounds, &rates, shape->quant);
}

/* Makes a variant for each NUMA node, the local one first. Returns whether there are several. */
static bool prepare_node_variants(struct mck_bank_rounds *rounds, uint64_t bank_bytes)
{
	uint64_t nodes[MCK_MAX_VARIANTS];
	const size_t node_count = mck_numa_nodes(nodes, MCK_MAX_VARIANTS);
	struct mck_bank_plan *local = &rounds->variants[0].plan;

	if (node_count < 2)
		return false;
	*rounds = mck_prepare_first_variant();
	local->numa_node = mck_numa_home();
	if (!mck_can_place(*local, bank_bytes))
		return false;
	for (size_t i = 0; i < node_count && rounds->variant_count < MCK_MAX_VARIANTS; i++) {
		struct mck_bank_plan remote = *local;

		remote.numa_node = nodes[i];
		if (remote.numa_node != local->numa_node && mck_can_place(remote, bank_bytes))
			rounds->variants[rounds->variant_count++].plan = remote;
	}
	return rounds->variant_count > 1;
}

static void gather_by_node(const struct mck_expert_shape *shape, uint64_t bank_bytes)
{
	struct mck_params params = { 0 };
	struct mck_bank_rounds rounds;
	struct mck_rates rates;
	struct mck_error err;

	if (!prepare_node_variants(&rounds, bank_bytes))
		return;
	const uint64_t local_node = rounds.variants[0].plan.numa_node;
	const int code = mck_gather_on_node(&rounds, shape, local_node, &rates, &err);

	/* A skip here would drop the figures by allocator, which are recorded already. */
	if (code == MCK_UNPROVEN) {
		mck_test_note("local against remote has no figure: %s", err.message);
		return;
	}
	mck_must(code, &err);
	mck_params_text(&params, "quant", shape->quant);
	mck_params_number(&params, "cpu_node", local_node);
	mck_record_rates(&rounds, &rates, &params);
	mck_record_banks(&rounds, &params);
	mck_note_differences(&rounds, &rates, "one node's cores");
}

START_TEST(gather)
{
	const struct mck_shapes shapes = mck_chosen_shapes();
	struct mck_bank_rounds rounds = mck_prepare_all_variants();

	for (size_t i = 0; i < shapes.count; i++)
		gather_by_allocator(&rounds, &shapes.items[i]);
	gather_by_node(&shapes.items[0], rounds.bank_bytes);
}
END_TEST

static const struct mck_case cases[] = {
	{ "memory.routing",
	  "Each allocator takes its own path, in order, and lazy mappings are lazy.",
	  .test = &routing },
	{ "memory.release", "A bank that is given back stays neither mapped nor pinned.",
	  .test = &release },
	{ "memory.copy", "One thread copies 256 MiB within a bank; each byte counts once.",
	  .test = &copy },
	{ "memory.gather", "All cores read randomly chosen experts from a bank, by allocator.",
	  .test = &gather },
	{ 0 },
};

static const struct mck_metric_description metrics[] = {
	{ { "banks", "count", MCK_BETTER_HIGHER, MCK_KIND_EXACT }, "Banks watched" },
	{ { "throughput", "MB/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Throughput" },
	{ { "against_default", "%", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Change from the first allocator" },
	{ { "allocate_time", "ms", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "Time to allocate" },
	{ { "fill_time", "ms", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "Time to fill" },
	{ { "pin_time", "ms", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "Time to pin" },
	{ { "huge_page_share", "%", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT }, "Share of huge pages" },
	{ { "obtained_node", "count", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Node that the bank was on" },
	{ { 0 }, NULL },
};

static const struct mck_param_description params[] = {
	{ .name = "bank_allocator", .choices.name_at = mck_allocator_name_at },
	{ .name = "pinned", .choices.words = MCK_WORDS("yes", "no", "unknown") },
	{ .name = "quant", .choices.name_at = mck_shape_name_at },
	{ .name = "numa_node" },
	{ .name = "cpu_node" },
	{ 0 },
};

const struct mck_suite mck_memory_suite = {
	.name = "memory",
	.cases = cases,
	.answer = &mck_memory_answer,
	.metrics = metrics,
	.params = params,
	.settings = MCK_SETTING_TABLES(mck_bank_settings, mck_gpu_settings),
	.open = mck_gpus_choose,
	.close = mck_gpus_forget,
};
