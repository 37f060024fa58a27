#include "base/arena.h"

#include <stdarg.h>
#include <sys/mman.h>

/* A fuzzer's build gives each piece a block of its own, so that ASan sees a read past its end. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define CHUNK_BYTES 0
#else
#define CHUNK_BYTES (64 * MCK_KIB)
#endif

struct mck_arena_chunk {
	struct mck_arena_chunk *older;
	size_t size;
	size_t used;
	_Alignas(8) char bytes[];
};

void *mck_shared_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

int mck_arena_share(struct mck_arena *arena, size_t size, struct mck_error *err)
{
	arena->newest = mck_shared_alloc(sizeof(*arena->newest) + size);
	if (!arena->newest)
		return mck_fail_memory(err);
	arena->newest->size = size;
	arena->is_shared = true;
	return 0;
}

void *mck_arena_alloc(struct mck_arena *arena, size_t count, size_t size)
{
	struct mck_arena_chunk *chunk = arena->newest;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
		return NULL;
	bytes = mck_round_up(bytes, 8);
	if (!chunk || bytes > chunk->size - chunk->used) {
		const size_t chunk_size = mck_max(bytes, CHUNK_BYTES);

		chunk = arena->is_shared ? NULL : calloc(1, sizeof(*chunk) + chunk_size);
		if (!chunk)
			return NULL;
		chunk->older = arena->newest;
		chunk->size = chunk_size;
		arena->newest = chunk;
	}
	chunk->used += bytes;
	return chunk->bytes + chunk->used - bytes;
}

char *mck_arena_text(struct mck_arena *arena, const char *text, size_t length)
{
	char *copy = mck_arena_alloc(arena, length + 1, 1);

	return copy ? memcpy(copy, text, length) : NULL;
}

char *mck_arena_format(struct mck_arena *arena, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	const int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return NULL;

	char *copy = mck_arena_text(arena, text, (size_t)length);

	free(text);
	return copy;
}

void mck_arena_free(struct mck_arena *arena)
{
	while (arena->newest) {
		struct mck_arena_chunk *chunk = arena->newest;

		arena->newest = chunk->older;
		if (arena->is_shared)
			munmap(chunk, sizeof(*chunk) + chunk->size);
		else
			free(chunk);
	}
}

/* An array's capacity is the next power of two. */
static bool is_full(size_t count)
{
	return (count & (count - 1)) == 0;
}

bool mck_arena_add(struct mck_arena *arena, void *array, size_t *count, const void *item,
		   size_t size)
{
	char *items;

	memcpy(&items, array, sizeof(items));
	if (is_full(*count)) {
		char *larger = mck_arena_alloc(arena, mck_max(2 * *count, 1), size);

		if (!larger)
			return false;
		items = *count > 0 ? memcpy(larger, items, *count * size) : larger;
		memcpy(array, &items, sizeof(items));
	}
	memcpy(items + size * *count, item, size);
	++*count;
	return true;
}

void *mck_array_push(void *array, size_t *count, size_t size)
{
	char *items;

	memcpy(&items, array, sizeof(items));
	if (is_full(*count)) {
		items = reallocarray(items, mck_max(2 * *count, 1), size);
		if (!items)
			return NULL;
		memcpy(array, &items, sizeof(items));
	}
	return memset(items + size * (*count)++, 0, size);
}

void mck_array_sort(void *array, size_t count, size_t size,
		    int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(array, count, size, compare);
}
