/* What the targets do with a checkpoint or a store that has opened. */
#ifndef MCK_FUZZ_WEIGHTS_H
#define MCK_FUZZ_WEIGHTS_H

#include "fuzz/files.h"
#include "verify/verify.h"

extern const struct mck_scope fuzz_every_layer;

/* A verify pass is slow beside a parser, so where it only adds depth, 1 input in 16 gets one. */
bool fuzz_is_sampled(struct fuzz_bytes input);
/* Runs a verify pass with plain reads. A fault must have a message. */
bool fuzz_passes(struct mck_verify verify);

/* Requires that each expert is found by its key, and that its parts lie inside their files. */
void fuzz_use_map(const struct mck_map *map);
/*
 * Does that, then tallies every tensor and decodes a corner of every kind of matrix. Returns how
 * many matrices it decoded.
 */
size_t fuzz_use_checkpoint(const struct mck_map *map);

/* These are a whole target for a bundle that holds a checkpoint, and a seeder for its folder. */
bool fuzz_run_checkpoint(struct fuzz_bytes bundle);
void fuzz_seed_checkpoint(const char *folder, fuzz_seed_fn *take);

#endif
