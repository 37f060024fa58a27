/* Finds the experts and parts that a checkpoint lacks or has too many of, going by its config and
 * by each expert's siblings. */
#include "base/text.h"
#include "support/config_rules.h"
#include "support/geometry.h"
#include "verify/pass.h"
#include "weights/formats/template.h"

/* These bound the work on a checkpoint whose names are nonsense. No real one comes near them. */
enum { MOST_MISSING_PARTS = 32, MOST_MISSING_EXPERTS = 1024 };

/* The kinds of part that a layer's experts have between them. */
struct kinds {
	struct mck_index index;
	const char **templates;
	size_t template_count;
	const struct mck_part **examples;
	size_t example_count;
};

struct audit {
	struct mck_pass *pass;
	const struct mck_map *model;
	const struct mck_scope *scope;
	struct mck_arena arena;
	struct mck_error *err;
};

static void free_kinds(struct kinds *kinds)
{
	mck_index_free(&kinds->index);
	free(kinds->templates);
	free(kinds->examples);
	*kinds = (struct kinds){ 0 };
}

static int gather_kinds(struct audit *audit, const struct mck_expert *experts, size_t count,
			struct kinds *kinds)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < experts[i].part_count; j++) {
			const struct mck_path name = mck_template_of(&experts[i].parts[j]);

			if (mck_index_find(&kinds->index, name.text) != MCK_ABSENT)
				continue;

			const char **template = MCK_PUSH(kinds->templates, kinds->template_count);
			const struct mck_part **example =
				MCK_PUSH(kinds->examples, kinds->example_count);

			if (!template || !example ||
			    !(*template = mck_arena_format(&audit->arena, "%s", name.text)))
				return mck_fail_memory(audit->err);
			*example = &experts[i].parts[j];
			MCK_TRY(mck_index_add(&kinds->index, *template, kinds->template_count - 1,
					      audit->err));
		}
	}
	return 0;
}

/* Of ggml's types, only NVFP4 keeps scales in tensors of their own. */
static bool type_decides_parts(const struct mck_map *model, const struct mck_part *part)
{
	return strcmp(model->kind, "gguf") != 0 || strcmp(part->type, "NVFP4") == 0;
}

/* A layer that is quantised another way rightly has other parts. */
static bool lacks_parts_of_sibling(const struct audit *audit, const struct kinds *layer,
				   const struct kinds *richest)
{
	for (size_t i = 0; i < layer->template_count; i++) {
		const size_t twin = mck_index_find(&richest->index, layer->templates[i]);

		if (twin >= richest->example_count ||
		    (type_decides_parts(audit->model, richest->examples[twin]) &&
		     strcmp(layer->examples[i]->type, richest->examples[twin]->type) != 0))
			return false;
	}
	return true;
}

/* The check of shapes reads this mark, so that it does not report the same loss again. */
static void mark_missing(struct mck_pass *pass, const struct mck_expert *expert,
			 const struct mck_part *example)
{
	const struct mck_view *view = pass->view;
	const struct mck_moe_layer *layer =
		mck_view_layer_named(view, expert->stack, expert->layer);
	const struct mck_module *module =
		mck_module_of(&view->modules, mck_map_tensor(view->map, example->tensor));

	pass->missing_projections[layer - view->layers] |= (uint8_t)(1 << module->projection);
}

static int check_parts(struct audit *audit, const struct mck_expert *expert,
		       const struct kinds *expected)
{
	for (size_t i = 0, named = 0;
	     i < expected->template_count && expert->part_count < expected->template_count; i++) {
		struct mck_path name;

		MCK_TRY(mck_template_expand(expected->templates[i], expert, &name, audit->err));
		if (mck_expert_part(expert, name.text))
			continue;

		struct mck_fault fault =
			mck_tensor_fault(audit->pass, MCK_CHECK_SOURCE, "a missing tensor", expert,
					 expected->examples[i]->tensor);

		fault.tensor = name.text;
		mark_missing(audit->pass, expert, expected->examples[i]);
		mck_faults_add(&audit->pass->faults, fault,
			       "%s lacks tensor %s, which its siblings have",
			       mck_expert_label(audit->model, expert).text, name.text);
		if (++named == MOST_MISSING_PARTS)
			break;
	}
	return 0;
}

static void check_numbers(const struct audit *audit, const struct mck_expert *experts, size_t count,
			  uint64_t expected, const char *evidence)
{
	struct mck_expert missing = *experts;
	size_t next = 0;

	expected = mck_min(mck_max(expected, experts[count - 1].number + 1), MCK_MAX_LAYER_EXPERTS);
	for (missing.number = 0; missing.number < expected; missing.number++) {
		if (next < count && experts[next].number == missing.number) {
			next++;
			continue;
		}
		mck_faults_add(
			&audit->pass->faults,
			(struct mck_fault){ MCK_CHECK_SOURCE, "a missing expert",
					    .expert = &missing },
			"%s is missing from the checkpoint: the layer has %zu of the %" PRIu64
			" experts that %s",
			mck_expert_label(audit->model, &missing).text, count, expected, evidence);
		/* A stray number must not turn into thousands of faults in every layer. */
		if (missing.number - next >= count + MOST_MISSING_EXPERTS)
			break;
	}
}

/* Returns how many of the layer's experts are not surplus. */
static size_t check_surplus(const struct audit *audit, const struct mck_expert *experts,
			    size_t count, uint64_t configured)
{
	size_t kept = 0;

	while (kept < count && experts[kept].number < configured)
		kept++;
	for (size_t i = kept; i < count; i++)
		mck_faults_add(
			&audit->pass->faults,
			(struct mck_fault){ MCK_CHECK_SOURCE, "a surplus expert", &experts[i],
					    .tensor = experts[i].parts->tensor },
			"%s, tensor %s, is surplus: the config gives %" PRIu64 " experts a layer",
			mck_expert_label(audit->model, &experts[i]).text, experts[i].parts->tensor,
			configured);
	return kept;
}

/* Layers may have been pruned to different counts, and each router then says so. */
static bool router_agrees(const struct mck_view *view, const struct mck_expert *experts,
			  size_t count)
{
	const struct mck_moe_layer *layer =
		mck_view_layer_named(view, experts->stack, experts->layer);

	return mck_view_matrix(view, layer, NULL, MCK_ROUTER).out ==
	       count + view->extra_router_rows;
}

static void check_count(const struct audit *audit, const struct mck_expert *experts, size_t count,
			uint64_t most_in_stack)
{
	const struct mck_view *view = audit->pass->view;
	const uint64_t configured =
		mck_stack_is_prediction(experts->stack)
			? 0
			: mck_view_configured_experts(
				  view, mck_view_layer_named(view, experts->stack, experts->layer));

	if (configured && view->main_stack && !view->has_kinds_of_expert)
		count = check_surplus(audit, experts, count, configured);
	if (count > 0 && configured)
		check_numbers(audit, experts, count, configured, "the config gives");
	else if (count > 0)
		check_numbers(audit, experts, count,
			      router_agrees(view, experts, count) ? count : most_in_stack,
			      "its siblings show");
}

/* Transformers saves LongCat's zero experts with a gate and an up matrix, which nothing reads. */
static bool is_zero_expert(const struct mck_view *view, const struct mck_expert *expert)
{
	const uint64_t zero_experts = mck_config_get(view->map->config, MCK_CONFIG_ZERO_EXPERTS);
	const uint64_t first = mck_config_get(view->map->config, MCK_CONFIG_EXPERTS);
	const struct mck_moe_layer *layer =
		mck_view_layer_named(view, expert->stack, expert->layer);

	return first > 0 && expert->number >= first && expert->number - first < zero_experts &&
	       mck_view_matrix(view, layer, expert, MCK_DOWN).state == MCK_MATRIX_ABSENT;
}

static int check_layers(struct audit *audit, size_t first, size_t end, struct kinds *richest,
			struct kinds *layer)
{
	const struct mck_map *model = audit->model;
	uint64_t most = 0;

	for (size_t at = first, count; at < end; at += count) {
		count = mck_map_layer_size(model, at);
		most = mck_max(most, model->experts[at + count - 1].number + 1);
		MCK_TRY(gather_kinds(audit, model->experts + at, count, layer));
		if (layer->template_count > richest->template_count) {
			free_kinds(richest);
			*richest = *layer;
			*layer = (struct kinds){ 0 };
		}
		free_kinds(layer);
	}
	for (size_t at = first, count; at < end; at += count) {
		count = mck_map_layer_size(model, at);
		if (!mck_scope_has_layer(audit->scope, model->experts[at].layer))
			continue;

		size_t working = count;

		while (working > 1 &&
		       is_zero_expert(audit->pass->view, &model->experts[at + working - 1]))
			working--;
		check_count(audit, model->experts + at, working, most);
		MCK_TRY(gather_kinds(audit, model->experts + at, count, layer));

		const struct kinds *expected =
			lacks_parts_of_sibling(audit, layer, richest) ? richest : layer;

		for (size_t i = 0; i < working; i++)
			MCK_TRY(check_parts(audit, &model->experts[at + i], expected));
		free_kinds(layer);
	}
	return 0;
}

enum { HAS_EXPERTS = 1, HAS_ROUTER = 2, HAS_DENSE_BLOCK = 4, HAS_TENSORS = 8 };

/* Layers with no experts at all. The config applies only where it can mean no other stack. */
static int check_empty_layers(struct audit *audit, const struct mck_expert *sibling,
			      bool config_applies)
{
	const struct mck_map *model = audit->model;
	const uint64_t experts = mck_map_layer_size(model, (size_t)(sibling - model->experts));
	const uint64_t layers =
		config_applies ? mck_config_get(model->config, MCK_CONFIG_LAYERS) : 0;
	bool is_moe[MCK_MAX_LAYERS] = { false };
	uint8_t *content = calloc(MCK_MAX_LAYERS, 1);
	/* A GGUF block with no tensors at all is a fault of its own. */
	const uint8_t assumed = strcmp(model->kind, "gguf") == 0 ? 0 : HAS_TENSORS;

	if (!content)
		return mck_fail_memory(audit->err);
	for (size_t i = 0; i < model->tensor_count; i++) {
		const struct mck_tensor *tensor = &model->tensors[i];
		const bool router = tensor->name.role == MCK_ROLE_ROUTER &&
				    tensor->whole.rank == 2 && tensor->whole.shape[0] == experts;

		if (tensor->stack && strcmp(tensor->stack, sibling->stack) == 0)
			content[tensor->name.layer.value] |=
				(mck_role_is_routed(tensor->name.role) ? HAS_EXPERTS : 0) |
				(router ? HAS_ROUTER : 0) | HAS_TENSORS |
				(tensor->name.dense_feed_forward ? HAS_DENSE_BLOCK : 0);
	}
	mck_config_moe_layers(model->config, (uint32_t)mck_min(layers, MCK_MAX_LAYERS), is_moe);
	for (uint32_t layer = 0; layer < MCK_MAX_LAYERS; layer++) {
		const bool has_router = content[layer] & HAS_ROUTER;
		const bool expected =
			has_router || (is_moe[layer] && (content[layer] | assumed) == HAS_TENSORS);

		if (expected && !(content[layer] & HAS_EXPERTS) &&
		    mck_scope_has_layer(audit->scope, layer))
			mck_faults_add(
				&audit->pass->faults,
				(struct mck_fault){ MCK_CHECK_SOURCE, "a layer with no experts",
						    .stack = sibling->stack, .layer = layer },
				"layer %" PRIu32 " (%s%" PRIu32
				") has no experts in the checkpoint, though %s",
				layer, sibling->stack, layer,
				has_router ? "it has a router" : "the config says that it should");
	}
	free(content);
	return 0;
}

static size_t stack_end(const struct mck_map *model, size_t first)
{
	size_t end = first;

	while (end < model->expert_count &&
	       strcmp(model->experts[end].stack, model->experts[first].stack) == 0)
		end++;
	return end;
}

/* A family with dense and MoE models may keep a count of experts in the configs of both. */
static bool config_turns_experts_off(const cJSON *config)
{
	return cJSON_IsFalse(mck_config_member(config, "is_moe")) ||
	       cJSON_IsFalse(mck_config_member(config, "enable_moe_block"));
}

int mck_check_missing(struct mck_pass *pass, struct mck_error *err)
{
	const struct mck_map *model = pass->verify->model;
	struct audit audit = {
		.pass = pass, .model = model, .scope = pass->verify->scope, .err = err
	};
	const uint64_t configured = mck_config_get(model->config, MCK_CONFIG_EXPERTS);
	int code = 0;

	pass->missing_projections =
		mck_arena_alloc(&pass->arena, pass->view->layer_count + 1, sizeof(uint8_t));
	if (!pass->missing_projections)
		return mck_fail_memory(err);
	if (model->expert_count == 0 && configured > 1 && !config_turns_experts_off(model->config))
		mck_faults_add(
			&pass->faults,
			(struct mck_fault){ .check = MCK_CHECK_SOURCE, .cause = "no experts" },
			"the checkpoint has no experts, though its config gives %" PRIu64
			" a layer",
			configured);
	for (size_t first = 0; code == 0 && first < model->expert_count;
	     first = stack_end(model, first)) {
		struct kinds richest = { 0 };
		struct kinds layer = { 0 };

		code = check_layers(&audit, first, stack_end(model, first), &richest, &layer);
		if (code == 0)
			code = check_empty_layers(
				&audit, &model->experts[first],
				pass->view->main_stack &&
					!mck_stack_is_prediction(model->experts[first].stack));
		free_kinds(&richest);
		free_kinds(&layer);
	}
	mck_arena_free(&audit.arena);
	return code;
}
