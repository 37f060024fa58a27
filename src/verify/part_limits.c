#include "verify/part_limits.h"

/* This is a limit that owns its names. */
struct saved_limit {
	char case_id[64];
	char metric[64];
	struct mck_limit limit;
};

struct transfer {
	struct mck_profile *profile;
	struct mck_arena *arena;
};

static bool is_for_whole_model(const struct mck_limit *limit)
{
	return mck_text_starts(limit->case_id, "verify.") &&
	       strcmp(limit->metric, "throughput") != 0;
}

static void transfer_text(struct mck_tape *tape, char *text, size_t size)
{
	const size_t length = mck_tape_bounded(tape, strlen(text), size - 1);

	mck_tape_bytes(tape, text, length);
	text[length] = '\0';
}

static void transfer_limit(struct mck_tape *tape, struct saved_limit *saved)
{
	struct mck_params *params = &saved->limit.params;

	transfer_text(tape, saved->case_id, sizeof(saved->case_id));
	transfer_text(tape, saved->metric, sizeof(saved->metric));
	mck_tape_bytes(tape, &saved->limit.min, sizeof(saved->limit.min));
	mck_tape_bytes(tape, &saved->limit.max, sizeof(saved->limit.max));
	params->count = mck_tape_bounded(tape, params->count, MCK_MAX_PARAMS);
	for (struct mck_param *param = params->items; param < params->items + params->count;
	     param++) {
		transfer_text(tape, param->name, sizeof(param->name));
		transfer_text(tape, param->text, sizeof(param->text));
		mck_tape_flag(tape, &param->is_number);
	}
}

static int hand_over(void *context, struct mck_tape *tape, struct mck_error *err)
{
	struct mck_profile *profile = ((struct transfer *)context)->profile;
	size_t kept = 0;

	(void)err;
	for (size_t i = 0; i < profile->limit_count; i++) {
		struct saved_limit saved = { .limit = profile->limits[i] };

		if (!is_for_whole_model(&saved.limit)) {
			profile->limits[kept++] = saved.limit;
			continue;
		}
		mck_text_format(saved.case_id, sizeof(saved.case_id), "%s", saved.limit.case_id);
		mck_text_format(saved.metric, sizeof(saved.metric), "%s", saved.limit.metric);
		transfer_limit(tape, &saved);
	}
	profile->limit_count = kept;
	return 0;
}

static int take_over(void *context, struct mck_tape *tape, struct mck_error *err)
{
	const struct transfer *transfer = context;
	struct mck_profile *profile = transfer->profile;

	while (tape->left > 0 && !tape->is_broken) {
		struct saved_limit *saved = mck_arena_alloc(transfer->arena, 1, sizeof(*saved));
		struct mck_limit *limit =
			saved ? MCK_PUSH(profile->limits, profile->limit_count) : NULL;

		if (!limit)
			return mck_fail_memory(err);
		transfer_limit(tape, saved);
		*limit = saved->limit;
		limit->case_id = saved->case_id;
		limit->metric = saved->metric;
	}
	return 0;
}

int mck_share_limits(struct mck_share *share, struct mck_profile *profile, struct mck_error *err)
{
	struct transfer transfer = { profile, &share->arena };

	return mck_share_is_merge(share)
		       ? mck_share_load(share, MCK_STAGE_LIMITS, take_over, &transfer, err)
		       : mck_share_save(share, MCK_STAGE_LIMITS, hand_over, &transfer, err);
}
