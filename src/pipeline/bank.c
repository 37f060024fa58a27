#include "pipeline/bank.h"

#include <sys/mman.h>

#include "base/sampler.h"
#include "base/size.h"
#include "machine/host.h"
#include "pipeline/parallel.h"
#include "support/mapping.h"

/* A thread is not worth starting for less. */
#define LEAST_BYTES_PER_THREAD (16 * MCK_MIB)

const struct mck_allocator mck_allocators[] = {
	{ "pin-after-fill", MCK_BACKING_SHARED, true },
	{ "pin-after-fill-private", MCK_BACKING_PRIVATE, true },
	{ "pin-after-fill-huge", MCK_BACKING_HUGE, true },
	{ "cuda-host-alloc", MCK_BACKING_DRIVER, true },
	{ "pageable", MCK_BACKING_PRIVATE, false },
	{ 0 },
};

const char *mck_allocator_name_at(size_t index)
{
	return mck_allocators[index].name;
}

const struct mck_allocator *mck_allocator_find(const char *name)
{
	for (const struct mck_allocator *allocator = mck_allocators; allocator->name; allocator++)
		if (strcmp(allocator->name, name) == 0)
			return allocator;
	return NULL;
}

enum mck_pinning mck_plan_pinning(const struct mck_bank_plan *plan)
{
	if (!plan->pinner || !plan->allocator->pins)
		return MCK_PINNED_NO;
	if (!plan->pinner->leaves_pageable)
		return MCK_PINNED_YES;
	/* CUDA says that registering then locks nothing, and that its own memory may not be locked.
	 */
	return plan->allocator->backing == MCK_BACKING_DRIVER ? MCK_PINNED_UNKNOWN : MCK_PINNED_NO;
}

static int map_lazily(struct mck_bank *bank, struct mck_error *err)
{
	const enum mck_backing backing = bank->plan.allocator->backing;
	/* The kernel aligns a shared mapping itself, if it gives it huge pages. */
	const uint64_t slack = backing == MCK_BACKING_SHARED ? 0 : MCK_HUGE_PAGE;
	uint8_t *area = mmap(NULL, bank->size + slack, PROT_READ | PROT_WRITE,
			     (slack ? MAP_PRIVATE : MAP_SHARED) | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		return mck_fail_errno(err, "cannot map %s of memory",
				      mck_size_text(bank->size).text);
	const uint64_t lead = slack ? mck_round_up((uintptr_t)area, slack) - (uintptr_t)area : 0;

	if (lead > 0)
		munmap(area, lead);
	if (slack > lead)
		munmap(area + lead + bank->size, slack - lead);
	bank->bytes = area + lead;
	if (backing == MCK_BACKING_HUGE || backing == MCK_BACKING_SMALL)
		madvise(bank->bytes, bank->size,
			backing == MCK_BACKING_HUGE ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	/* A fork with direct reads in flight would make these pages copy-on-write under them. */
	madvise(bank->bytes, bank->size, MADV_DONTFORK);
	if (bank->plan.numa_node != MCK_ANY_NODE)
		mck_numa_hold(bank->bytes, bank->size, bank->plan.numa_node);
	return 0;
}

static int fail_to_pin(const struct mck_bank *bank, int code, struct mck_error *err)
{
	return mck_fail(err, code, "%s cannot pin %s: %s", bank->plan.allocator->name,
			mck_size_text(bank->size).text, err->message);
}

static int allocate(struct mck_bank *bank, struct mck_error *err)
{
	void *bytes = NULL;

	if (bank->plan.allocator->backing != MCK_BACKING_DRIVER)
		return map_lazily(bank, err);
	const int code = bank->plan.pinner ? bank->plan.pinner->allocate(&bytes, bank->size, err)
					   : mck_fail(err, -ENODEV, "there is no GPU");

	if (code < 0)
		return fail_to_pin(bank, code, err);
	bank->bytes = bytes;
	bank->registered = true;
	return 0;
}

static int pin(struct mck_bank *bank, struct mck_error *err)
{
	if (bank->registered || !bank->plan.allocator->pins || !bank->plan.pinner)
		return 0;
	const int code = bank->plan.pinner->pin(bank->bytes, bank->size, err);

	bank->registered = code == 0;
	return code < 0 ? fail_to_pin(bank, code, err) : 0;
}

struct filling {
	const struct mck_bank *bank;
	mck_piece_fn *fill;
	void *context;
};

static int fill_piece(void *context, size_t thread, size_t piece, struct mck_error *err)
{
	const struct filling *filling = context;
	const uint64_t offset = piece * MCK_HUGE_PAGE;

	(void)thread;
	(void)err;
	filling->fill(filling->context, filling->bank->bytes + offset, offset);
	return 0;
}

/*
 * A page comes from the node of the core that touches it first. So only this node's cores fill, and
 * the bank lies where the calling thread would have put it.
 */
void mck_bank_fill_pieces(const struct mck_bank *bank, mck_piece_fn *fill, void *context)
{
	const uint64_t most_threads = mck_min(bank->size / LEAST_BYTES_PER_THREAD, MCK_MAX_THREADS);
	struct filling filling = { bank, fill, context };
	struct mck_parallel work = { .job_count = bank->size / MCK_HUGE_PAGE,
				     .context = &filling,
				     .job = fill_piece };
	struct mck_error ignored;

	if (most_threads > 1 && mck_cpus_nearby(&work.cpus, &ignored) == 0)
		work.thread_count = mck_min((uint64_t)CPU_COUNT(&work.cpus), most_threads);
	mck_parallel_run(&work, &ignored);
}

static void touch_piece(void *context, uint8_t *bytes, uint64_t offset)
{
	(void)context;
	(void)offset;
	for (uint64_t at = 0; at < MCK_HUGE_PAGE; at += MCK_BLOCK)
		bytes[at] = 0;
}

/* Every page is touched now, so that no page fault lands in a timing. */
static void touch(void *context, const struct mck_bank *bank)
{
	mck_bank_fill_pieces(bank, touch_piece, context);
}

static int take_steps(struct mck_bank *bank, mck_fill_fn *fill, void *context,
		      struct mck_error *err)
{
	const uint64_t started = mck_now_ns();

	MCK_TRY(allocate(bank, err));
	const uint64_t allocated = mck_now_ns();

	fill(context, bank);
	const uint64_t filled = mck_now_ns();

	MCK_TRY(pin(bank, err));
	bank->allocate_ns = allocated - started;
	bank->fill_ns = filled - allocated;
	bank->pin_ns = mck_now_ns() - filled;
	return 0;
}

/* With no policy, a page comes from the node of the core that touches it first. */
static int move_to_node(uint64_t node, struct mck_error *err)
{
	cpu_set_t cpus;

	if (mck_cpus_allowed(node, &cpus, err) < 0 || sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		return mck_fail(
			err, MCK_UNPROVEN,
			"set_mempolicy is denied, and no core of NUMA node %" PRIu64
			" may be used to fill a bank there; give the container CAP_SYS_NICE",
			node);
	return 0;
}

int mck_bank_check_room(uint64_t node, uint64_t size, struct mck_error *err)
{
	uint64_t available;

	/* The other half is for the kernel's reserves, and for whoever else lives on the node. */
	if (!mck_host_node_available_bytes(node, &available) || size <= available / 2)
		return 0;
	return mck_fail(
		err, MCK_UNPROVEN,
		"a bank of %s would take over half of the %s available on NUMA node %" PRIu64
		"; free some there",
		mck_size_text(size).text, mck_size_text(available).text, node);
}

static int take_steps_on_node(struct mck_bank *bank, mck_fill_fn *fill, void *context,
			      struct mck_error *err)
{
	struct mck_error ignored;
	cpu_set_t cpus_before;
	uint64_t node;

	MCK_TRY(mck_bank_check_room(bank->plan.numa_node, bank->size, err));
	MCK_TRY(mck_cpus_allowed(MCK_ANY_NODE, &cpus_before, err));
	const int bound = mck_numa_bind(bank->plan.numa_node, err);

	MCK_TRY(mck_numa_denied(bound) ? move_to_node(bank->plan.numa_node, err) : bound);
	const int code = take_steps(bank, fill, context, err);

	if (bound == 0)
		mck_numa_bind(MCK_ANY_NODE, &ignored);
	else
		sched_setaffinity(0, sizeof(cpus_before), &cpus_before);
	return code < 0 ? code : mck_bank_locate(bank, &node, err);
}

int mck_bank_make(struct mck_bank *bank, struct mck_bank_plan plan, uint64_t size,
		  mck_fill_fn *fill, void *context, struct mck_error *err)
{
	*bank = (struct mck_bank){ .size = mck_round_up(size, MCK_HUGE_PAGE), .plan = plan };
	fill = fill ? fill : touch;
	const int code = plan.numa_node == MCK_ANY_NODE
				 ? take_steps(bank, fill, context, err)
				 : take_steps_on_node(bank, fill, context, err);

	if (code < 0)
		mck_bank_close(bank);
	return code;
}

int mck_bank_release(struct mck_bank *bank, struct mck_error *err)
{
	int code = 0;

	if (bank->bytes && bank->plan.allocator->backing == MCK_BACKING_DRIVER) {
		code = bank->plan.pinner->free(bank->bytes, err);
	} else if (bank->bytes) {
		code = bank->registered ? bank->plan.pinner->unpin(bank->bytes, err) : 0;
		munmap(bank->bytes, bank->size);
	}
	*bank = (struct mck_bank){ 0 };
	return code;
}

struct mck_bank_plan mck_buffer_plan(bool huge_pages)
{
	static const struct mck_allocator huge = { "huge-pages", MCK_BACKING_HUGE, false };
	static const struct mck_allocator small = { "small-pages", MCK_BACKING_SMALL, false };

	return (struct mck_bank_plan){ huge_pages ? &huge : &small, NULL, MCK_ANY_NODE };
}

int mck_bank_open(struct mck_bank *bank, uint64_t size, bool huge_pages, struct mck_error *err)
{
	return mck_bank_make(bank, mck_buffer_plan(huge_pages), size, NULL, NULL, err);
}

void mck_bank_close(struct mck_bank *bank)
{
	struct mck_error ignored;

	mck_bank_release(bank, &ignored);
}

double mck_bank_huge_share(const struct mck_bank *bank)
{
	return mck_mapping_at(bank->bytes).huge_share;
}

int mck_bank_locate(const struct mck_bank *bank, uint64_t *node, struct mck_error *err)
{
	const uint64_t wanted = bank->plan.numa_node;

	*node = mck_numa_node_of(bank->bytes, bank->size);
	if (wanted == MCK_ANY_NODE || *node == wanted)
		return 0;
	return mck_fail(err, MCK_UNPROVEN,
			"a bank on NUMA node %" PRIu64
			" is not observable here: /proc/self/numa_maps does not show all of it "
			"there; free memory on that node, or give the container CAP_SYS_NICE",
			wanted);
}
