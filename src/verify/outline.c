/* Checks the model as a whole: its embedding, its layers, and the tensors that go together. */
#include "support/config_rules.h"
#include "verify/pass.h"

struct outline {
	struct mck_pass *pass;
	const struct mck_map *model;
	/* The config's counts. Prediction layers may follow on from the others. */
	uint64_t layers;
	uint64_t prediction_layers;

	bool has_embedding;
	/* An example of each, or NULL. */
	const struct mck_tensor *attention;
	const struct mck_tensor *output;
	const struct mck_tensor *prediction;
	const struct mck_tensor *beyond_config;
	const struct mck_tensor *unknown_scheme;
	uint64_t unknown_scheme_count;
	/* This is an example of an expert's matrix that is no known gate, up or down, or NULL. */
	const struct mck_tensor *unknown_role;
	bool has_layer[MCK_MAX_LAYERS];
};

static bool is_gguf(const struct mck_map *model)
{
	return strcmp(model->kind, "gguf") == 0;
}

/* The stack whose layers the config counts, or NULL if that is in doubt. */
static const char *counted_stack(const struct mck_view *view)
{
	const char *only = NULL;

	if (view->layer_count > 0)
		return view->main_stack;
	for (size_t i = 0; i < view->map->tensor_count; i++) {
		const char *stack = view->map->tensors[i].stack;

		if (!stack || mck_stack_is_prediction(stack))
			continue;
		if (only && strcmp(only, stack) != 0)
			return NULL;
		only = stack;
	}
	return only;
}

/* Returns whether @tensor is in a prediction layer. */
static bool note_layer(struct outline *outline, const struct mck_tensor *tensor, const char *stack)
{
	const uint32_t layer = tensor->name.layer.value;
	const bool is_counted = !stack || strcmp(tensor->stack, stack) == 0;
	const bool follows_on = is_counted && outline->layers > 0 && layer >= outline->layers;
	const bool beyond = follows_on && layer >= outline->layers + outline->prediction_layers;

	outline->has_layer[layer] |= is_counted;
	if (beyond && stack &&
	    (!outline->beyond_config || layer < outline->beyond_config->name.layer.value))
		outline->beyond_config = tensor;
	return mck_stack_is_prediction(tensor->stack) || (follows_on && !beyond);
}

static void report_orphan(const struct outline *outline, const struct mck_tensor *tensor)
{
	const struct mck_expert key = { .stack = tensor->stack,
					.layer = tensor->name.layer.value,
					.number = tensor->name.expert.value };
	const struct mck_expert *expert = tensor->name.role == MCK_ROLE_PER_EXPERT
						  ? mck_map_expert(outline->model, &key)
						  : NULL;

	mck_faults_add(&outline->pass->faults,
		       mck_tensor_fault(outline->pass, MCK_CHECK_SOURCE,
					"scales without their weights", expert,
					tensor->whole.tensor),
		       "%s%stensor %s belongs with quantised weights that the checkpoint lacks",
		       expert ? mck_expert_label(outline->model, expert).text : "",
		       expert ? ": " : "", tensor->whole.tensor);
}

static void look_at(struct outline *outline, const struct mck_tensor *tensor, const char *stack)
{
	const struct mck_facts facts = mck_view_facts(outline->pass->view, tensor);
	const bool is_matrix = facts.content == MCK_CONTENT_WEIGHTS && tensor->whole.rank == 2;

	if (tensor->stack && note_layer(outline, tensor, stack))
		outline->prediction = tensor;
	else if (facts.section == MCK_SECTION_EMBEDDING)
		outline->has_embedding |= tensor->whole.range.length > 0;
	else if (is_matrix && facts.section == MCK_SECTION_ATTENTION && !outline->attention)
		outline->attention = tensor;
	else if (is_matrix && facts.section == MCK_SECTION_OUTPUT)
		outline->output = tensor;
	if (!mck_scope_has_tensor(outline->pass->verify->scope, tensor))
		return;
	if (facts.orphan)
		report_orphan(outline, tensor);
	if (facts.unknown_scheme && outline->unknown_scheme_count++ == 0)
		outline->unknown_scheme = tensor;
	if (mck_role_is_routed(tensor->name.role) && facts.content == MCK_CONTENT_WEIGHTS &&
	    !facts.projection && !outline->unknown_role)
		outline->unknown_role = tensor;
}

static void check_embedding(const struct outline *outline)
{
	const struct mck_view *view = outline->pass->view;
	const struct mck_tensor *evidence = outline->output ? outline->output : outline->attention;
	const bool is_language_model =
		outline->output || view->layer_count > 0 ||
		mck_config_get(outline->model->config, MCK_CONFIG_VOCABULARY) ||
		(is_gguf(outline->model) && outline->layers > 0);

	/* Of two tied matrices, a writer may keep either. */
	if (outline->has_embedding || (outline->output && view->ties_embedding) || !evidence ||
	    !is_language_model || view->needs_no_embedding ||
	    outline->pass->verify->scope->count > 0)
		return;
	mck_faults_add(&outline->pass->faults,
		       (struct mck_fault){ .check = MCK_CHECK_SOURCE, .cause = "no embedding" },
		       "the checkpoint has no embedding of tokens, though it has tensor %s; is a "
		       "shard missing?",
		       evidence->whole.tensor);
}

static void check_gguf_blocks(const struct outline *outline)
{
	const uint64_t blocks = outline->layers + outline->prediction_layers;
	const uint32_t checked = (uint32_t)mck_min(blocks, MCK_MAX_LAYERS);
	bool is_moe[MCK_MAX_LAYERS];

	mck_config_moe_layers(outline->model->config, checked, is_moe);
	for (uint32_t block = 0; block < checked; block++) {
		/* A dense model that was cut down by search gives a width of 0 to blocks that it
		 * drops. */
		const bool was_dropped = outline->model->expert_count == 0 &&
					 block < outline->layers && !is_moe[block];

		if (!outline->has_layer[block] && !was_dropped &&
		    mck_scope_has_layer(outline->pass->verify->scope, block))
			mck_faults_add(&outline->pass->faults,
				       (struct mck_fault){ MCK_CHECK_SOURCE,
							   "a block with no tensors",
							   .stack = "blk.", .layer = block },
				       "layer %" PRIu32 " (blk.%" PRIu32 ") has no tensors, though "
				       "block_count is %" PRIu64,
				       block, block, blocks);
	}
}

static void remark_on_layers(const struct outline *outline)
{
	struct mck_findings *findings = &outline->pass->verdict->findings;

	if (outline->prediction_layers > 0 && !outline->prediction && !is_gguf(outline->model))
		mck_finding_note(
			findings, MCK_CHECK_SOURCE,
			"the config declares %" PRIu64 " prediction layer%s that the checkpoint "
			"lacks; only multi-token prediction needs that",
			outline->prediction_layers, mck_plural(outline->prediction_layers));
	if (outline->beyond_config)
		mck_finding_note(findings, MCK_CHECK_SOURCE,
				 "the checkpoint has layers beyond the config's %" PRIu64
				 ", from %s%" PRIu32 " on; loaders leave them out",
				 outline->layers + outline->prediction_layers,
				 outline->beyond_config->stack,
				 outline->beyond_config->name.layer.value);
}

static void remark_on_unknown_scheme(const struct outline *outline)
{
	const struct mck_part *example = &outline->unknown_scheme->whole;
	const char *method = outline->pass->view->quantisation_method;

	mck_finding_note(&outline->pass->verdict->findings, MCK_CHECK_SOURCE,
			 "the numbers%s of %" PRIu64
			 " tensor%s are unchecked: moecheck cannot decode %s, "
			 "as in %s",
			 is_gguf(outline->model) ? "" : " and shapes",
			 outline->unknown_scheme_count, mck_plural(outline->unknown_scheme_count),
			 method ? method : example->type, example->tensor);
}

static void remark_on_unlisted(const struct outline *outline)
{
	enum { NAMED_FILES = 4 };
	const struct mck_map *model = outline->model;
	const size_t files = model->unlisted_file_count;
	const size_t tensors = model->unlisted_tensor_count;
	struct mck_text what = { "" };

	if (files > 0)
		what = mck_text_of("%zu file%s (", files, mck_plural(files));
	for (size_t i = 0; i < mck_min(files, NAMED_FILES); i++)
		mck_text_add(&what, "%s%s", model->unlisted_files[i],
			     i + 1 == files         ? ")"
			     : i + 1 == NAMED_FILES ? ", ...)"
						    : ", ");
	if (tensors > 0)
		mck_text_add(&what, "%s%zu tensor%s (first: %s in %s)", files ? " and " : "",
			     tensors, mck_plural(tensors), model->unlisted_tensors->tensor,
			     mck_path_base(model->unlisted_tensors->range.file->path));
	if (files + tensors > 0)
		mck_finding_note(&outline->pass->verdict->findings, MCK_CHECK_SOURCE,
				 "the index leaves out %s; what it does not list is no part of the "
				 "model, and was not checked",
				 what.text);
}

void mck_check_outline(struct mck_pass *pass)
{
	const struct mck_map *model = pass->verify->model;
	const char *stack = counted_stack(pass->view);
	struct outline outline = {
		.pass = pass,
		.model = model,
		.layers = mck_config_get(model->config, MCK_CONFIG_LAYERS),
		.prediction_layers = mck_config_get(model->config, MCK_CONFIG_PREDICTION_LAYERS),
	};

	for (size_t i = 0; i < model->tensor_count; i++)
		look_at(&outline, &model->tensors[i], stack);
	check_embedding(&outline);
	if (is_gguf(model))
		check_gguf_blocks(&outline);
	if (outline.unknown_scheme)
		remark_on_unknown_scheme(&outline);
	if (outline.unknown_role)
		mck_finding_note(
			&pass->verdict->findings, MCK_CHECK_SOURCE,
			"the shapes of expert matrices such as %s are unchecked: the name does "
			"not say which is gate, up or down",
			outline.unknown_role->whole.tensor);
	remark_on_unlisted(&outline);
	remark_on_layers(&outline);
}
