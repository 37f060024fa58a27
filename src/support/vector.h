/* Plain loops, which the compiler vectorises once for each instruction set. */
#ifndef MCK_SUPPORT_VECTOR_H
#define MCK_SUPPORT_VECTOR_H

#include "base/common.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the decoders load little-endian numbers as they are"
#endif

/* The baseline is SSE2 on x86-64 and NEON on aarch64. */
enum mck_vectors { MCK_VECTORS_BASELINE, MCK_VECTORS_AVX2, MCK_VECTORS_AVX512 };

/* The best that this CPU has. Tests lower it, to run the other versions. */
extern enum mck_vectors mck_vectors;

/* For what a vectorised function calls: it must be compiled as part of each version. */
#define MCK_INLINE static inline __attribute__((always_inline))

/* At -O2, gcc vectorises only loops of a known length. */
#ifdef __clang__
#define MCK_LOOPS
#else
#define MCK_LOOPS __attribute__((optimize("O3")))
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists, in their own brackets. */
#define MCK_VERSION(name, version, attributes, parameters, arguments)                              \
	static attributes MCK_LOOPS void name##_##version parameters                               \
	{                                                                                          \
		name##_loops arguments;                                                            \
	}

#ifdef __x86_64__
#define MCK_VERSIONS(name, parameters, arguments)                                                  \
	MCK_VERSION(name, avx2, __attribute__((target("avx2"))), parameters, arguments)            \
	MCK_VERSION(name, avx512, __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl"))),   \
		    parameters, arguments)
#define MCK_BEST_VERSION(name)                                                                     \
	(mck_vectors == MCK_VECTORS_AVX512 ? name##_avx512                                         \
	 : mck_vectors == MCK_VECTORS_AVX2 ? name##_avx2                                           \
					   : name##_baseline)
#else
#define MCK_VERSIONS(name, parameters, arguments)
#define MCK_BEST_VERSION(name) name##_baseline
#endif

/* Heads the body of "static void name(parameters)", which runs the best version of that body. */
#define MCK_VECTORISED(name, parameters, arguments)                                                \
	MCK_INLINE void name##_loops parameters;                                                   \
	MCK_VERSION(name, baseline, , parameters, arguments)                                       \
	MCK_VERSIONS(name, parameters, arguments)                                                  \
	static void name parameters                                                                \
	{                                                                                          \
		MCK_BEST_VERSION(name) arguments;                                                  \
	}                                                                                          \
	MCK_INLINE void name##_loops parameters
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each loads from any address. */
MCK_INLINE uint16_t mck_load_16(const uint8_t *bytes)
{
	uint16_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

MCK_INLINE uint32_t mck_load_32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

MCK_INLINE uint64_t mck_load_64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

#endif
