#include "bench/disk/cell.h"

#include "base/text.h"
#include "machine/cache.h"
#include "pipeline/limits.h"
#include "support/holes.h"
#include "support/sampling.h"

struct timing {
	uint64_t started_ns;
	uint64_t finished_ns;
};

/* A cell while it is being measured. */
struct variant {
	struct mck_cell *cell;
	struct mck_progress *progress;
	struct mck_pipeline *pipeline;
	struct mck_disk disk;
	size_t read_count;
	uint64_t payload_bytes;
	/* These two have an entry for every read of a pass. */
	struct timing *timings;
	double *latencies_us;
	struct mck_reading reading;
	bool timed;
};

int mck_cell_check_files(const struct mck_workload *workload, enum mck_cache_use cache,
			 bool allow_busy, struct mck_error *err)
{
	const struct mck_files *files = &workload->files;
	struct mck_disk disk;
	uint64_t holes = 0;
	uint64_t total = 0;

	mck_proof_find_disk(files, &disk);
	MCK_TRY(mck_proof_check_disk(&disk, err));
	for (size_t i = 0; i < files->count; i++)
		if (cache == MCK_READ_DIRECT && files->items[i]->direct_fd < 0)
			return mck_fail(err, MCK_UNPROVEN,
					"the filesystem of %s refuses direct reads; use one that "
					"has O_DIRECT, such as ext4 or XFS",
					files->items[i]->path);
	for (size_t i = 0; i < workload->range_count; i++) {
		const struct mck_range range = workload->ranges[i].range;

		holes += mck_hole_bytes(range.file->fd, range.offset, range.length);
		total += range.length;
	}
	if (holes > total / 100)
		return mck_fail(err, MCK_UNPROVEN,
				"at least %s of the %s to read are holes in a sparse file, which "
				"no disk supplies; copy it with cp --sparse=never",
				mck_size_text(holes).text, mck_size_text(total).text);
	return allow_busy ? 0 : mck_proof_check_idle(files, err);
}

static const struct mck_read *read_at(const struct variant *variant, size_t position)
{
	return mck_workload_read(variant->cell->workload, position);
}

static void fill(void *context, size_t lane, struct mck_batch *batch)
{
	struct variant *variant = context;

	mck_reading_fill(&variant->reading, lane, batch);
}

static int drain(void *context, size_t lane, const struct mck_batch *batch, struct mck_error *err)
{
	struct variant *variant = context;

	(void)lane;
	mck_reading_count(&variant->reading, batch);
	variant->timings[batch->spans[0].tag] =
		(struct timing){ batch->started_ns, batch->finished_ns };
	return mck_workload_check(variant->cell->workload, batch, variant->timed, variant->progress,
				  err);
}

static void widen(struct timing *span, struct timing timing)
{
	span->started_ns = mck_min(span->started_ns, timing.started_ns);
	span->finished_ns = mck_max(span->finished_ns, timing.finished_ns);
}

/* Returns how many experts or blocks were read, and sorts their latencies. */
static size_t gather_latencies(struct variant *variant, uint64_t *elapsed_ns)
{
	const struct timing nothing = { UINT64_MAX, 0 };
	struct timing pass = nothing;
	struct timing unit = nothing;
	size_t units = 0;

	for (size_t i = 0; i < variant->read_count; i++) {
		widen(&pass, variant->timings[i]);
		widen(&unit, variant->timings[i]);
		if (read_at(variant, i)->ends_unit) {
			variant->latencies_us[units++] =
				(double)(unit.finished_ns - unit.started_ns) / 1e3;
			unit = nothing;
		}
	}
	mck_sort_doubles(variant->latencies_us, units);
	*elapsed_ns = mck_max(pass.finished_ns - pass.started_ns, 1);
	return units;
}

static int keep_round(struct variant *variant, struct mck_proof proof, struct mck_error *err)
{
	struct mck_cell *cell = variant->cell;
	const size_t units = gather_latencies(variant, &proof.elapsed_ns);
	const bool warm = cell->cache == MCK_READ_WARM;
	const struct mck_disk_counters drives = proof.drives;

	MCK_TRY(mck_reading_prove_drives(&variant->reading, &proof, err));
	MCK_TRY(warm ? mck_proof_check_from_cache(&proof, err)
		     : mck_proof_check_from_disk(&proof, &variant->disk, err));
	if (warm)
		proof.source = MCK_SOURCE_PAGE_CACHE;
	if (cell->throughput.count == 0 || (warm ? proof.device_bytes > cell->proof.device_bytes
						 : proof.device_bytes < cell->proof.device_bytes)) {
		cell->proof = proof;
		cell->drives = variant->reading.drives;
	}
	mck_samples_add(&cell->throughput, mck_mb_per_s(variant->payload_bytes, proof.elapsed_ns));
	mck_samples_add(&cell->iops, 1e9 * (double)units / (double)proof.elapsed_ns);
	mck_samples_add(&cell->p50_us, mck_percentile(variant->latencies_us, units, 0.50));
	mck_samples_add(&cell->p99_us, mck_percentile(variant->latencies_us, units, 0.99));
	mck_quantiles_add(&cell->latency_us, variant->latencies_us, units);
	mck_samples_add(&cell->cpu_ms_per_gb, mck_proof_cpu_ms_per_gb(&proof));
	if (!warm && drives.requests > 0 &&
	    drives.bytes <= proof.device_bytes + proof.device_bytes / 20)
		mck_samples_add(&cell->request_bytes,
				(double)drives.bytes / (double)drives.requests);
	return 0;
}

static int run_pass(void *context, size_t number, bool timed, struct mck_error *err)
{
	struct variant *variant = (struct variant *)context + number;
	const struct mck_cell *cell = variant->cell;
	const struct mck_flow flow = { .context = variant,
				       .direct = cell->cache == MCK_READ_DIRECT,
				       .fill = fill,
				       .drain = drain };
	struct mck_flow_report report;
	struct mck_proof proof = { .engine = cell->io.engine->name };

	mck_reading_begin(&variant->reading, cell->workload);
	mck_reading_select(&variant->reading, 0, variant->read_count);
	variant->timed = timed;
	if (cell->cache == MCK_READ_COLD)
		MCK_TRY(mck_proof_evict(&cell->workload->files, err));
	if (!timed)
		return mck_pipeline_run(variant->pipeline, &flow, &report, err);
	MCK_TRY(mck_proof_run(variant->pipeline, &flow, &cell->workload->files, &proof, &report,
			      err));
	MCK_TRY(mck_proof_check_whole_reads(&report, err));
	return keep_round(variant, proof, err);
}

static int open_variant(struct variant *variant, struct mck_error *err)
{
	const struct mck_cell *cell = variant->cell;
	const struct mck_workload *workload = cell->workload;
	const struct mck_pipeline_shape shape = mck_workload_shape(workload, cell->io, cell->depth);
	const size_t wanted =
		mck_max(cell->read_count ? cell->read_count : workload->read_count,
			mck_workload_drives(workload) * (cell->depth > 1 ? 2 * cell->depth : 1));

	variant->read_count = mck_workload_end_of_unit(workload, wanted - 1);
	variant->timings = calloc(variant->read_count, sizeof(*variant->timings));
	variant->latencies_us = calloc(variant->read_count, sizeof(*variant->latencies_us));
	if (!variant->timings || !variant->latencies_us)
		return mck_fail_memory(err);
	for (size_t i = 0; i < variant->read_count; i++)
		variant->payload_bytes += mck_workload_read_bytes(workload, i);
	mck_proof_find_disk(&workload->files, &variant->disk);
	return mck_pipeline_open(&variant->pipeline, cell->io, shape, err);
}

static int measure(struct variant *variants, size_t count, size_t rounds, struct mck_error *err)
{
	uint64_t buffers = 0;
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		buffers += mck_cell_buffer_bytes(variants[i].cell);
	if (buffers > mck_buffer_budget())
		return mck_fail(err, MCK_UNPROVEN,
				"its %s of buffers would take over a quarter of the available "
				"memory; free some",
				mck_size_text(buffers).text);
	for (size_t i = 0; i < count; i++) {
		MCK_TRY(open_variant(&variants[i], err));
		bytes += (rounds + 1) * variants[i].payload_bytes;
	}
	mck_progress_start(variants[0].progress, "reading", bytes);
	MCK_TRY(mck_sample(run_pass, variants, count, rounds, err));
	for (size_t i = 0; i < count; i++)
		variants[i].cell->proof.buffers = mck_pipeline_buffers(variants[i].pipeline);
	return 0;
}

int mck_cells_measure(struct mck_cell *cells, size_t count, size_t rounds,
		      struct mck_progress *progress, struct mck_error *err)
{
	struct variant *variants = calloc(count, sizeof(*variants));

	if (!variants)
		return mck_fail_memory(err);
	for (size_t i = 0; i < count; i++) {
		variants[i].cell = &cells[i];
		variants[i].progress = progress;
	}

	const int code = measure(variants, count, rounds, err);

	for (size_t i = 0; i < count; i++) {
		mck_pipeline_close(variants[i].pipeline);
		free(variants[i].timings);
		free(variants[i].latencies_us);
	}
	free(variants);
	return code;
}
