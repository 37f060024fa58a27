#include "verify/part_choice.h"

#include <strings.h>

/* A place among @count, from 0. */
struct rank {
	uint64_t index;
	uint64_t count;
};

static int read_variable(const char *name, uint64_t *value, struct mck_error *err)
{
	const char *text = getenv(name);
	const char *rest = text ? mck_text_number(text, value) : NULL;

	if (!text)
		return mck_fail(err, -EINVAL, "%s is not set", name);
	if (!rest || *rest || *value > UINT32_MAX)
		return mck_fail(err, -EINVAL, "%s is \"%s\", and not a whole number", name, text);
	return 0;
}

static int read_rank(const char *index_name, const char *count_name, uint64_t first,
		     struct rank *rank, struct mck_error *err)
{
	MCK_TRY(read_variable(index_name, &rank->index, err));
	MCK_TRY(read_variable(count_name, &rank->count, err));
	if (rank->index < first || rank->index - first >= rank->count)
		return mck_fail(err, -EINVAL, "%s is %" PRIu64 ", but %s is %" PRIu64, index_name,
				rank->index, count_name, rank->count);
	rank->index -= first;
	return 0;
}

/* The step follows from the other numbers: Slurm gives 1 for a list such as --array=0,5,10. */
static int read_array(struct rank *rank, struct mck_error *err)
{
	uint64_t id;
	uint64_t least;
	uint64_t most;

	MCK_TRY(read_variable("SLURM_ARRAY_TASK_ID", &id, err));
	MCK_TRY(read_variable("SLURM_ARRAY_TASK_MIN", &least, err));
	MCK_TRY(read_variable("SLURM_ARRAY_TASK_MAX", &most, err));
	MCK_TRY(read_variable("SLURM_ARRAY_TASK_COUNT", &rank->count, err));

	const uint64_t step = rank->count > 1 ? (most - least) / (rank->count - 1) : 1;

	if (id < least || id > most || rank->count == 0 || step == 0 ||
	    least + step * (rank->count - 1) != most || (id - least) % step != 0)
		return mck_fail(err, -EINVAL,
				"task %" PRIu64 " has no place among %" PRIu64
				" evenly spaced ones from %" PRIu64 " to %" PRIu64
				"; give --array a range, such as 0-7 or 1-15:2",
				id, rank->count, least, most);
	rank->index = (id - least) / step;
	return 0;
}

/* Each element of an array may have srun start several tasks, and all of them are parts. */
static int read_slurm(struct rank *rank, const char **job, struct mck_error *err)
{
	const bool is_array = getenv("SLURM_ARRAY_TASK_ID");
	struct rank element = { 0, 1 };
	struct rank task = { 0, 1 };

	if (is_array)
		MCK_TRY(read_array(&element, err));
	if (getenv("SLURM_STEP_NUM_TASKS"))
		MCK_TRY(read_rank("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", 0, &task, err));
	else if (!is_array && getenv("SLURM_PROCID") && getenv("SLURM_NTASKS"))
		MCK_TRY(read_rank("SLURM_PROCID", "SLURM_NTASKS", 0, &task, err));
	else if (!is_array)
		return 0;
	*rank = (struct rank){ element.index * task.count + task.index,
			       element.count * task.count };
	*job = getenv(is_array ? "SLURM_ARRAY_JOB_ID" : "SLURM_JOB_ID");
	return 0;
}

static int ask_scheduler(struct mck_part_choice *choice, struct mck_error *err)
{
	struct rank rank = { 0 };

	MCK_TRY(read_slurm(&rank, &choice->job, err));
	/* A GitLab runner may itself be one Slurm task. */
	if (rank.count <= 1 && getenv("CI_NODE_INDEX")) {
		MCK_TRY(read_rank("CI_NODE_INDEX", "CI_NODE_TOTAL", 1, &rank, err));
		choice->job = getenv("CI_PIPELINE_ID");
	}
	if (rank.count == 0)
		return mck_fail(
			err, -EINVAL,
			"this is no task of Slurm's srun, no element of a Slurm array, and no "
			"parallel job of GitLab; name the part, as in --part 1/4");
	choice->part = (struct mck_run_part){ rank.index + 1, rank.count };
	return 0;
}

static int parse(const char *text, struct mck_run_part *part, struct mck_error *err)
{
	const char *rest = mck_text_number(text, &part->number);

	rest = rest && *rest == '/' ? mck_text_number(rest + 1, &part->count) : NULL;
	if (!rest || *rest)
		return mck_fail(err, -EINVAL, "is neither auto nor I/N, such as 1/4");
	if (part->number < 1 || part->number > part->count)
		return mck_fail(err, -EINVAL, "the parts of N are numbered from 1 to N");
	return 0;
}

int mck_part_choose(const char *text, struct mck_part_choice *choice, struct mck_error *err)
{
	*choice = (struct mck_part_choice){ .is_automatic = strcasecmp(text, "auto") == 0 };

	int code =
		choice->is_automatic ? ask_scheduler(choice, err) : parse(text, &choice->part, err);

	if (code == 0 && choice->part.count > MCK_MAX_RUN_PARTS)
		code = mck_fail(err, -E2BIG, "more parts than the limit of %d", MCK_MAX_RUN_PARTS);
	return code < 0 ? mck_fail(err, code, "--part %s: %s", text, err->message) : 0;
}
