#include "values/modules.h"

#include "base/text.h"
#include "values/words.h"
#include "weights/config.h"

static const char *const PIECES[] = {
	[MCK_PLANE_WEIGHTS] = "weight qweight weight_packed blocks",
	[MCK_PLANE_SCALES] = "weight_scale weight_scale_inv scales scale qs",
	[MCK_PLANE_ZEROS] = "qzeros weight_zero_point biases",
	[MCK_PLANE_GROUPS] = "g_idx weight_g_idx",
	[MCK_PLANE_GLOBAL_SCALE] = "weight_scale_2 weight_global_scale",
	[MCK_PLANE_EXPERT_SCALE] = "per_expert_scale",
	[MCK_PIECE_BIAS] = "bias",
	[MCK_PIECE_INPUT_SCALE] = "input_scale input_global_scale",
	[MCK_PIECE_SHAPE] = "weight_shape",
};

/* Returns the projection of the last word that names one. */
static uint8_t projection_in(const char *name, size_t length)
{
	for (;;) {
		const size_t start = mck_last_word(name, length);
		const uint8_t projection =
			(uint8_t)mck_word_projection(name + start, length - start);

		if (projection || start == 0)
			return projection;
		length = start - 1;
	}
}

static uint8_t piece_named(const char *word)
{
	for (size_t piece = 0; piece < MCK_COUNT(PIECES); piece++)
		if (mck_word_in(word, PIECES[piece]))
			return (uint8_t)piece;
	return MCK_PIECE_OTHER;
}

/* Returns the tensor's piece, and the @length of its module's name. */
static uint8_t split_name(const char *name, size_t *length)
{
	static const char *const joined[] = { "gate_up_proj_", "down_proj_", "gate_proj_",
					      "up_proj_",      "mlp1_",      "mlp2_" };
	const size_t start = mck_last_word(name, strlen(name));
	const char *word = name + start;

	*length = strlen(name);
	/* Weights with no ending: fused experts, picchio's numbered ones, and one kind of router.
	 */
	if (mck_word_projection(word, strlen(word)) || (*word >= '0' && *word <= '9') ||
	    strcmp(word, "wg") == 0)
		return MCK_PLANE_WEIGHTS;
	for (size_t i = 0; i < MCK_COUNT(joined); i++) {
		if (mck_text_starts(word, joined[i])) {
			*length = start + strlen(joined[i]) - 1;
			return piece_named(word + strlen(joined[i]));
		}
	}
	*length = start ? start - 1 : 0;
	return piece_named(word);
}

/* Norms and routers have a parameter called "scale" too, which scales no stored weights. */
static uint8_t piece_called_scale(const struct mck_modules *modules,
				  const struct mck_tensor *tensor, size_t length)
{
	char name[MCK_MAX_NAME + sizeof(".weight")];

	mck_text_format(name, sizeof(name), "%.*s.weight", (int)length, tensor->whole.tensor);

	const struct mck_tensor *weights = mck_map_tensor(modules->map, name);
	const char *type = weights ? weights->whole.type : "";
	const bool routed = mck_role_is_routed(tensor->name.role);

	if (modules->gguf)
		return routed || strcmp(type, "NVFP4") == 0 ? MCK_PLANE_GLOBAL_SCALE
							    : MCK_PIECE_OTHER;
	return routed || strcmp(tensor->whole.type, "F8_E8M0") == 0 ||
			       mck_word_in(type, "I8 U8 F4 F8_E4M3 F8_E5M2")
		       ? MCK_PLANE_SCALES
		       : MCK_PIECE_OTHER;
}

static uint8_t classify(const struct mck_modules *modules, const struct mck_tensor *tensor,
			size_t *length)
{
	const struct mck_part *whole = &tensor->whole;
	const char *word = whole->tensor + mck_last_word(whole->tensor, strlen(whole->tensor));
	const uint8_t piece = split_name(whole->tensor, length);
	const bool routed = mck_role_is_routed(tensor->name.role);

	if (strcmp(word, "scale") == 0)
		return piece_called_scale(modules, tensor, *length);
	/* A quantiser's are tables; a list of that name is some model's own parameter. */
	if (whole->rank < 2 && !routed && mck_word_in(word, "scales biases"))
		return MCK_PIECE_OTHER;
	if (piece == MCK_PIECE_OTHER && (routed || modules->quantisation) && whole->rank > 0 &&
	    mck_word_in(whole->type, "I8 U8 I16 U16 I32 U32"))
		return MCK_PIECE_FOREIGN;
	return piece;
}

/* These short names mean a projection only in a routed expert: elsewhere "gate" is the router. */
static uint8_t short_projection_in(const char *name, size_t length)
{
	const char *word = name + mck_last_word(name, length);

	return mck_word_in(word, "gate")   ? MCK_PROJECTION_GATE
	       : mck_word_in(word, "up")   ? MCK_PROJECTION_UP
	       : mck_word_in(word, "down") ? MCK_PROJECTION_DOWN
					   : MCK_PROJECTION_NONE;
}

/* A fused fc1 that is twice as long as its fc2 holds the gate too, as in Aria. */
static bool is_doubled_fc1(const struct mck_map *map, const struct mck_tensor *tensor,
			   const char *module)
{
	char name[MCK_MAX_NAME + sizeof(".weight")];

	if (tensor->name.role != MCK_ROLE_FUSED || !mck_text_ends(module, ".fc1"))
		return false;
	mck_text_format(name, sizeof(name), "%s.weight", module);

	const struct mck_tensor *fc1 = mck_map_tensor(map, name);

	mck_text_format(name, sizeof(name), "%.*sfc2.weight",
			(int)mck_last_word(module, strlen(module)), module);

	const struct mck_tensor *fc2 = mck_map_tensor(map, name);

	return fc1 && fc2 && strcmp(fc1->whole.type, fc2->whole.type) == 0 &&
	       fc1->whole.range.length == 2 * fc2->whole.range.length;
}

/* @module is the name of the module that @tensor belongs to. */
static uint8_t projection_of(const struct mck_map *map, const struct mck_tensor *tensor,
			     const char *module)
{
	const uint8_t projection = projection_in(module, strlen(module));

	if (!projection && mck_role_is_routed(tensor->name.role))
		return short_projection_in(module, strlen(module));
	return is_doubled_fc1(map, tensor, module) ? MCK_PROJECTION_GATE_UP : projection;
}

struct finder {
	struct mck_index by_name;
	struct mck_arena names;
};

static int add_tensor(struct mck_modules *modules, struct finder *finder, uint32_t position,
		      struct mck_error *err)
{
	const struct mck_tensor *tensor = &modules->map->tensors[position];
	char name[MCK_MAX_NAME];
	size_t length;
	const uint8_t piece = classify(modules, tensor, &length);

	*(char *)mempcpy(name, tensor->whole.tensor, length) = '\0';

	size_t at = mck_index_find(&finder->by_name, name);

	if (at == MCK_ABSENT) {
		const char *key = mck_arena_text(&finder->names, name, length);
		struct mck_module *added = key ? MCK_PUSH(modules->items, modules->count) : NULL;

		if (!added)
			return mck_fail_memory(err);
		*added = (struct mck_module){ .any = position,
					      .name_length = (uint16_t)length,
					      .projection =
						      projection_of(modules->map, tensor, name) };
		at = modules->count - 1;
		MCK_TRY(mck_index_add(&finder->by_name, key, at, err));
	}
	modules->members[position] = (struct mck_membership){ (uint32_t)at, piece };
	if (piece == MCK_PIECE_OTHER)
		return 0;

	const struct mck_tensor *rival = mck_module_piece(modules, &modules->items[at], piece);

	if (!rival || rival->whole.range.length < tensor->whole.range.length)
		modules->items[at].pieces[piece] = position + 1;
	return 0;
}

const cJSON *mck_modules_config(const struct mck_modules *modules, const char *key)
{
	return mck_config_member(modules->map->config, key);
}

static int index_settings(struct mck_modules *modules, struct mck_error *err)
{
	/* MLX's comes first: it may keep the section of the model that it was made from. */
	const cJSON *section = mck_modules_config(modules, "quantization");
	const cJSON *item;

	if (!cJSON_IsObject(section))
		section = mck_modules_config(modules, "quantization_config");
	if (!cJSON_IsObject(section))
		return 0;
	modules->quantisation = section;
	cJSON_ArrayForEach(item, section) {
		if (!cJSON_IsObject(item) ||
		    mck_index_find(&modules->setting_index, item->string) != MCK_ABSENT)
			continue;

		const cJSON **slot = MCK_PUSH(modules->settings, modules->setting_count);

		if (!slot)
			return mck_fail_memory(err);
		*slot = item;
		MCK_TRY(mck_index_add(&modules->setting_index, item->string,
				      modules->setting_count - 1, err));
	}
	return 0;
}

int mck_modules_find(struct mck_modules *modules, const struct mck_map *map, struct mck_error *err)
{
	struct finder finder = { 0 };

	*modules = (struct mck_modules){ .map = map, .gguf = strcmp(map->kind, "gguf") == 0 };
	modules->members = calloc(map->tensor_count + 1, sizeof(*modules->members));
	if (!modules->members)
		return mck_fail_memory(err);

	int code = index_settings(modules, err);

	for (uint32_t i = 0; i < map->tensor_count && code == 0; i++)
		code = add_tensor(modules, &finder, i, err);
	mck_index_free(&finder.by_name);
	mck_arena_free(&finder.names);
	return code;
}

void mck_modules_free(struct mck_modules *modules)
{
	mck_index_free(&modules->setting_index);
	free(modules->settings);
	free(modules->items);
	free(modules->members);
}

size_t mck_module_called(const struct mck_modules *modules, const struct mck_module *module,
			 const char *list)
{
	const char *name = modules->map->tensors[module->any].whole.tensor;
	const size_t start = mck_last_word(name, module->name_length);

	return mck_word_rank(name + start, module->name_length - start, list);
}

bool mck_module_is_shared(const struct mck_modules *modules, const struct mck_module *module)
{
	return mck_name_has_text(modules->map->tensors[module->any].whole.tensor,
				 "shared_expert share_expert shared_mlp _shexp");
}

const cJSON *mck_module_settings(const struct mck_modules *modules, const struct mck_module *module)
{
	char name[MCK_MAX_NAME];

	*(char *)mempcpy(name, modules->map->tensors[module->any].whole.tensor,
			 module->name_length) = '\0';

	const size_t at = mck_index_find(&modules->setting_index, name);

	return at == MCK_ABSENT ? NULL : modules->settings[at];
}
