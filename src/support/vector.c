#include "support/vector.h"

enum mck_vectors mck_vectors = MCK_VECTORS_BASELINE;

#ifdef __x86_64__
__attribute__((constructor)) static void choose_vectors(void)
{
	__builtin_cpu_init();
	if (__builtin_cpu_supports("avx2"))
		mck_vectors = MCK_VECTORS_AVX2;
	if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
	    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
		mck_vectors = MCK_VECTORS_AVX512;
}
#endif
