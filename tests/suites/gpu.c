/* From host banks to the GPU: that the bytes arrive, and how fast. */
#include "suites/suites.h"

#include "base/text.h"
#include "bench/disk/case_steps.h"
#include "bench/gpu/devices.h"
#include "bench/gpu/gather.h"
#include "bench/gpu/link_path.h"
#include "bench/gpu/roundtrip.h"
#include "bench/gpu/transfer.h"
#include "bench/gpu/variants.h"
#include "bench/memory/options.h"
#include "bench/memory/recording.h"
#include "harness/console.h"
#include "pipeline/choice.h"
#include "synth/quant.h"

/* Copies of this size must reach FLOOR_PERCENT of the link's rate. */
#define FLOOR_BYTES (64 * MCK_MIB)

enum { FLOOR_PERCENT = 60 };

static struct mck_params gpu_params(const struct mck_gpu *gpu)
{
	struct mck_params params = { 0 };

	mck_params_number(&params, "gpu", (uint64_t)gpu->index);
	return params;
}

/* With --numa-node, this records the node that each bank really was on. */
static void record_nodes(const struct mck_bank_rounds *rounds, const struct mck_params *common)
{
	if (mck_bank_options.numa_node != MCK_ANY_NODE)
		mck_record_nodes(rounds, common);
}

static struct mck_params variant_params(const struct mck_gpu *gpu,
					const struct mck_bank_variant *variant)
{
	const struct mck_params common = gpu_params(gpu);

	return mck_variant_params(variant, &common);
}

/* The sample makes the trip twice. Many allocations in between make the second reuse addresses. */
static void check_roundtrip(struct mck_gpu *gpu, const struct mck_workload *sample,
			    const struct mck_bank_variant *pinned)
{
	const struct mck_params params = variant_params(gpu, pinned);
	struct mck_roundtrip trip = { .gpu = gpu,
				      .workload = sample,
				      .io = mck_chosen_io.io,
				      .plan = pinned->plan,
				      .progress = mck_progress() };
	struct mck_error err;

	mck_must(mck_roundtrip_run(&trip, &err), &err);
	const bool first_trip_passed = trip.mismatched_experts == 0;

	if (first_trip_passed) {
		mck_must(mck_roundtrip_churn(&trip, mck_settings.seed, &err), &err);
		mck_must(mck_roundtrip_run(&trip, &err), &err);
	}
	mck_record_value("experts", &params, (double)trip.experts);
	mck_record_value("mismatched_experts", &params, (double)trip.mismatched_experts);
	if (trip.mismatched_experts > 0)
		mck_test_fail("%" PRIu64 " of %" PRIu64 " experts differ%s, first: %s",
			      trip.mismatched_experts, trip.experts,
			      first_trip_passed ? " after allocation churn" : "",
			      trip.first_mismatch.text);
}

START_TEST(roundtrip)
{
	struct mck_gpus *gpus = mck_require_gpus();
	const struct mck_bank_rounds pinned = mck_prepare_pinned_variant();
	struct mck_workload sample = mck_choose_sample(MCK_PREFER_STORE);
	struct mck_error err;

	mck_must(mck_workload_learn_expected(&sample, mck_progress(), &err), &err);
	for (size_t i = 0; i < gpus->count; i++)
		check_roundtrip(&gpus->items[i], &sample, &pinned.variants[0]);
	mck_workload_free(&sample);
}
END_TEST

/*
 * Reads the GPU's links under load. If they are hidden, it returns false and says why in
 * @why_not_judged.
 */
static bool watch_link(struct mck_gpu *gpu, const struct mck_bank_variant *pinned,
		       struct mck_link_path *path, struct mck_text *why_not_judged)
{
	const char *address = mck_gpu_survey()->driver.devices[gpu->index].address;
	struct mck_error err;
	const int code = mck_transfer_watch_link(gpu, address, pinned->plan, path, &err);

	if (code == MCK_LINK_HIDDEN) {
		*why_not_judged = mck_text_of("%s", err.message);
		return false;
	}
	mck_must(code, &err);
	return true;
}

static void record_link(const struct mck_gpu *gpu, const struct mck_bank_variant *pinned,
			const struct mck_link_path *path)
{
	const struct mck_params params = variant_params(gpu, pinned);
	const struct mck_link_state now = path->device.current;

	mck_record_value("link_speed", &params, now.speed);
	mck_record_value("link_width", &params, (double)now.width);
	if (mck_link_mb_per_s(path->narrowest.current) < mck_link_mb_per_s(now)) {
		mck_test_note("GPU %d is behind a narrower bridge, which runs at %s", gpu->index,
			      mck_link_text(path->narrowest.current).text);
		/*
		 * The bus id goes only to the terminal, since results must not identify the
		 * machine.
		 */
		mck_say("the narrower bridge above GPU %d is at bus id %s", gpu->index,
			path->narrowest.address);
	}
}

static void judge_link(const struct mck_gpu *gpu, const struct mck_link_path *path,
		       struct mck_text *why_not_judged)
{
	const struct mck_link_state now = path->device.current;
	const struct mck_link_state supported = mck_link_path_supported(path);

	if (!mck_link_is_below(now, supported))
		return;
	if (path->has_port)
		mck_test_fail("GPU %d runs at %s under load, and both ends support %s; "
			      "reseat it, and check the firmware's PCIe settings",
			      gpu->index, mck_link_text(now).text, mck_link_text(supported).text);
	*why_not_judged =
		mck_text_of("GPU %d runs at %s, below its own %s, but sysfs hides "
			    "what its slot supports",
			    gpu->index, mck_link_text(now).text, mck_link_text(supported).text);
}

START_TEST(link_under_load)
{
	struct mck_gpus *gpus = mck_require_gpus();
	const struct mck_bank_rounds pinned = mck_prepare_pinned_variant();
	struct mck_text why_not_judged = { "" };

	for (size_t i = 0; i < gpus->count; i++) {
		struct mck_gpu *gpu = &gpus->items[i];
		struct mck_link_path path;

		if (watch_link(gpu, &pinned.variants[0], &path, &why_not_judged)) {
			record_link(gpu, &pinned.variants[0], &path);
			judge_link(gpu, &path, &why_not_judged);
		}
	}
	/* This comes last, so that one GPU's hidden link does not excuse another's slow one. */
	if (why_not_judged.text[0])
		mck_test_not_applicable("%s", why_not_judged.text);
}
END_TEST

/* Returns the median MB/s of copies of FLOOR_BYTES to @gpu. */
static double measure_copy_rate(struct mck_gpu *gpu, struct mck_bank_rounds *pinned)
{
	const struct mck_transfer transfer = { .gpus = gpu,
					       .gpu_count = 1,
					       .direction = MCK_TO_DEVICE,
					       .size_count = 1,
					       .sizes = { FLOOR_BYTES } };
	const struct mck_params params = gpu_params(gpu);
	struct mck_copies copies;
	struct mck_error err;

	mck_must(mck_transfer_measure(&transfer, pinned, &copies, &err), &err);
	mck_record_rates(pinned, &copies.by_size[0].event, &params);
	record_nodes(pinned, &params);
	return mck_samples_median(&copies.by_size[0].event.by_variant[0]);
}

/*
 * Fails if @mb_per_s is below the floor. If sysfs does not show the link that would decide that, it
 * says so in @why_not_judged.
 */
static void fail_if_below_floor_percent(const struct mck_gpu *gpu,
					const struct mck_bank_variant *pinned,
					const struct mck_link_path *path, double mb_per_s,
					struct mck_text *why_not_judged)
{
	const struct mck_params params = variant_params(gpu, pinned);
	const struct mck_text link = mck_link_text(path->narrowest.current);
	const double percent = 100 * mb_per_s / mck_link_mb_per_s(path->narrowest.current);

	if (percent > 100) {
		*why_not_judged = mck_text_of(
			"copies outrun the PCIe link that sysfs shows, so it is not the real one");
	} else if (path->has_hidden_bridges) {
		const struct mck_text hidden =
			mck_text_of("the narrowest link of GPU %d is not observable here, as sysfs "
				    "hides its bridges; copies reach %.0f%% of the %s in sight",
				    gpu->index, percent, link.text);

		mck_test_note("%s", hidden.text);
		/* A hidden bridge can only be narrower, so it matters only to slow copies. */
		if (percent < FLOOR_PERCENT)
			*why_not_judged = hidden;
	} else {
		mck_record_value("link_share", &params, percent);
		if (percent < FLOOR_PERCENT)
			mck_test_fail(
				"pinned copies to GPU %d run at %.0f MB/s, %.0f%% of its %s link, "
				"and the floor is %d%%; check the IOMMU, and try --numa-node",
				gpu->index, mb_per_s, percent, link.text, FLOOR_PERCENT);
	}
}

START_TEST(h2d_floor)
{
	struct mck_gpus *gpus = mck_require_gpus();
	const bool has_profile_limit = mck_profile_has_limit(&mck_settings.profile, "gpu.floor");
	struct mck_bank_rounds pinned = mck_prepare_pinned_variant();
	struct mck_text why_not_judged = { "" };

	for (size_t i = 0; i < gpus->count; i++) {
		struct mck_gpu *gpu = &gpus->items[i];
		struct mck_link_path path;
		const bool link_is_shown =
			watch_link(gpu, &pinned.variants[0], &path, &why_not_judged);

		if (!link_is_shown && !has_profile_limit)
			continue;
		const double mb_per_s = measure_copy_rate(gpu, &pinned);

		if (link_is_shown)
			fail_if_below_floor_percent(gpu, &pinned.variants[0], &path, mb_per_s,
						    &why_not_judged);
	}
	if (why_not_judged.text[0] && !has_profile_limit)
		mck_test_not_applicable("%s; give gpu.floor a limit in a profile",
					why_not_judged.text);
}
END_TEST

static void record_size(const struct mck_bank_rounds *rounds, const struct mck_copy_rates *size,
			struct mck_params common)
{
	mck_params_number(&common, "block_bytes", size->bytes);
	mck_record_rates(rounds, &size->event, &common);
	for (size_t i = 0; i < rounds->variant_count; i++) {
		const struct mck_params params = mck_variant_params(&rounds->variants[i], &common);

		mck_record("wall_throughput", &params, size->wall.by_variant[i]);
	}
}

static void measure_transfer(const struct mck_transfer *transfer, struct mck_bank_rounds *rounds,
			     struct mck_params common)
{
	struct mck_copies copies;
	struct mck_error err;

	mck_must(mck_transfer_measure(transfer, rounds, &copies, &err), &err);
	record_nodes(rounds, &common);
	for (size_t i = 0; i < copies.size_count; i++) {
		record_size(rounds, &copies.by_size[i], common);
		if (copies.by_size[i].bytes == FLOOR_BYTES)
			mck_note_differences(
				rounds, &copies.by_size[i].event,
				mck_text_of("GPU %d at 64 MiB", transfer->gpus->index).text);
	}
}

/* Leaves out a size that is 0, or is there already. */
static void add_size(struct mck_transfer *transfer, uint64_t bytes)
{
	for (size_t i = 0; i < transfer->size_count; i++)
		if (transfer->sizes[i] == bytes)
			return;
	if (bytes > 0)
		transfer->sizes[transfer->size_count++] = bytes;
}

static void copy_each_size(struct mck_gpus *gpus, enum mck_direction direction)
{
	static const uint64_t sizes[] = { MCK_MIB, 4 * MCK_MIB, 16 * MCK_MIB, FLOOR_BYTES,
					  256 * MCK_MIB };
	const struct mck_expert_shape expert = mck_model_expert_shape();
	struct mck_bank_rounds rounds = mck_prepare_all_variants();
	struct mck_transfer transfer = { .gpu_count = 1, .direction = direction };

	for (size_t i = 0; i < MCK_COUNT(sizes); i++)
		add_size(&transfer, sizes[i]);
	add_size(&transfer, mck_shape_bytes(&expert));
	for (size_t i = 0; i < gpus->count; i++) {
		transfer.gpus = &gpus->items[i];
		measure_transfer(&transfer, &rounds, gpu_params(&gpus->items[i]));
	}
}

static void copy_to_all_at_once(struct mck_gpus *gpus)
{
	const struct mck_transfer transfer = { .gpus = gpus->items,
					       .gpu_count = gpus->count,
					       .direction = MCK_TO_DEVICE,
					       .size_count = 1,
					       .sizes = { FLOOR_BYTES } };
	struct mck_bank_rounds rounds = mck_prepare_first_variant();
	struct mck_params params = { 0 };

	mck_params_text(&params, "gpu", "all");
	measure_transfer(&transfer, &rounds, params);
}

START_TEST(h2d)
{
	struct mck_gpus *gpus = mck_require_gpus();

	copy_each_size(gpus, MCK_TO_DEVICE);
	if (gpus->count > 1)
		copy_to_all_at_once(gpus);
}
END_TEST

START_TEST(d2h)
{
	copy_each_size(mck_require_gpus(), MCK_TO_HOST);
}
END_TEST

static void record_method(const struct mck_bank_rounds *rounds, const char *method,
			  const struct mck_rates *rates, struct mck_params params)
{
	mck_params_text(&params, "method", method);
	mck_record_rates(rounds, rates, &params);
}

static void gather_shape(struct mck_gpu *gpu, const struct mck_expert_shape *shape,
			 struct mck_bank_rounds *rounds)
{
	struct mck_params params = gpu_params(gpu);
	struct mck_gpu_gather_rates rates;
	struct mck_error err;

	rounds->bank_bytes = mck_wanted_bank_bytes(shape);
	mck_must(mck_gpu_gather_measure(gpu, shape, rounds, &rates, &err), &err);
	mck_params_text(&params, "quant", shape->quant);
	record_nodes(rounds, &params);
	record_method(rounds, "linear", &rates.linear, params);
	record_method(rounds, "copies", &rates.copies, params);
	record_method(rounds, "kernel", &rates.kernel, params);
	mck_note_differences(rounds, &rates.copies,
			     mck_text_of("GPU %d, %s by copies", gpu->index, shape->quant).text);
	mck_note_differences(rounds, &rates.kernel,
			     mck_text_of("GPU %d, %s by kernel", gpu->index, shape->quant).text);
}

START_TEST(gather)
{
	struct mck_gpus *gpus = mck_require_gpus();
	const struct mck_shapes shapes = mck_chosen_shapes();
	struct mck_bank_rounds rounds = mck_prepare_all_variants();

	for (size_t gpu = 0; gpu < gpus->count; gpu++)
		for (size_t shape = 0; shape < shapes.count; shape++)
			gather_shape(&gpus->items[gpu], &shapes.items[shape], &rounds);
}
END_TEST

static int open_suite(struct mck_inputs *inputs, struct mck_error *err)
{
	MCK_TRY(mck_gpus_choose(inputs, err));
	/* Without a GPU the round trip skips, and needs no synthetic model. */
	if (mck_gpu_survey()->chosen_count > 0 &&
	    mck_selection_has(&inputs->selection, "gpu.roundtrip"))
		inputs->needs |= MCK_NEEDS_WEIGHTS;
	return 0;
}

static const struct mck_case cases[] = {
	{ "gpu.roundtrip", "Sampled experts go from the disk to the GPU and come back the same.",
	  .test = &roundtrip },
	{ "gpu.link", "Under load, the PCIe link is as fast and as wide as both ends support.",
	  .test = &link_under_load },
	{ "gpu.floor", "Pinned copies of 64 MiB reach 60% of the link, and the profile's limit.",
	  .test = &h2d_floor },
	{ "gpu.h2d", "Copies to the GPU, by size and allocator, in event time and wall time.",
	  .test = &h2d },
	{ "gpu.d2h", "The same, from the GPU.", .test = &d2h },
	{ "gpu.gather",
	  "Scattered experts to the GPU, by copies and by a kernel that reads the bank.",
	  .test = &gather },
	{ 0 },
};

static const struct mck_metric_description metrics[] = {
	{ { "experts", "count", MCK_BETTER_HIGHER, MCK_KIND_EXACT }, "Experts" },
	{ { "mismatched_experts", "count", MCK_BETTER_LOWER, MCK_KIND_EXACT },
	  "Experts that differ" },
	{ { "link_speed", "GT/s", MCK_BETTER_HIGHER, MCK_KIND_EXACT }, "Speed of a lane" },
	{ { "link_width", "count", MCK_BETTER_HIGHER, MCK_KIND_EXACT }, "Lanes" },
	{ { "link_share", "%", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT }, "Share of the link's rate" },
	{ { "throughput", "MB/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Throughput" },
	{ { "against_default", "%", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Change from the first allocator" },
	{ { "wall_throughput", "MB/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED },
	  "Throughput by the host's clock" },
	{ { "obtained_node", "count", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Node that the bank was on" },
	{ { 0 }, NULL },
};

static const struct mck_param_description params[] = {
	{ .name = "gpu", .choices.words = MCK_WORDS("all") },
	{ .name = "bank_allocator", .choices.name_at = mck_allocator_name_at },
	{ .name = "pinned", .choices.words = MCK_WORDS("yes", "no", "unknown") },
	{ .name = "numa_node" },
	{ .name = "block_bytes" },
	{ .name = "quant", .choices.name_at = mck_shape_name_at },
	{ .name = "method", .choices.words = MCK_WORDS("linear", "copies", "kernel") },
	{ 0 },
};

const struct mck_suite mck_gpu_suite = {
	.name = "gpu",
	.cases = cases,
	.answer = &mck_gpu_answer,
	.metrics = metrics,
	.params = params,
	.settings = MCK_SETTING_TABLES(mck_io_settings, mck_sample_settings, mck_bank_settings,
				       mck_gpu_settings),
	.open = open_suite,
	.close = mck_gpus_forget,
};
