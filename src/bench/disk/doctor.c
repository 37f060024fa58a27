#include "bench/disk/doctor.h"

#include "base/text.h"
#include "bench/disk/disk_report.h"
#include "bench/disk/scratch.h"
#include "bench/disk/sweep.h"
#include "io/output.h"
#include "machine/host.h"
#include "machine/sysfs.h"
#include "pipeline/bank.h"
#include "pipeline/limits.h"

#define TRIAL_FILE_BYTES (16 * MCK_MIB)
#define SECTOR_BYTES 512

/* This engine works everywhere, and the trial of direct reads is its trial too. */
static const struct mck_engine *const DIRECT_READS_ENGINE = &mck_engine_pread;

void mck_doctor_try(const struct mck_doctor *doctor, const char *name, mck_trial_fn *trial)
{
	struct mck_diagnosis diagnosis = { .name = name };

	trial(doctor->folder, &diagnosis);
	doctor->report(doctor->context, &diagnosis);
}

void mck_diagnose(struct mck_diagnosis *diagnosis, enum mck_health health, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	mck_text_vline(diagnosis->finding.text, sizeof(diagnosis->finding.text), format, arguments);
	va_end(arguments);

	char *split = strstr(diagnosis->finding.text, "; ");

	diagnosis->health = health;
	diagnosis->cure = mck_text_of("%s", split ? split + 2 : "");
	if (split)
		*split = '\0';
}

static int read_directly(const struct mck_file *file, struct mck_error *err)
{
	struct mck_workload workload = { 0 };
	struct mck_cell cell = { .workload = &workload,
				 .io = { DIRECT_READS_ENGINE, true },
				 .depth = 1 };
	int code = mck_workload_random_blocks(&workload, file, 1, MCK_MIB,
					      TRIAL_FILE_BYTES / MCK_MIB, err);

	if (code == 0)
		code = mck_cell_check_files(&workload, MCK_READ_DIRECT, true, err);
	if (code == 0)
		code = mck_workload_learn_expected(&workload, NULL, err);
	if (code == 0)
		code = mck_cells_measure(&cell, 1, 1, NULL, err);
	mck_workload_free(&workload);
	return code;
}

static void try_direct_reads(const char *folder, struct mck_diagnosis *diagnosis)
{
	struct mck_disk disk = { 0 };
	struct mck_error err;
	struct mck_file file;
	char where[256];

	if (mck_output_check_folder(folder, TRIAL_FILE_BYTES, &err) < 0 ||
	    mck_scratch_write(folder, TRIAL_FILE_BYTES, 1, NULL, &file, &err) < 0) {
		mck_diagnose(diagnosis, MCK_HEALTH_FAIL,
			     "%s; name a writable folder on the drive with --dir", err.message);
		return;
	}
	mck_disk_add(&disk, file.fd);
	mck_disk_describe(&disk, where, sizeof(where));
	if (read_directly(&file, &err) < 0)
		mck_diagnose(diagnosis, MCK_HEALTH_FAIL, "%s", err.message);
	else if (disk.network[0])
		mck_diagnose(diagnosis, MCK_HEALTH_WARN,
			     "the right bytes came through %s: " MCK_NETWORK_CAVEAT
			     "; to measure a drive, name a folder on one with --dir",
			     where);
	else
		mck_diagnose(diagnosis, MCK_HEALTH_OK,
			     "the disk supplied the right bytes, through %s", where);
	mck_file_close(&file);
}

/* The diagnosis is named after the engine to try. */
static void try_engine(const char *folder, struct mck_diagnosis *diagnosis)
{
	struct mck_error err;

	(void)folder;
	if (mck_engine_probe(mck_engine_find(diagnosis->name), &err) < 0)
		mck_diagnose(diagnosis, MCK_HEALTH_WARN, "%s", err.message);
	else
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "available");
}

/* Returns the best working engine that locks its buffers, or NULL. @broken gets those that fail. */
static const struct mck_engine *find_locking_engine(struct mck_text *broken)
{
	struct mck_error ignored;

	for (size_t i = 0; mck_engine_name_at(i); i++) {
		const struct mck_engine *engine = mck_engine_find(mck_engine_name_at(i));

		if (!engine->register_buffer)
			continue;
		if (mck_engine_probe(engine, &ignored) == 0)
			return engine;
		mck_text_add(broken, "%s%s", broken->text[0] ? " or " : "", engine->name);
	}
	return NULL;
}

static struct mck_text limit_text(uint64_t bytes)
{
	return bytes == MCK_UNLIMITED ? (struct mck_text){ "unlimited" } : mck_size_text(bytes);
}

static void try_memlock(const char *folder, struct mck_diagnosis *diagnosis)
{
	const uint64_t needed =
		mck_max(MCK_HUGE_PAGE, mck_min(MCK_SWEEP_MOST_IN_FLIGHT, mck_buffer_budget()));
	const struct mck_pipeline_shape shape = {
		.lanes = 1, .depth = 1, .batch_bytes = needed, .batch_spans = 1
	};
	struct mck_pipeline *pipeline;
	struct mck_limits limits;
	struct mck_error err;

	(void)folder;
	mck_limits_read(&limits);

	const struct mck_text allowed = limit_text(limits.memlock_bytes);
	struct mck_text broken = { "" };
	const struct mck_engine *engine = find_locking_engine(&broken);

	if (!engine) {
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "%s allowed, and none needed without %s",
			     allowed.text, broken.text);
		return;
	}
	if (mck_pipeline_open(&pipeline, (struct mck_io){ engine, true }, shape, &err) < 0) {
		mck_diagnose(diagnosis, MCK_HEALTH_WARN, "%s; free some memory, or raise ulimit -v",
			     err.message);
		return;
	}
	if (mck_pipeline_buffers(pipeline).registered)
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "%s needed, %s allowed%s",
			     mck_size_text(needed).text, allowed.text,
			     limits.memlock_bytes < needed ? ", but this user is exempt" : "");
	else
		mck_diagnose(diagnosis, MCK_HEALTH_WARN,
			     "%s needed, %s allowed: larger buffers go unregistered, which costs "
			     "some CPU; raise it with ulimit -l %" PRIu64 " or LimitMEMLOCK=",
			     mck_size_text(needed).text, allowed.text, 2 * needed / MCK_KIB);
	mck_pipeline_close(pipeline);
}

static void try_huge_pages(const char *folder, struct mck_diagnosis *diagnosis)
{
	const struct mck_path settings = mck_sysfs_path("/sys/kernel/mm/transparent_hugepage");
	struct mck_error err;
	struct mck_bank bank;
	char mode[32];
	uint64_t huge_page_bytes = 0;

	(void)folder;
	mck_sysfs_choice(settings.text, "enabled", mode, sizeof(mode));
	mck_sysfs_number(settings.text, "hpage_pmd_size", &huge_page_bytes);
	/* With base pages of 64 KiB, a huge page is 512 MiB. */
	if (huge_page_bytes > TRIAL_FILE_BYTES) {
		mck_diagnose(diagnosis, MCK_HEALTH_OK,
			     "one is %s here, more than a read buffer, so reads use base pages",
			     mck_size_text(huge_page_bytes).text);
		return;
	}

	const double share = mck_bank_open(&bank, TRIAL_FILE_BYTES, true, &err) < 0
				     ? 0
				     : mck_bank_huge_share(&bank);

	mck_bank_close(&bank);
	if (!mode[0] || strcmp(mode, "never") == 0)
		mck_diagnose(
			diagnosis, MCK_HEALTH_WARN,
			"turned off, so each read reaches the drive in more, smaller requests; as "
			"root: echo madvise > /sys/kernel/mm/transparent_hugepage/enabled");
	else if (share < 0.9)
		mck_diagnose(diagnosis, MCK_HEALTH_WARN,
			     "set to %s, but only %.0f%% of a buffer got them; free some memory, "
			     "or as root: echo 1 > /proc/sys/vm/compact_memory",
			     mode, 100 * share);
	else
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "set to %s, and %.0f%% of a buffer got them",
			     mode, 100 * share);
}

static void read_memory_limit(const char *folder, struct mck_diagnosis *diagnosis)
{
	struct mck_limits limits;

	(void)folder;
	mck_limits_read(&limits);
	/* The warm case keeps 1 GiB in the page cache. */
	if (limits.available_bytes < 2 * MCK_GIB)
		mck_diagnose(diagnosis, MCK_HEALTH_WARN,
			     "cgroup limit %s, %s available: deep queues are left out and "
			     "storage.warm may skip; allow 2 GiB, or lower --sample",
			     limit_text(limits.cgroup_bytes).text,
			     limit_text(limits.available_bytes).text);
	else
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "cgroup limit %s, %s available",
			     limit_text(limits.cgroup_bytes).text,
			     limit_text(limits.available_bytes).text);
}

static void read_swap(const char *folder, struct mck_diagnosis *diagnosis)
{
	struct mck_limits limits;

	(void)folder;
	mck_limits_read(&limits);
	if (limits.swap_bytes == 0)
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "none");
	else
		mck_diagnose(diagnosis, limits.swap_used_bytes ? MCK_HEALTH_WARN : MCK_HEALTH_OK,
			     "%s of %s in use%s", mck_size_text(limits.swap_used_bytes).text,
			     mck_size_text(limits.swap_bytes).text,
			     limits.swap_used_bytes ? ", and swapping disturbs timings; on a "
						      "runner, as root: swapoff -a"
						    : "");
}

static void read_numa(const char *folder, struct mck_diagnosis *diagnosis)
{
	struct mck_host host;

	(void)folder;
	mck_host_read(&host);
	if (host.numa_nodes == 1)
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "1 node");
	else
		mck_diagnose(diagnosis, MCK_HEALTH_WARN,
			     "%" PRIu64
			     " nodes, so figures depend on where the run lands; start it under "
			     "numactl --cpunodebind=N --membind=N, with the drive's node",
			     host.numa_nodes);
}

static void read_drive_link(const char *folder, struct mck_diagnosis *diagnosis)
{
	struct mck_disk disk = { 0 };
	struct mck_text links = { "" };

	mck_disk_add_path(&disk, folder);
	for (size_t i = 0; i < disk.drive_count; i++) {
		const struct mck_drive *drive = &disk.drives[i];
		const struct mck_link *link = &drive->link;

		if (!drive->has_link)
			continue;
		if (mck_link_mb_per_s(link->current) < mck_link_mb_per_s(link->maximum)) {
			mck_diagnose(diagnosis, MCK_HEALTH_WARN,
				     "%s runs at %s (%.0f MB/s), below its maximum of %s; move it "
				     "to a slot with those lanes, and check the firmware's PCIe "
				     "and power settings",
				     drive->name, mck_link_text(link->current).text,
				     mck_link_mb_per_s(link->current),
				     mck_link_text(link->maximum).text);
			return;
		}
		mck_text_add(&links, "%s%s at %s%s (%.0f MB/s)", links.text[0] ? ", " : "",
			     drive->name,
			     mck_link_mb_per_s(link->maximum) > 0 ? "its maximum of " : "",
			     mck_link_text(link->current).text, mck_link_mb_per_s(link->current));
	}
	if (mck_disk_link_mb_per_s(&disk) <= 0)
		mck_text_add(&links,
			     "%sunknown, as for a virtual or network disk, so no rate is checked "
			     "against it",
			     links.text[0] ? ", and the rest " : "");
	mck_diagnose(diagnosis, MCK_HEALTH_OK, "%s", links.text);
}

/* llama.cpp asks for sequential access to its file, which doubles the kernel's read-ahead. */
static void compare_read_ahead(const struct mck_doctor *doctor, struct mck_diagnosis *diagnosis)
{
	struct mck_disk disk = { 0 };

	mck_disk_add_path(&disk, doctor->model_path ? doctor->model_path : doctor->folder);

	const uint64_t window = 2 * disk.read_ahead_bytes;
	const uint64_t fitting =
		mck_max(mck_round_down(doctor->slice_bytes / 2, MCK_BLOCK), MCK_BLOCK);
	const struct mck_text fact =
		mck_text_of("read_ahead_kb is %" PRIu64 ", so a fault in llama.cpp reads up to %s",
			    disk.read_ahead_bytes / MCK_KIB, mck_size_text(window).text);
	const struct mck_text slice =
		mck_text_of("an expert's slice of %s in %.100s",
			    mck_size_text(doctor->slice_bytes).text, doctor->model_name);

	if (!disk.device[0])
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "unknown, since no block device was found");
	else if (doctor->slice_bytes == 0)
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "%s, and a dense model needs all of that",
			     fact.text);
	else if (disk.read_ahead_bytes <= fitting)
		mck_diagnose(diagnosis, MCK_HEALTH_OK, "%s, for %s", fact.text, slice.text);
	else
		mck_diagnose(
			diagnosis, MCK_HEALTH_WARN,
			"%s, %.1f times %s; if a mapped model does not fit in RAM, try as root: "
			"blockdev --setra %" PRIu64 " /dev/%s",
			fact.text, (double)window / (double)doctor->slice_bytes, slice.text,
			fitting / SECTOR_BYTES, disk.device);
}

static void try_read_ahead(const struct mck_doctor *doctor)
{
	struct mck_diagnosis diagnosis = { .name = "read_ahead" };

	compare_read_ahead(doctor, &diagnosis);
	doctor->report(doctor->context, &diagnosis);
}

void mck_doctor_try_storage(const struct mck_doctor *doctor)
{
	mck_doctor_try(doctor, "direct_reads", try_direct_reads);
	for (size_t i = 0; mck_engine_name_at(i); i++)
		if (mck_engine_find(mck_engine_name_at(i)) != DIRECT_READS_ENGINE)
			mck_doctor_try(doctor, mck_engine_name_at(i), try_engine);
	mck_doctor_try(doctor, "memlock", try_memlock);
	mck_doctor_try(doctor, "huge_pages", try_huge_pages);
	mck_doctor_try(doctor, "memory_limit", read_memory_limit);
	mck_doctor_try(doctor, "swap", read_swap);
	mck_doctor_try(doctor, "numa", read_numa);
	mck_doctor_try(doctor, "drive_link", read_drive_link);
	try_read_ahead(doctor);
}
