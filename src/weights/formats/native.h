/* What the native store's reader and writer share. */
#ifndef MCK_WEIGHTS_FORMATS_NATIVE_H
#define MCK_WEIGHTS_FORMATS_NATIVE_H

#include "weights/formats/packed.h"

/* Every version has this after its 8-byte length. */
#define MCK_NATIVE_MAGIC "{\"__metadata__\":{\"moecheck_store\":\""

/* Every version keeps its header's hash here, so that a new version is told from damage. */
#define MCK_NATIVE_HASH_KEY "\"header_xxh3\":\""
#define MCK_NATIVE_HASH_AT (8 + sizeof(MCK_NATIVE_MAGIC "1\"," MCK_NATIVE_HASH_KEY) - 1)
enum { MCK_NATIVE_HASH_DIGITS = 16 };

/*
 * Either mark will do. Otherwise a store with a damaged magic would be a sound safetensors file,
 * which has no hashes to fail.
 */
static inline bool mck_head_is_native(const struct mck_head *head)
{
	return mck_text_starts(head->bytes + 8, MCK_NATIVE_MAGIC) ||
	       mck_text_starts(head->bytes + MCK_NATIVE_HASH_AT - strlen(MCK_NATIVE_HASH_KEY),
			       MCK_NATIVE_HASH_KEY);
}

/* Over all that precedes the data, with the hash's own digits read as zeros. */
uint64_t mck_native_header_hash(char *head, size_t length);

#endif
