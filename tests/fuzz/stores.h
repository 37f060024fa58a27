/* What the targets for stores share. */
#ifndef MCK_FUZZ_STORES_H
#define MCK_FUZZ_STORES_H

#include "fuzz/files.h"
#include "weights/store.h"

/* The small model has this many experts, and its stores have one block for each. */
enum { FUZZ_EXPERTS = 2 };

/* Writes and opens a small model, and returns its store in @format. The caller owns both. */
struct mck_buffer fuzz_pack_small_model(const char *format, struct mck_map **model);

enum fuzz_outcome { FUZZ_REFUSED, FUZZ_FAILED, FUZZ_PASSED };

/*
 * Writes a store or a description, and verifies it. If it passes against @model, plain reads must
 * agree that it holds the bytes of every expert. @model and @scope may be NULL.
 */
enum fuzz_outcome fuzz_verify(struct fuzz_bytes content, const struct mck_map *model,
			      const struct mck_scope *scope);

#endif
