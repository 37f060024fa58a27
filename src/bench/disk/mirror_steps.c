#include "bench/disk/mirror_steps.h"

#include "bench/disk/case_steps.h"
#include "results/table.h"

void mck_require_for_mirrors(struct mck_inputs *inputs, const char *id)
{
	if (inputs->mirror_count > 0)
		mck_selection_require(&inputs->selection, id, "mirror");
}

static struct mck_text name_copy(size_t copy)
{
	if (copy > 0)
		return mck_text_of("mirror %zu", copy);
	return mck_text_of("the %s", mck_inputs()->store ? "store" : "checkpoint");
}

void mck_prepare_copies(struct mck_copies *copies, const struct mck_workload *original)
{
	const struct mck_inputs *inputs = mck_inputs();
	struct mck_error err;

	for (size_t copy = 0; copy <= inputs->mirror_count; copy++) {
		const struct mck_workload *workload = &copies->items[copy];
		const char *damage =
			copy ? mck_first_fault(&inputs->mirrors[copy - 1]->damage) : NULL;

		if (damage)
			mck_test_fail("%s: %s", name_copy(copy).text, damage);
		mck_must(mck_copies_add(copies, original, mck_inputs_copy(inputs, copy), &err),
			 &err);
		mck_note_device(mck_text_of("drive %" PRIu64 " has %s", mck_drive_number(copy),
					    name_copy(copy).text)
					.text,
				&workload->files);

		const int code = mck_cell_check_files(workload, MCK_READ_DIRECT,
						      mck_settings.allow_busy, &err);

		mck_must(mck_on_drive(copy, code, &err), &err);
	}
}

struct mck_params mck_params_of_drive(size_t copy)
{
	struct mck_params params = { 0 };

	mck_params_number(&params, "drive", mck_drive_number(copy));
	return params;
}

struct mck_params mck_params_of_all_drives(void)
{
	struct mck_params params = { 0 };

	mck_params_text(&params, "drive", "all");
	return params;
}

void mck_record_read_shares(const struct mck_params *params, const struct mck_proof *whole,
			    const struct mck_drive_proofs *drives)
{
	for (size_t copy = 0; copy < drives->count; copy++) {
		const struct mck_proof *proof = &drives->items[copy];
		struct mck_params own = *params;

		mck_params_number(&own, "drive", mck_drive_number(copy));

		struct mck_metric *share = mck_record_value("read_share", &own,
							    100 * (double)proof->requested_bytes /
								    (double)whole->requested_bytes);

		/* The case's own proof has these bytes already, as part of @whole. */
		share->proof = *proof;
		share->proof.buffers = whole->buffers;
	}
}

void mck_note_gain(double together, const double *alone, const char *unit)
{
	struct mck_text each = { "" };
	double fastest = 0;

	for (size_t copy = 0; copy <= mck_inputs()->mirror_count; copy++) {
		mck_text_add(&each, "%s%s", copy ? " and " : "",
			     mck_value_text(alone[copy], "").text);
		fastest = alone[copy] > fastest ? alone[copy] : fastest;
	}
	mck_test_note("the drives give %s %s together, and %s alone: %+.0f%% on the fastest",
		      mck_value_text(together, "").text, unit, each.text,
		      100 * (together / fastest - 1));
}
