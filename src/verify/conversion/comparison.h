/* The state of one comparison, shared by its stages: pair, read, look closer, then sum up. */
#ifndef MCK_VERIFY_CONVERSION_COMPARISON_H
#define MCK_VERIFY_CONVERSION_COMPARISON_H

#include "verify/conversion/conversion.h"
#include "verify/conversion/outcome.h"
#include "verify/conversion/signature.h"

/* The most rows or columns of a matrix. Each lane keeps a few numbers for each. */
#define MCK_MAX_MATRIX_SIDE UINT64_C(262144)

/* This is the cure for an unknown scheme. */
#define MCK_DECODE_IT_YOURSELF "decode it in a program of your own, and give that to --float-reader"

/* Gate, up and down; and those with their biases. */
enum { MCK_EXPERT_MATRICES = MCK_DOWN + 1, MCK_GROUP_ROLES = MCK_DOWN_BIAS + 1 };

struct mck_layer_pair {
	/* Either may be NULL. */
	const struct mck_moe_layer *sides[MCK_SIDES];
	/* Its groups follow each other: the routed experts, the shared one, then the routers. */
	size_t first_group;
	size_t expert_count;
	size_t group_count;
	/* What AWQ multiplied each input of the layer's matrices by, or NULL. */
	float *input_factors;
	uint64_t input_count;
};

enum mck_group_kind { MCK_GROUP_ROUTED, MCK_GROUP_SHARED, MCK_GROUP_ROUTERS };

/* The matrices that one lane compares together: an expert's, or the routers of a layer. */
struct mck_group {
	const struct mck_layer_pair *layer;
	enum mck_group_kind kind;
	/* Of a routed expert. Either may be NULL. */
	const struct mck_expert *experts[MCK_SIDES];
	/* The group falls to another part, or to a missing one, and has no outcomes. */
	bool is_left_out;
	/* AWQ moved a factor from each column of down to a row of up, and it was undone. */
	bool rescaled;
	/* By role, from the group's first. */
	struct mck_outcome outcomes[MCK_GROUP_ROLES];
	struct mck_signature signatures[MCK_SIDES][MCK_EXPERT_MATRICES];
};

struct mck_comparison {
	const struct mck_conversion *conversion;
	struct mck_arena arena;
	struct mck_layer_pair *layers;
	size_t layer_count;
	struct mck_group *groups;
	size_t group_count;
	/* The types of the converted matrices. That of an absent one is empty. */
	char types[MCK_MAX_VALUE_TYPES][32];
	size_t type_count;
	/* Prediction layers that only one side has, by that side. */
	size_t lone_predictions[MCK_SIDES];

	/* These describe the comparable matrices, to size the buffers. */
	uint64_t longest_side;
	uint64_t total_bytes;
	/* The most bytes of both sides of a matrix that either stores column by column; or 0. */
	uint64_t largest_transposed;

	/* NULL unless the converted side is a reader. */
	struct mck_float_reader *reader;
	/* How many more searches for a cause may read the disk, or go through every layer. */
	size_t searches_left;
};

static inline enum mck_matrix_role mck_first_role(const struct mck_group *group)
{
	return group->kind == MCK_GROUP_ROUTERS ? MCK_ROUTER : MCK_GATE;
}

/* The one after the last. */
static inline enum mck_matrix_role mck_end_role(const struct mck_group *group)
{
	return group->kind == MCK_GROUP_ROUTERS ? MCK_INPUT_NORM : MCK_ROUTER;
}

/* Where a group keeps what belongs to @role. */
static inline size_t mck_slot(enum mck_matrix_role role)
{
	return role >= MCK_ROUTER ? role - MCK_ROUTER : role;
}

static inline bool mck_role_is_bias(enum mck_matrix_role role)
{
	return (role >= MCK_GATE_BIAS && role <= MCK_DOWN_BIAS) || role == MCK_ROUTER_BIAS;
}

/* One matrix on both sides. A bias that only one side has is zeros on the other. */
struct mck_pair {
	enum mck_matrix_role role;
	struct mck_matrix sides[MCK_SIDES];
	struct mck_shape shape;
	/* Those of its layer, if they apply to it; else NULL. */
	const float *input_factors;
};

/* Whether a checkpoint has bytes for it, as it has not for a reader's answer or an absent bias. */
static inline bool mck_is_stored(const struct mck_matrix *matrix)
{
	return matrix->planes[MCK_PLANE_WEIGHTS].part.tensor != NULL;
}

void mck_pair_of(const struct mck_conversion *conversion, const struct mck_group *group,
		 enum mck_matrix_role role, struct mck_pair *pair);

/* The stages, in order. The first finds what the headers alone show to be wrong. */
int mck_comparison_pair(struct mck_comparison *comparison, struct mck_error *err);
int mck_find_input_factors(struct mck_comparison *comparison, struct mck_layer_pair *layer,
			   struct mck_error *err);
/* Reads and judges @count groups, from @first on. */
int mck_compare_groups(struct mck_comparison *comparison, size_t first, size_t count,
		       struct mck_error *err);
/* A part leaves out the groups of the others, and gives the @bytes of its own. */
int mck_comparison_divide(struct mck_comparison *comparison, uint64_t *bytes,
			  struct mck_error *err);
/* A part saves what it measured, and a merge loads that in place of reading. */
int mck_comparison_save(struct mck_comparison *comparison, struct mck_error *err);
int mck_comparison_load(struct mck_comparison *comparison, struct mck_error *err);
int mck_check_siblings(struct mck_comparison *comparison, const struct mck_layer_pair *layer,
		       struct mck_error *err);
int mck_find_causes(struct mck_comparison *comparison, const struct mck_layer_pair *layer,
		    struct mck_error *err);
void mck_summarise(const struct mck_comparison *comparison, struct mck_values_verdict *verdict);
int mck_gather_figures(const struct mck_comparison *comparison, struct mck_values_verdict *verdict,
		       struct mck_error *err);

/* "3", "prediction 0", or with several stacks "encoder.block 3". */
struct mck_text mck_layer_name(const struct mck_conversion *conversion,
			       const struct mck_layer_pair *pair);
/* The routed expert on whichever side has it. */
static inline const struct mck_expert *mck_group_expert(const struct mck_group *group)
{
	return group
		->experts[group->experts[MCK_SOURCE_SIDE] ? MCK_SOURCE_SIDE : MCK_CONVERTED_SIDE];
}

static inline const struct mck_moe_layer *mck_either_layer(const struct mck_layer_pair *layer)
{
	return layer->sides[layer->sides[MCK_SOURCE_SIDE] ? MCK_SOURCE_SIDE : MCK_CONVERTED_SIDE];
}

#endif
