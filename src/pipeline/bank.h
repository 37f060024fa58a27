/* A bank is a block of host memory that experts land in. Every one is made here. */
#ifndef MCK_PIPELINE_BANK_H
#define MCK_PIPELINE_BANK_H

#include "base/error.h"
#include "pipeline/cpus.h"

#define MCK_HUGE_PAGE (2 * MCK_MIB)

enum mck_backing {
	MCK_BACKING_SHARED,
	/* On whatever pages the system's setting gives. */
	MCK_BACKING_PRIVATE,
	MCK_BACKING_HUGE,
	MCK_BACKING_SMALL,
	/* From the GPU's driver, and pinned from the start. */
	MCK_BACKING_DRIVER,
};

struct mck_allocator {
	const char *name;
	enum mck_backing backing;
	bool pins;
};

/* Ends with a nameless one. The first is the default. */
extern const struct mck_allocator mck_allocators[];
const char *mck_allocator_name_at(size_t index);
const struct mck_allocator *mck_allocator_find(const char *name);

/* A GPU driver's part in a bank's life. */
struct mck_pinner {
	int (*pin)(void *bytes, uint64_t size, struct mck_error *err);
	int (*unpin)(void *bytes, struct mck_error *err);
	int (*allocate)(void **bytes, uint64_t size, struct mck_error *err);
	int (*free)(void *bytes, struct mck_error *err);
	bool (*is_pinned)(const void *address);
	/* The GPU walks the host's page tables, so the driver takes banks and need not lock them.
	 */
	bool leaves_pageable;
};

struct mck_bank_plan {
	const struct mck_allocator *allocator;
	/* With none, mappings are left unpinned. */
	const struct mck_pinner *pinner;
	uint64_t numa_node;
};

enum mck_pinning { MCK_PINNED_NO, MCK_PINNED_YES, MCK_PINNED_UNKNOWN };

/* Whether the pages of a bank of this plan are locked. */
enum mck_pinning mck_plan_pinning(const struct mck_bank_plan *plan);

struct mck_bank {
	uint8_t *bytes;
	uint64_t size;
	struct mck_bank_plan plan;
	/* With the GPU's driver, so that a kernel may read it. */
	bool registered;
	uint64_t allocate_ns;
	uint64_t fill_ns;
	uint64_t pin_ns;
};

/* Must write to every page. */
typedef void mck_fill_fn(void *context, const struct mck_bank *bank);

/* Fills the MCK_HUGE_PAGE bytes at @bytes, which lie at @offset in their bank. */
typedef void mck_piece_fn(void *context, uint8_t *bytes, uint64_t offset);
/* Calls @fill for each piece of @bank, on several cores at once if the bank is large. */
void mck_bank_fill_pieces(const struct mck_bank *bank, mck_piece_fn *fill, void *context);

/*
 * MCK_UNPROVEN if @node has too little memory for such a bank. Where a bank that is bound to a node
 * outgrows it, the kernel kills a process, and it need not be this one.
 */
int mck_bank_check_room(uint64_t node, uint64_t size, struct mck_error *err);
/*
 * Allocates, fills and pins. With no @fill, the bank holds zeros. A failure leaves nothing.
 * MCK_UNPROVEN if the plan names a node, and the bank does not fit or is not shown to be there.
 */
int mck_bank_make(struct mck_bank *bank, struct mck_bank_plan plan, uint64_t size,
		  mck_fill_fn *fill, void *context, struct mck_error *err);
/* Unpins, then unmaps. Copies from it must have ended. A zeroed bank is ignored. */
int mck_bank_release(struct mck_bank *bank, struct mck_error *err);

/*
 * For plain I/O buffers. On huge pages a read is physically contiguous, and the kernel sends it to
 * the drive in fewer, larger requests.
 */
struct mck_bank_plan mck_buffer_plan(bool huge_pages);
int mck_bank_open(struct mck_bank *bank, uint64_t size, bool huge_pages, struct mck_error *err);
void mck_bank_close(struct mck_bank *bank);

/* The share, 0 to 1, that really is on huge pages. */
double mck_bank_huge_share(const struct mck_bank *bank);
/* Gives the node that all of it is on, or MCK_ANY_NODE. MCK_UNPROVEN if its plan names another. */
int mck_bank_locate(const struct mck_bank *bank, uint64_t *node, struct mck_error *err);

#endif
