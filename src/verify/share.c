#include "verify/share.h"

enum { MOST_NAMED_PARTS = 8 };

struct mck_share mck_share_of_run;

int mck_share_save(struct mck_share *share, enum mck_stage stage, mck_tape_fn *write, void *context,
		   struct mck_error *err)
{
	struct mck_buffer buffer;

	MCK_TRY(mck_buffer_open(&buffer, err));

	const int code = write(context, &(struct mck_tape){ .out = buffer.stream }, err);

	MCK_TRY(mck_buffer_close(&buffer, err));
	if (code < 0)
		free(buffer.bytes);
	else
		share->tapes[stage] = buffer;
	return code;
}

static struct mck_text name_of(const struct mck_share *share, size_t index)
{
	return mck_run_part_name((struct mck_run_part){ index + 1, share->part.count });
}

int mck_share_load(const struct mck_share *share, enum mck_stage stage, mck_tape_fn *read,
		   void *context, struct mck_error *err)
{
	for (size_t i = 0; i < share->part.count; i++) {
		struct mck_tape tape = share->saved[i].tapes[stage];

		if (tape.left == 0)
			continue;

		int code = read(context, &tape, err);

		if (code == 0 && (tape.is_broken || tape.left > 0))
			code = mck_fail(err, -EINVAL,
					"left a part file that does not fit this work");
		if (code < 0)
			return mck_fail(err, code, "%s, in %s, %s", name_of(share, i).text,
					share->saved[i].folder, err->message);
	}
	return 0;
}

/* Returns why @results fail the case @id, or any case if that is NULL; or NULL if they do not. */
static const char *failure_in(const struct mck_results *results, const char *id)
{
	for (size_t i = 0; i < results->case_count; i++)
		if (results->cases[i].status == MCK_STATUS_FAIL &&
		    (!id || strcmp(results->cases[i].id, id) == 0))
			return results->cases[i].reason;
	return results->interrupted ? "it was interrupted" : NULL;
}

static struct mck_text name_missing(const struct mck_share *share)
{
	struct mck_text numbers = { "" };
	size_t count = 0;

	for (size_t i = 0; i < share->part.count; i++)
		if (!share->saved[i].folder && count++ < MOST_NAMED_PARTS)
			mck_text_add(&numbers, "%s%zu", count > 1 ? ", " : "", i + 1);
	if (count > MOST_NAMED_PARTS)
		mck_text_add(&numbers, " and %zu more", count - MOST_NAMED_PARTS);
	if (count == 0)
		return numbers;
	return mck_text_of("part%s %s of %" PRIu64 " %s missing (killed, or never started?)",
			   mck_plural(count), numbers.text, share->part.count,
			   count == 1 ? "is" : "are");
}

struct mck_text mck_share_gap(const struct mck_share *share, enum mck_stage stage)
{
	if (!mck_share_is_merge(share))
		return (struct mck_text){ "" };

	struct mck_text gap = name_missing(share);

	for (size_t i = 0; i < share->part.count; i++) {
		const struct mck_saved_part *saved = &share->saved[i];
		const char *reason = failure_in(&saved->results, NULL);

		if (saved->folder && saved->tapes[stage].left == 0) {
			mck_text_add(&gap, "%s%s failed: %s", gap.text[0] ? ", and " : "",
				     name_of(share, i).text,
				     reason ? reason : "it did not finish its share");
			break;
		}
	}
	return gap;
}

struct mck_text mck_share_failure(const struct mck_share *share, const char *id)
{
	for (size_t i = 0; mck_share_is_merge(share) && i < share->part.count; i++) {
		const char *reason = failure_in(&share->saved[i].results, id);

		if (reason)
			return mck_text_of("%s failed: %s", name_of(share, i).text, reason);
	}
	return (struct mck_text){ "" };
}

void mck_share_free(struct mck_share *share)
{
	for (enum mck_stage stage = 0; stage < MCK_STAGES; stage++)
		free(share->tapes[stage].bytes);
	for (size_t i = 0; share->saved && i < share->part.count; i++) {
		cJSON_Delete(share->saved[i].document);
		cJSON_Delete(share->saved[i].heading);
	}
	cJSON_Delete(share->heading);
	mck_arena_free(&share->arena);
	memset(share, 0, sizeof(*share));
}
