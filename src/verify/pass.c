#include "verify/pass.h"

const char mck_padding_name[] = "(padding)";

struct mck_text mck_pass_place(const struct mck_pass *pass, size_t step)
{
	const struct mck_step *at = &pass->plan.steps[step];
	const struct mck_job *job = &pass->plan.jobs[at->job];
	const char *tensor = (at->source ? at->source : at->stored)->tensor;
	const struct mck_map *map = job->source ? pass->verify->model : pass->store_bytes.map;
	const struct mck_expert *expert = job->source ? job->source : job->stored;

	if (!expert)
		return mck_text_of("tensor %s", tensor);
	return mck_text_of("%s, tensor %s", mck_expert_label(map, expert).text, tensor);
}

enum mck_hash_kind mck_pass_payload_hash(const struct mck_pass *pass)
{
	const enum mck_hash_kind own = pass->store_bytes.hash;
	/* A part cannot know whether merge will be asked for a manifest. */
	const bool is_wanted = pass->verify->manifest || mck_share_is_part(pass->verify->share);

	return own == MCK_HASH_NONE && is_wanted ? MCK_HASH_XXH3 : own;
}

struct mck_portion *mck_passes_portion(const struct mck_passes *passes, size_t index, size_t job)
{
	const struct mck_pass *pass = &passes->items[index];
	const size_t own = index == 0 ? job : pass->followers[job];

	return own == MCK_NO_JOB ? NULL : &pass->portions[own];
}

struct mck_facts mck_pass_facts(const struct mck_pass *pass, const char *name)
{
	return mck_view_facts(pass->view, mck_map_tensor(pass->verify->model, name));
}

struct mck_fault mck_tensor_fault(const struct mck_pass *pass, enum mck_check check,
				  const char *cause, const struct mck_expert *expert,
				  const char *name)
{
	const struct mck_map *model = pass->verify->model;
	const struct mck_tensor *tensor = model ? mck_map_tensor(model, name) : NULL;
	struct mck_fault fault = {
		.check = check, .cause = cause, .expert = expert, .tensor = name
	};

	if (tensor) {
		fault.stack = tensor->stack;
		fault.layer = tensor->name.layer.value;
		fault.role = mck_facts_role(mck_view_facts(pass->view, tensor));
	}
	return fault;
}
