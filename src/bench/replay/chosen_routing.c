#include "bench/replay/chosen_routing.h"

#include "base/text.h"
#include "harness/case.h"
#include "synth/preset.h"

enum { UNIFORM_TOKENS = 256 };

struct mck_like_options mck_like_options;

const struct mck_setting mck_like_settings[] = {
	{ "like", "PRESET|CONFIG|MODEL", MCK_SETTING_TEXT, &mck_like_options.like,
	  .help = "Replay only a model's sizes: one of synth's presets, hf://ORG/NAME, a "
		  "checkpoint, or a config.json with --quant.",
	  .choices.name_at = mck_preset_name_at },
	{ "quant", "NAME", MCK_SETTING_TEXT, &mck_like_options.quant,
	  .help = "The format of --like's model: a download's name such as Q4_K_M, one of "
		  "--quants, or a ggml type such as q4_k." },
	{ 0 },
};

const char *mck_trace_option;

const struct mck_setting mck_trace_settings[] = {
	{ "trace", "FILE", MCK_SETTING_INPUT, &mck_trace_option,
	  .help = "The routing to replay, as CSV or JSON Lines. Default: seeded uniform routing, "
		  "the pessimistic case." },
	{ 0 },
};

/* This is NULL for uniform routing. */
static const char *trace_path;
static uint64_t comment_like_rows;
/* This is empty unless the sizes are those of --like. */
static struct mck_like like;
static struct mck_expert_sizes sizes;
static struct mck_routing routing;

static bool has_sizes(const struct mck_trace *trace)
{
	return trace->sized_count > 0 || trace->expert_bytes > 0;
}

static int take_sizes_like(const char *name, struct mck_error *err)
{
	MCK_TRY(mck_like_open(&like, name, mck_like_options.quant, err));
	return mck_expert_sizes_of_like(&sizes, &like, false, err);
}

static int choose_sizes(const struct mck_inputs *inputs, const struct mck_trace *trace,
			struct mck_error *err)
{
	if (mck_like_options.like && (inputs->model || inputs->store))
		return mck_fail(err, -EINVAL,
				"--like: stands for a model that is not here, so it cannot go with "
				"--model or --store");
	if (mck_like_options.quant && !mck_like_options.like)
		return mck_fail(err, -EINVAL,
				"--quant: needs --like, a preset or a config.json; the gather "
				"cases take --quants");
	if (inputs->model || inputs->store)
		return mck_expert_sizes_of_map(&sizes,
					       inputs->store ? inputs->store->map : inputs->model,
					       inputs->model, &mck_settings.layers, err);
	if (!mck_like_options.like && has_sizes(trace))
		return mck_expert_sizes_of_trace(&sizes, trace, err);
	return take_sizes_like(mck_like_options.like ? mck_like_options.like : mck_presets[0].name,
			       err);
}

static int route_by_trace(const struct mck_inputs *inputs, struct mck_trace *trace,
			  struct mck_error *err)
{
	const int code = mck_routing_of_trace(&routing, &sizes, trace, err);

	if (code != -ERANGE || inputs->model || inputs->store || mck_like_options.like ||
	    has_sizes(trace))
		return code;
	return mck_fail(err, code,
			"%s; that model is only the default, so name the trace's own with --model "
			"or --like",
			err->message);
}

static int load(const struct mck_inputs *inputs, struct mck_trace *trace, uint64_t least_tokens,
		struct mck_error *err)
{
	if (trace_path)
		MCK_TRY(mck_trace_read(trace, trace_path, err));
	/* The cases report that damage themselves. */
	if (inputs->store && mck_first_fault(&inputs->store->damage))
		return 0;
	MCK_TRY(choose_sizes(inputs, trace, err));
	if (trace_path)
		return route_by_trace(inputs, trace, err);
	if (sizes.total_bytes == 0 || sizes.top_k == 0)
		return 0;
	return mck_routing_uniform(&routing, &sizes, mck_max(least_tokens, UNIFORM_TOKENS),
				   mck_settings.seed, err);
}

int mck_routing_choose(const struct mck_inputs *inputs, const char *path, uint64_t least_tokens,
		       struct mck_error *err)
{
	struct mck_trace trace = { 0 };

	trace_path = path;
	const int code = load(inputs, &trace, least_tokens, err);

	comment_like_rows = trace.comment_like_rows;
	mck_trace_free(&trace);
	return code;
}

void mck_routing_forget(void)
{
	mck_like_close(&like);
	mck_routing_free(&routing);
	mck_expert_sizes_free(&sizes);
}

const struct mck_like *mck_chosen_like(void)
{
	return like.name[0] ? &like : NULL;
}

const struct mck_routing *mck_chosen_routing(void)
{
	return routing.expert_sizes ? &routing : NULL;
}

const struct mck_routing *mck_require_routing(void)
{
	const struct mck_store *store = mck_inputs()->store;

	if (store && mck_first_fault(&store->damage))
		mck_test_skip(
			"the store is damaged, so its experts are not known; run moecheck verify");
	if (sizes.total_bytes == 0)
		mck_test_not_applicable("a dense model has no experts to route to");
	if (!routing.expert_sizes)
		mck_test_skip("no config gives the top-k of %s; %sgive --trace", sizes.name,
			      mck_inputs()->model ? "" : "name its checkpoint with --model, or ");
	return &routing;
}

enum mck_basis mck_routing_basis(void)
{
	return routing.uniform || !mck_expert_sizes_have_weights(&sizes) ? MCK_BASIS_ESTIMATED
									 : MCK_BASIS_MEASURED;
}

static size_t model_layers(void)
{
	return sizes.layer_count + sizes.omitted_layers;
}

static size_t routed_layers(void)
{
	return routing.decode_tokens > 0 ? routing.layers : sizes.layer_count;
}

struct mck_text mck_describe_model(void)
{
	struct mck_text label = mck_text_of("%s, ", sizes.name);

	if (routed_layers() < model_layers())
		mck_text_add(&label, "only %zu of its ", routed_layers());
	mck_text_add(&label, "%zu layer%s", model_layers(), mck_plural(model_layers()));
	if (routing.top_k > 0)
		mck_text_add(&label, ", top-%" PRIu64, routing.top_k);
	return label;
}

struct mck_text mck_describe_routing(void)
{
	struct mck_text label = { "uniform routing" };

	if (!routing.uniform)
		label = mck_text_of("routed by %.100s", mck_path_base(trace_path));
	if (sizes.top_k > 0 && routing.top_k > 0 &&
	    routing.top_k != mck_min(sizes.top_k, sizes.layers[0].count))
		mck_text_add(&label,
			     " (warning: the trace's top-k is %" PRIu64
			     ", and the model's is %" PRIu64 ")",
			     routing.top_k, sizes.top_k);
	if (comment_like_rows > 0)
		mck_text_add(&label,
			     " (warning: %" PRIu64 " line%s starting with # had a row's numbers, "
			     "and so counted; take out any that is a comment)",
			     comment_like_rows, mck_plural(comment_like_rows));
	return label;
}

void mck_note_routing(void)
{
	if (mck_chosen_like())
		mck_test_note("%s", mck_like_describe(&like).text);
	if (routed_layers() < model_layers())
		mck_note_on(MCK_TOPIC_WARNING,
			    "%s only %zu of the %zu MoE layers, so a real token costs more",
			    routed_layers() < sizes.layer_count ? "the trace routes"
								: "the store or --layers has",
			    routed_layers(), model_layers());
	if (routing.uniform)
		mck_test_note("uniform routing is the pessimistic case, since real routing favours "
			      "some experts; give a --trace, which moecheck-trace records");
}
