/*
 * Experts that were upcycled from one model are so alike that one passes for another. Where
 * signatures show such siblings, this reads a sample of each and sees that none fits better.
 *
 * With d as a sibling less the right expert, and e as the error, the pull is (e . d) / (d . d). It
 * is 0 for the right expert, 1 for that sibling, and 1/2 for a third one. So one sibling is enough
 * to screen an expert, and only a fixed number of suspects are tried against all: the work is
 * linear in the number of experts.
 */
#include <math.h>

#include "support/vector.h"
#include "verify/conversion/sample.h"
#include "verify/conversion/sums.h"

#define MOST_SAMPLE_BYTES (128 * MCK_MIB)
/* How far along the line of signatures a sibling is looked for, and how many suspects are tried. */
enum { NEIGHBOURS = 64, MOST_SUSPECTS = 32 };

struct pull {
	double value;
	/*
	 * This is the value's standard error if the expert is right. The scatter around the value
	 * would not do: it vanishes where siblings differ in only a few weights.
	 */
	double noise;
	/* How much smaller the squared error is against the sibling. */
	double improvement;
};

struct member {
	struct mck_group *group;
	int32_t position;
	/* The sibling that is most like it, or NULL if none is alike. */
	const struct member *nearest;
	float likeness;
	/* It has such a sibling, or is one. */
	bool is_sampled;
	float *source;
	struct pull pull;
};

struct family {
	struct mck_comparison *comparison;
	enum mck_matrix_role role;
	struct member *members;
	size_t count;
	struct mck_shape shape;
	uint64_t sample_rows;
	size_t sample_weights;
	/* The error of the member at hand. */
	float *error;
};

static int by_position(const void *left, const void *right)
{
	const struct member *a = left;
	const struct member *b = right;

	return a->position != b->position
		       ? (a->position > b->position ? 1 : -1)
		       : mck_compare_u64((uintptr_t)a->group, (uintptr_t)b->group);
}

/*
 * A matrix that holds a sibling has an error of at least their distance, so a sibling at twice the
 * error is ruled out. Below a likeness of 1/2, the rule tells experts apart at any bit width.
 */
static void offer(const struct family *family, struct member *member, struct member *sibling,
		  float likeness)
{
	const float error = member->group->outcomes[family->role].error;

	if (!(likeness >= fmaxf(0.5F, 0.998F - 2 * error * error)))
		return;
	member->is_sampled = sibling->is_sampled = true;
	if (likeness > member->likeness) {
		member->nearest = sibling;
		member->likeness = likeness;
	}
}

/* Returns how many members are to be sampled. */
static size_t find_nearest(struct family *family)
{
	struct member *members = family->members;
	size_t found = 0;

	MCK_SORT(members, family->count, by_position);
	for (size_t i = 0; i < family->count; i++) {
		for (size_t j = i + 1; j < mck_min(family->count, i + 1 + NEIGHBOURS); j++) {
			const float likeness = mck_likeness(
				&members[i].group->signatures[MCK_SOURCE_SIDE][family->role],
				&members[j].group->signatures[MCK_SOURCE_SIDE][family->role]);

			offer(family, &members[i], &members[j], likeness);
			offer(family, &members[j], &members[i], likeness);
		}
		found += members[i].is_sampled;
	}
	return found;
}

enum { LANES = 16 };

/* Sums of products of the error e and the difference d. */
struct moments {
	float ed[LANES];
	float dd[LANES];
	float eded[LANES];
};

MCK_VECTORISED(add_moments,
	       (const float *error, const float *own, const float *other, size_t count,
		struct moments *out),
	       (error, own, other, count, out))
{
	struct moments sums = { 0 };

	for (size_t at = 0; at + LANES <= count; at += LANES) {
#pragma GCC unroll 1
		for (size_t i = 0; i < LANES; i++) {
			const float d = other[at + i] - own[at + i];
			const float ed = error[at + i] * d;

			sums.ed[i] += ed;
			sums.dd[i] += d * d;
			sums.eded[i] += ed * ed;
		}
	}
	*out = sums;
}

static double total(const float lanes[LANES])
{
	double sum = 0;

	for (size_t i = 0; i < LANES; i++)
		sum += lanes[i];
	return sum;
}

static struct pull pull_of(const struct family *family, const struct member *member,
			   const struct member *sibling)
{
	struct moments sums;

	add_moments(family->error, member->source, sibling->source, family->sample_weights, &sums);

	const double dd = total(sums.dd);
	const double value = total(sums.ed) / dd;
	const double noise = sqrt(total(sums.eded)) / dd;

	/* Identical experts cannot be told apart, and need not be. */
	if (!isfinite(value + noise))
		return (struct pull){ 0 };
	return (struct pull){ value, noise, (2 * value - 1) * dd };
}

static int read_side(const struct family *family, const struct member *member, enum mck_side side,
		     float *out, struct mck_error *err)
{
	const uint64_t columns = mck_sample_tile(family->shape).columns;
	struct mck_pair pair;

	mck_pair_of(family->comparison->conversion, member->group, family->role, &pair);
	MCK_TRY(mck_read_sample(family->comparison, member->group, &pair, side, family->sample_rows,
				out, err));
	for (uint64_t row = 0; row < family->sample_rows; row++)
		if (side == MCK_SOURCE_SIDE && pair.input_factors)
			mck_multiply(out + row * columns, pair.input_factors, 1, columns);
	return 0;
}

/* A quantiser that shrinks its weights would seem to pull toward every sibling, so undo that. */
static int read_error(const struct family *family, const struct member *member,
		      struct mck_error *err)
{
	const float gain = member->group->outcomes[family->role].gain;
	const float factor = gain > 0.5F ? 1 / gain : 1;

	MCK_TRY(read_side(family, member, MCK_CONVERTED_SIDE, family->error, err));
	for (size_t i = 0; i < family->sample_weights; i++)
		family->error[i] = family->error[i] * factor - member->source[i];
	return 0;
}

static int try_all_siblings(const struct family *family, const struct member *suspect,
			    bool *swapped, struct mck_error *err)
{
	struct mck_outcome *outcome = &suspect->group->outcomes[family->role];
	const struct member *best = NULL;
	struct pull strongest = { 0 };

	MCK_TRY(read_error(family, suspect, err));
	for (size_t i = 0; i < family->count; i++) {
		const struct member *sibling = &family->members[i];
		const struct pull pull =
			sibling->source ? pull_of(family, suspect, sibling) : (struct pull){ 0 };

		if (pull.improvement > strongest.improvement) {
			best = sibling;
			strongest = pull;
		}
	}
	/* A matrix that is wrong in another way is pulled far past any sibling, or by chance. */
	if (best && strongest.value > fmax(0.6, 5 * strongest.noise) &&
	    strongest.value < 1.5 + 3 * strongest.noise) {
		outcome->cause = MCK_CAUSE_OTHER_MATRIX;
		outcome->held = (uint32_t)(best->group - family->comparison->groups);
		outcome->held_role = family->role;
		*swapped = true;
	}
	return 0;
}

static bool is_suspect(const struct family *family, const struct member *member)
{
	const enum mck_value_cause cause = member->group->outcomes[family->role].cause;

	/* A rescaled up or down differs from every source, but the gate still shows whose it is. */
	if (!member->nearest || (member->group->rescaled && family->role != MCK_GATE))
		return false;
	return cause == MCK_CAUSE_NONE || cause == MCK_CAUSE_NOISY || cause == MCK_CAUSE_ROW;
}

/* The member that has not been tried and is pulled hardest, or NULL. */
static struct member *next_suspect(const struct family *family)
{
	struct member *next = NULL;

	for (struct member *member = family->members; member < family->members + family->count;
	     member++)
		if (member->pull.value > (next ? next->pull.value : 0.1))
			next = member;
	return next;
}

static int judge_family(struct family *family, struct mck_error *err)
{
	struct member *const end = family->members + family->count;
	bool swapped = false;

	for (struct member *member = family->members; member < end; member++) {
		if (!is_suspect(family, member))
			continue;
		MCK_TRY(read_error(family, member, err));
		member->pull = pull_of(family, member, member->nearest);
		/* A small family is tried whole, since the nearest sibling may be an exact copy. */
		if (family->count <= MOST_SUSPECTS)
			member->pull.value = 1;
	}
	for (size_t tried = 0; tried < MOST_SUSPECTS; tried++) {
		struct member *suspect = next_suspect(family);

		if (!suspect)
			break;
		suspect->pull.value = 0;
		MCK_TRY(try_all_siblings(family, suspect, &swapped, err));
	}
	for (struct member *member = family->members; swapped && member < end; member++)
		if (member->pull.value > fmax(0.25, 4 * member->pull.noise))
			member->group->outcomes[family->role].cause = MCK_CAUSE_SIBLING;
	return 0;
}

static int read_sources(struct family *family, float *samples, struct mck_error *err)
{
	family->error = samples;
	for (size_t i = 0; i < family->count; i++) {
		struct member *member = &family->members[i];

		if (!member->is_sampled)
			continue;
		samples += family->sample_weights;
		member->source = samples;
		MCK_TRY(read_side(family, member, MCK_SOURCE_SIDE, member->source, err));
	}
	return 0;
}

/* Leaves out the members that cannot be sampled as the first one is. */
static void keep_one_shape(struct family *family)
{
	struct mck_pair pair;
	size_t kept = 0;

	for (size_t i = 0; i < family->count; i++) {
		mck_pair_of(family->comparison->conversion, family->members[i].group, family->role,
			    &pair);
		if (i == 0)
			family->shape = pair.shape;
		if (pair.shape.out == family->shape.out && pair.shape.in == family->shape.in)
			family->members[kept++] =
				(struct member){ .group = family->members[i].group,
						 .position = family->members[i].position };
	}
	family->count = kept;
}

static int check_family(struct family *family, struct mck_error *err)
{
	if (find_nearest(family) == 0)
		return 0;
	keep_one_shape(family);

	const size_t samples = find_nearest(family) + 1;
	const struct mck_tile tile = mck_sample_tile(family->shape);
	const uint64_t affordable = MOST_SAMPLE_BYTES / sizeof(float) / samples / tile.columns;

	family->sample_rows = mck_max(1, mck_min(tile.rows, affordable));
	family->sample_weights = family->sample_rows * tile.columns;

	float *memory = calloc(samples * family->sample_weights, sizeof(float));
	int code = memory ? read_sources(family, memory, err) : mck_fail_memory(err);

	if (code == 0)
		code = judge_family(family, err);
	free(memory);
	return code;
}

int mck_check_siblings(struct mck_comparison *comparison, const struct mck_layer_pair *layer,
		       struct mck_error *err)
{
	struct member *members = calloc(layer->expert_count, sizeof(*members));
	int code = members ? 0 : mck_fail_memory(err);

	for (enum mck_matrix_role role = MCK_GATE; role <= MCK_DOWN && code == 0; role++) {
		struct family family = { .comparison = comparison,
					 .role = role,
					 .members = members };

		for (size_t i = 0; i < layer->expert_count; i++) {
			struct mck_group *group = &comparison->groups[layer->first_group + i];

			if (group->outcomes[role].comparable)
				members[family.count++] = (struct member){
					.group = group,
					.position = mck_signature_position(
						&group->signatures[MCK_SOURCE_SIDE][role])
				};
		}
		code = check_family(&family, err);
	}
	free(members);
	return code;
}
