/* Puts the outcomes into words: what is wrong, how widely, why, and where first. */
#include <math.h>

#include "verify/conversion/comparison.h"

enum { MOST_NAMED_CAUSES = 3, MOST_NAMED_LAYERS = 6 };

struct place {
	const struct mck_group *group;
	enum mck_matrix_role role;
};

/* The groups that have a fault, or those that have a matrix that was not judged. */
struct extent {
	uint64_t groups[MCK_GROUP_ROUTERS + 1];
	uint64_t layer_count;
	const struct mck_layer_pair *layers[MOST_NAMED_LAYERS];
	const struct mck_layer_pair *last_layer;
};

struct census {
	const struct mck_comparison *comparison;
	uint64_t experts;
	/* Only an expert that passes shows that it was rescaled: another model's norms differ too.
	 */
	uint64_t rescaled_experts;
	/* This counts the layers in which neither side has a router of a known name. */
	uint64_t unknown_routers;
	struct extent wrong;
	struct extent unchecked;
	uint64_t matrices[MCK_CAUSES];
	struct place first[MCK_CAUSES];
	uint64_t cause_count;
};

static void add_to_extent(struct extent *extent, const struct mck_group *group)
{
	extent->groups[group->kind]++;
	if (extent->last_layer == group->layer)
		return;
	if (extent->layer_count < MOST_NAMED_LAYERS)
		extent->layers[extent->layer_count] = group->layer;
	extent->layer_count++;
	extent->last_layer = group->layer;
}

static void count_group(struct census *census, const struct mck_group *group)
{
	bool wrong = false;
	bool unchecked = false;

	for (enum mck_matrix_role role = mck_first_role(group); role < mck_end_role(group);
	     role++) {
		const enum mck_value_cause cause = group->outcomes[mck_slot(role)].cause;

		if (census->matrices[cause]++ == 0) {
			census->first[cause] = (struct place){ group, role };
			census->cause_count += cause != MCK_CAUSE_NONE;
		}
		wrong |= mck_cause_is_fault(cause);
		unchecked |= cause != MCK_CAUSE_NONE && !mck_cause_is_fault(cause);
	}
	census->experts += group->kind == MCK_GROUP_ROUTED;
	census->rescaled_experts += group->kind == MCK_GROUP_ROUTED && !wrong && !unchecked &&
				    (group->rescaled || group->layer->input_factors);
	census->unknown_routers +=
		group->kind == MCK_GROUP_ROUTERS && !group->outcomes[mck_slot(MCK_ROUTER)].exists;
	if (wrong)
		add_to_extent(&census->wrong, group);
	if (unchecked)
		add_to_extent(&census->unchecked, group);
}

static const char *separator(uint64_t index, uint64_t count)
{
	return index == 0 ? "" : index + 1 == count ? " and " : ", ";
}

/* "64 of 768 experts and 1 router are wrong, in layers 3 and 4" */
static struct mck_text describe_extent(const struct census *census, const struct extent *extent,
				       const char *state)
{
	const uint64_t routed = extent->groups[MCK_GROUP_ROUTED];
	const uint64_t shared = extent->groups[MCK_GROUP_SHARED];
	const uint64_t routers = extent->groups[MCK_GROUP_ROUTERS];
	const uint64_t kinds = (uint64_t)(routed > 0) + (shared > 0) + (routers > 0);
	const bool lists_all = extent->layer_count <= MOST_NAMED_LAYERS;
	struct mck_text text = { "" };

	if (routed)
		mck_text_add(&text, "%" PRIu64 " of %" PRIu64 " experts", routed, census->experts);
	if (shared)
		mck_text_add(&text, "%s%" PRIu64 " shared expert%s", separator(routed > 0, kinds),
			     shared, mck_plural(shared));
	if (routers)
		mck_text_add(&text, "%s%" PRIu64 " router%s", separator(kinds - 1, kinds), routers,
			     mck_plural(routers));
	mck_text_add(&text, " %s %s, in ", routed + shared + routers == 1 ? "is" : "are", state);
	if (lists_all)
		mck_text_add(&text, "layer%s ", mck_plural(extent->layer_count));
	else
		mck_text_add(&text, "%" PRIu64 " of %zu layers", extent->layer_count,
			     census->comparison->layer_count);
	for (size_t i = 0; lists_all && i < extent->layer_count; i++)
		mck_text_add(
			&text, "%s%s", separator(i, extent->layer_count),
			mck_layer_name(census->comparison->conversion, extent->layers[i]).text);
	return text;
}

static struct mck_text describe_held(const struct mck_comparison *comparison, struct place place)
{
	const struct mck_outcome *outcome = &place.group->outcomes[mck_slot(place.role)];
	const struct mck_group *held = &comparison->groups[outcome->held];
	struct mck_text text = mck_text_of("holds the shared expert");

	if (held->kind == MCK_GROUP_ROUTED)
		text = mck_text_of("holds expert %" PRIu32, mck_group_expert(held)->number);
	if (outcome->held_role != place.role && !mck_role_is_bias(place.role))
		mck_text_add(&text, "'s %s", mck_matrix_role_name(outcome->held_role));
	if (held->layer != place.group->layer)
		mck_text_add(&text, " of layer %s",
			     mck_layer_name(comparison->conversion, held->layer).text);
	return text;
}

static struct mck_text describe_scale(float factor)
{
	if (factor == roundf(factor) && fabsf(factor) < 1000)
		return mck_text_of("scale is %.1f x", factor);
	return mck_text_of("scale is %.3g x", factor);
}

static struct mck_text describe_rows(const struct mck_outcome *outcome)
{
	if (outcome->wrong_rows > 1)
		return mck_text_of("row %" PRIu32 " and %" PRIu32 " more are wrong", outcome->row,
				   outcome->wrong_rows - 1);
	return mck_text_of("row %" PRIu32 " is wrong", outcome->row);
}

static struct mck_text describe_noise(const struct mck_pair *pair)
{
	const struct mck_matrix *source = &pair->sides[MCK_SOURCE_SIDE];
	const struct mck_matrix *converted = &pair->sides[MCK_CONVERTED_SIDE];
	struct mck_text text = mck_text_of("more error than the type explains");

	if (mck_is_stored(source) && mck_is_stored(converted) && source->bits < converted->bits)
		mck_text_add(&text, " (the source is %s: did the two models change places?)",
			     source->type);
	return text;
}

/* The side that cannot be decoded. */
static const struct mck_matrix *undecodable(const struct mck_pair *pair)
{
	const struct mck_matrix *converted = &pair->sides[MCK_CONVERTED_SIDE];

	return converted->state > MCK_MATRIX_DECODABLE ? converted : &pair->sides[MCK_SOURCE_SIDE];
}

static const char *const PLAIN_CAUSES[MCK_CAUSES] = {
	[MCK_CAUSE_MISSING] = "missing from the conversion",
	[MCK_CAUSE_SURPLUS] = "not in the source",
	[MCK_CAUSE_MALFORMED] = "its weights, scales and zero points do not go together",
	[MCK_CAUSE_ZEROS] = "all zeros",
	[MCK_CAUSE_UNRELATED] = "unrelated to the source's weights (another model?)",
	[MCK_CAUSE_SIBLING] = "holds another expert of the layer",
	[MCK_CAUSE_SWAPPED] = "gate and up are swapped",
	[MCK_CAUSE_INTERLEAVED] = "gate and up are interleaved on one side and halved on the other",
	[MCK_CAUSE_TRANSPOSED] = "transposed",
	[MCK_CAUSE_NIBBLES] = "neighbouring columns are swapped (the order of nibbles?)",
	[MCK_CAUSE_NOT_RESCALED] = "the norm before it was rescaled, and it was not",
	[MCK_CAUSE_BAD_SOURCE] = "the source's own matrix is malformed or not finite",
	[MCK_CAUSE_ROTATED] = ("the config declares a rotation (transform_config), and rotated "
			       "weights cannot be judged against their source"),
};

static struct mck_text describe_cause(const struct mck_comparison *comparison, struct place place)
{
	const struct mck_outcome *outcome = &place.group->outcomes[mck_slot(place.role)];
	struct mck_pair pair;

	mck_pair_of(comparison->conversion, place.group, place.role, &pair);
	switch (outcome->cause) {
	case MCK_CAUSE_SHAPE:
		return mck_text_of("shape is [%" PRIu64 ", %" PRIu64 "], and the source's [%" PRIu64
				   ", %" PRIu64 "]",
				   pair.sides[MCK_CONVERTED_SIDE].out,
				   pair.sides[MCK_CONVERTED_SIDE].in, pair.shape.out,
				   pair.shape.in);
	case MCK_CAUSE_NOT_FINITE:
		return mck_text_of("row %" PRIu32 " has NaN, infinite or huge values",
				   outcome->row);
	case MCK_CAUSE_SCALE:
		return describe_scale(outcome->amount);
	case MCK_CAUSE_ZERO_POINT:
		return mck_text_of("zero point off%s", outcome->amount == 1 ? " by one" : "");
	case MCK_CAUSE_ROW:
		return describe_rows(outcome);
	case MCK_CAUSE_NOISY:
		return describe_noise(&pair);
	case MCK_CAUSE_OTHER_MATRIX:
		return describe_held(comparison, place);
	case MCK_CAUSE_ROUTER_ORDER:
		return mck_text_of("the router is shuffled: row %" PRIu32 " holds expert %" PRIu32,
				   outcome->row, outcome->held);
	case MCK_CAUSE_NEEDS_LIBGGML:
		return mck_text_of(
			"decoding %s needs libggml-base; name llama.cpp's with --ggml PATH",
			undecodable(&pair)->type);
	case MCK_CAUSE_UNKNOWN_SCHEME:
		return mck_text_of("cannot decode the scheme \"%s\"; " MCK_DECODE_IT_YOURSELF,
				   undecodable(&pair)->type);
	default:
		return mck_text_of("%s", PLAIN_CAUSES[outcome->cause]);
	}
}

/* The summary names no single place, so it uses these where a cause's own words need one. */
static const char *const GENERAL_CAUSES[MCK_CAUSES] = {
	[MCK_CAUSE_MISSING] = "a matrix or a bias is missing from the conversion",
	[MCK_CAUSE_SURPLUS] = "a matrix or a bias is not in the source",
	[MCK_CAUSE_NOT_FINITE] = "NaN, infinite or huge values",
	[MCK_CAUSE_ROW] = "some rows differ from the source's",
	[MCK_CAUSE_OTHER_MATRIX] = "weights are in the wrong place",
	[MCK_CAUSE_ROUTER_ORDER] = "the router is shuffled",
};

/* The text is empty where no figure shows the fault. */
static struct mck_text describe_evidence(const struct mck_outcome *outcome)
{
	static const char *const statistics[] = { [MCK_TEST_ERROR] = "error",
						  [MCK_TEST_GAIN] = "gain",
						  [MCK_TEST_OFFSET] = "offset",
						  [MCK_TEST_BLOCK] = "a block's gain is" };

	if (outcome->failed_test != MCK_TEST_NONE)
		return mck_text_of("%s %.3g, where at %s %.3g is honest",
				   statistics[outcome->failed_test], outcome->measured,
				   outcome->measured > outcome->limit ? "most" : "least",
				   outcome->limit);
	if (outcome->comparable && isfinite(outcome->error))
		return mck_text_of("a sibling in the source fits it better than its own");
	return (struct mck_text){ "" };
}

/* "layer 3 expert 0, gate (Q4_K)" */
static struct mck_text describe_place(const struct mck_comparison *comparison, struct place place,
				      const char **tensor)
{
	const struct mck_group *group = place.group;
	struct mck_text text =
		mck_text_of("layer %s", mck_layer_name(comparison->conversion, group->layer).text);
	struct mck_pair pair;

	mck_pair_of(comparison->conversion, group, place.role, &pair);

	const struct mck_matrix *converted = &pair.sides[MCK_CONVERTED_SIDE];

	if (group->kind == MCK_GROUP_ROUTED)
		mck_text_add(&text, " expert %" PRIu32 ",", mck_group_expert(group)->number);
	else if (group->kind == MCK_GROUP_SHARED)
		mck_text_add(&text, " shared expert,");
	mck_text_add(&text, " %s", mck_matrix_role_name(place.role));
	if (converted->type[0])
		mck_text_add(&text, " (%s)", converted->type);
	*tensor = converted->tensor ? converted->tensor : pair.sides[MCK_SOURCE_SIDE].tensor;
	return text;
}

static void add_note(struct mck_values_verdict *verdict, struct mck_text note)
{
	if (verdict->note_count < MCK_MAX_VALUE_NOTES)
		verdict->notes[verdict->note_count++] = note;
}

/* The cause from @first to before @end that most matrices have, or MCK_CAUSE_NONE. */
static enum mck_value_cause commonest(const struct census *census, enum mck_value_cause first,
				      enum mck_value_cause end)
{
	enum mck_value_cause best = MCK_CAUSE_NONE;
	uint64_t most = 0;

	for (enum mck_value_cause cause = first; cause < end; cause++) {
		/* These say the least, and are also what is left once the searches run out. */
		const bool vague = cause == MCK_CAUSE_UNRELATED || cause == MCK_CAUSE_SIBLING;
		const uint64_t weight =
			vague ? census->matrices[cause] > 0 : 2 * census->matrices[cause];

		if (weight > most) {
			most = weight;
			best = cause;
		}
	}
	return best;
}

/* The note says the cause again only to tell it from others, or to add to the summary's words. */
static struct mck_text describe_first(const struct census *census, enum mck_value_cause cause,
				      bool is_only_cause)
{
	const struct place place = census->first[cause];
	const char *tensor;
	struct mck_text note =
		mck_text_of("first: %s", describe_place(census->comparison, place, &tensor).text);
	const bool says_cause = !is_only_cause || GENERAL_CAUSES[cause];
	const struct mck_text evidence =
		describe_evidence(&place.group->outcomes[mck_slot(place.role)]);

	if (says_cause)
		mck_text_add(&note, ": %s", describe_cause(census->comparison, place).text);
	if (mck_cause_is_fault(cause) && evidence.text[0])
		mck_text_add(&note, "%s %s", says_cause ? ";" : ":", evidence.text);
	mck_text_add(&note, " (tensor %s; %" PRIu64 " matri%s in all)", tensor,
		     census->matrices[cause], census->matrices[cause] == 1 ? "x" : "ces");
	return note;
}

/* Adds the commonest causes to @text, and a note on the first place of every cause. */
static void name_causes(struct census *census, enum mck_value_cause first, enum mck_value_cause end,
			struct mck_text *text, struct mck_values_verdict *verdict)
{
	for (size_t named = 0;; named++) {
		const enum mck_value_cause cause = commonest(census, first, end);

		if (cause == MCK_CAUSE_NONE)
			return;

		const struct mck_text words =
			GENERAL_CAUSES[cause]
				? mck_text_of("%s", GENERAL_CAUSES[cause])
				: describe_cause(census->comparison, census->first[cause]);

		if (named < MOST_NAMED_CAUSES)
			mck_text_add(text, "%s%s", named ? "; " : ": ", words.text);
		if (cause != MCK_CAUSE_ROTATED)
			add_note(verdict, describe_first(census, cause, census->cause_count == 1));
		census->matrices[cause] = 0;
	}
}

static void add_remarks(const struct census *census, struct mck_values_verdict *verdict)
{
	const struct mck_comparison *comparison = census->comparison;
	const size_t dropped = comparison->lone_predictions[MCK_SOURCE_SIDE];
	const size_t added = comparison->lone_predictions[MCK_CONVERTED_SIDE];

	if (census->rescaled_experts > 0 && verdict->status != MCK_VALUES_ROTATED)
		add_note(verdict, mck_text_of("%" PRIu64 " %s rescaled, as AWQ does; that was "
					      "undone before judging",
					      census->rescaled_experts,
					      census->rescaled_experts == 1 ? "expert was"
									    : "experts were"));
	if (census->unknown_routers > 0)
		add_note(verdict,
			 mck_text_of("no router was compared in %" PRIu64
				     " layer%s, where neither side has one of a known name",
				     census->unknown_routers, mck_plural(census->unknown_routers)));
	if (dropped > 0)
		add_note(verdict,
			 mck_text_of("the conversion dropped %zu prediction layer%s, which "
				     "only speculative decoding uses",
				     dropped, mck_plural(dropped)));
	if (added > 0)
		add_note(verdict, mck_text_of("the source lacks %zu prediction layer%s of the "
					      "conversion, so nothing there was compared",
					      added, mck_plural(added)));
	if (comparison->conversion->scope->count > 0)
		add_note(verdict,
			 mck_text_of("--layers limited the comparison to %zu layer%s",
				     comparison->layer_count, mck_plural(comparison->layer_count)));
	add_note(verdict,
		 mck_text_of("%s",
			     comparison->reader
				     ? "only the routed experts' gate, up and down were "
				       "compared: no bias, shared expert, router or dense weight"
				     : "attention and other dense weights are checked for "
				       "health, and not compared"));
}

void mck_summarise(const struct mck_comparison *comparison, struct mck_values_verdict *verdict)
{
	struct census census = { .comparison = comparison };

	for (size_t i = 0; i < comparison->group_count; i++)
		if (!comparison->groups[i].is_left_out)
			count_group(&census, &comparison->groups[i]);
	verdict->experts = census.experts;
	verdict->mismatched_experts = census.wrong.groups[MCK_GROUP_ROUTED];
	if (census.wrong.layer_count > 0 ||
	    commonest(&census, MCK_CAUSE_BAD_SOURCE, MCK_CAUSE_ROTATED))
		verdict->status = MCK_VALUES_WRONG;
	else
		verdict->status =
			census.unchecked.layer_count ? MCK_VALUES_ROTATED : MCK_VALUES_RIGHT;
	if (census.wrong.layer_count > 0) {
		verdict->summary = describe_extent(&census, &census.wrong, "wrong");
		name_causes(&census, MCK_CAUSE_MISSING, MCK_CAUSE_BAD_SOURCE, &verdict->summary,
			    verdict);
	}
	if (census.unchecked.layer_count > 0) {
		mck_text_add(&verdict->summary, "%s%s", census.wrong.layer_count ? ". Also, " : "",
			     describe_extent(&census, &census.unchecked, "not checked").text);
		name_causes(&census, MCK_CAUSE_BAD_SOURCE, MCK_CAUSES, &verdict->summary, verdict);
	}
	add_remarks(&census, verdict);
}
