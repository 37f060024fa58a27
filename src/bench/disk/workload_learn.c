/* How a workload learns the bytes that its reads must bring back. */
#include "bench/disk/workload.h"

#include <unistd.h>

#include "pipeline/limits.h"
#include "pipeline/parallel.h"
#include "support/hasher.h"
#include "support/random.h"

/* A thread waits for each of its reads, so it takes several to keep the drive busy. */
enum { LEAST_THREADS = 4, MOST_THREADS = 16 };
#define MOST_BUFFER_BYTES (64 * MCK_MIB)

struct learning {
	struct mck_workload *workload;
	struct mck_progress *progress;
	/* Each thread has this many bytes of the bank, and a hasher. */
	uint64_t buffer_bytes;
	struct mck_bank bank;
	struct mck_hasher hashers[MOST_THREADS];
};

/* Reads whole blocks straight into @buffer, and sets @bytes to where @range starts in it. */
static int read_reference(struct mck_range range, uint8_t *buffer, const uint8_t **bytes,
			  struct mck_error *err)
{
	const uint64_t lead = range.offset % MCK_BLOCK;
	const ssize_t got = pread(range.file->direct_fd, buffer, mck_batch_cost(range),
				  (off_t)(range.offset - lead));

	*bytes = buffer + lead;
	if (got >= (ssize_t)(lead + range.length))
		return 0;
	/* This slower call resumes a short read, needs no direct reads, and explains a failure. */
	return mck_file_read(range, buffer + lead, err);
}

static int learn_range(const struct learning *learning, size_t thread,
		       struct mck_expectation *wanted, const uint8_t **bytes, struct mck_error *err)
{
	uint8_t *buffer = learning->bank.bytes + thread * learning->buffer_bytes;
	const uint64_t length = wanted->range.length;
	const uint64_t edge = mck_min(length, MCK_EDGE_BYTES);

	*bytes = buffer;
	if (wanted->reference.file)
		MCK_TRY(read_reference(wanted->reference, buffer, bytes, err));
	else
		mck_random_fill(learning->workload->stream_seed, wanted->reference.offset, buffer,
				length);
	wanted->right.hash = mck_xxh3(*bytes, length);
	memcpy(wanted->right.head, *bytes, edge);
	memcpy(wanted->right.tail, *bytes + length - edge, edge);
	mck_progress_add(learning->progress, length);
	return 0;
}

/* A stored hash covers a whole expert, so the job of a unit's first read does all of the unit. */
static int learn_unit(void *context, size_t thread, size_t first_read, struct mck_error *err)
{
	struct learning *learning = context;
	const struct mck_workload *workload = learning->workload;
	const bool has_stored_hash = workload->hash != MCK_HASH_NONE;
	struct mck_hasher *hasher = &learning->hashers[thread];
	const struct mck_read *last = &workload->reads[first_read];
	struct mck_expectation *first = &workload->ranges[last->first_range];

	if (first_read > 0 && !last[-1].ends_unit)
		return 0;
	while (!last->ends_unit)
		last++;
	if (has_stored_hash)
		mck_hasher_start(hasher, workload->hash);
	for (struct mck_expectation *wanted = first;
	     wanted < workload->ranges + last->first_range + last->range_count; wanted++) {
		const uint8_t *bytes;

		MCK_TRY(learn_range(learning, thread, wanted, &bytes, err));
		if (has_stored_hash)
			mck_hasher_add(hasher, bytes, wanted->range.length);
	}
	if (has_stored_hash && mck_hasher_finish(hasher) != first->expert->hash)
		return mck_fail(err, -EBADMSG, "%s, in %s, does not match its stored hash",
				mck_expert_label(workload->map, first->expert).text,
				first->range.file->path);
	return 0;
}

static int learn_units(struct learning *learning, struct mck_error *err)
{
	struct mck_parallel work = { .job_count = learning->workload->read_count,
				     .context = learning,
				     .job = learn_unit };
	const uint64_t room = mck_min(MOST_BUFFER_BYTES, mck_buffer_budget());

	MCK_TRY(mck_cpus_allowed(MCK_ANY_NODE, &work.cpus, err));
	work.thread_count =
		mck_min(mck_max((uint64_t)CPU_COUNT(&work.cpus), LEAST_THREADS), MOST_THREADS);
	work.thread_count =
		mck_min(work.thread_count, mck_divide_up(room + 1, learning->buffer_bytes));
	for (size_t i = 0; i < work.thread_count; i++)
		MCK_TRY(mck_hasher_open(&learning->hashers[i], err));
	MCK_TRY(mck_bank_open(&learning->bank, work.thread_count * learning->buffer_bytes, true,
			      err));
	return mck_parallel_run(&work, err);
}

int mck_workload_learn_expected(struct mck_workload *workload, struct mck_progress *progress,
				struct mck_error *err)
{
	/* A reference may start later in its block than the range does, and so take one more. */
	struct learning learning = { .workload = workload,
				     .progress = progress,
				     .buffer_bytes = workload->batch_bytes + MCK_BLOCK };
	uint64_t total = 0;

	for (size_t i = 0; i < workload->range_count; i++)
		total += workload->ranges[i].range.length;
	mck_progress_start(progress, "learning the right bytes", total);

	const int code = learn_units(&learning, err);

	mck_bank_close(&learning.bank);
	for (size_t i = 0; i < MOST_THREADS; i++)
		mck_hasher_close(&learning.hashers[i]);
	return code;
}

void mck_workload_remember(const struct mck_workload *workload, struct mck_learned *learned)
{
	learned->count = mck_min(workload->range_count, MCK_COUNT(learned->items));
	for (size_t i = 0; i < learned->count; i++) {
		learned->items[i].reference = workload->ranges[i].reference;
		learned->items[i].right = workload->ranges[i].right;
	}
}

static bool is_same_range(struct mck_range a, struct mck_range b)
{
	return a.file == b.file && a.offset == b.offset && a.length == b.length;
}

bool mck_workload_recall(struct mck_workload *workload, const struct mck_learned *learned)
{
	if (learned->count != workload->range_count)
		return false;
	for (size_t i = 0; i < learned->count; i++) {
		if (!is_same_range(workload->ranges[i].reference, learned->items[i].reference))
			return false;
		workload->ranges[i].right = learned->items[i].right;
	}
	return true;
}
