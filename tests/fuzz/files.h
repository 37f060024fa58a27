/*
 * Turns inputs into files, and fixtures into inputs.
 *
 * A "bundle" is an input that stands for a folder. Each file follows a line "==> NAME +N <==", and
 * gets N random bytes added, so that mutations are not spent on weights. A file named
 * *.safetensors that starts with "{" is a header, and gets its length put before it.
 */
#ifndef MCK_FUZZ_FILES_H
#define MCK_FUZZ_FILES_H

#include "fuzz/fuzz.h"
#include "io/file.h"

/* Writes a file in the scratch folder, and returns its path. */
struct mck_path fuzz_write(const char *name, struct fuzz_bytes content);
/* Returns a whole file, with a NUL after it. The caller frees the bytes. */
struct mck_buffer fuzz_read(const char *path);
/* The block has the exact size, so that ASan sees a read past its end. The caller frees it. */
uint8_t *fuzz_read_range(struct mck_range range);

static inline struct fuzz_bytes fuzz_bytes_of(const struct mck_buffer *buffer)
{
	return (struct fuzz_bytes){ buffer->bytes, buffer->length };
}

static inline struct fuzz_bytes fuzz_text(const char *text)
{
	return (struct fuzz_bytes){ text, strlen(text) };
}

/* Returns what precedes @mark, or everything, and leaves in @rest what follows it. */
struct fuzz_bytes fuzz_cut(struct fuzz_bytes *rest, const char *mark);

/* Returns a folder that holds the bundle's files and no others. */
struct mck_path fuzz_unbundle(struct fuzz_bytes bundle);
void fuzz_bundle_add(FILE *bundle, const char *name, struct fuzz_bytes content, uint64_t filler);

typedef void fuzz_seeder_fn(const char *path, fuzz_seed_fn *take);

/* Calls @seeder on each fixture that matches the glob. There must be one. */
void fuzz_each_fixture(const char *pattern, fuzz_seeder_fn *seeder, fuzz_seed_fn *take);
/* This seeder gives the file as it is. */
void fuzz_seed_file(const char *path, fuzz_seed_fn *take);
/* Ends the buffer's stream, gives its bytes as a seed, and frees them. */
void fuzz_seed_buffer(const char *name, struct mck_buffer *buffer, fuzz_seed_fn *take);

#endif
