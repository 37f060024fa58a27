/* A call that fails returns a negative errno and leaves one sentence for the user. */
#ifndef MCK_BASE_ERROR_H
#define MCK_BASE_ERROR_H

#include "base/common.h"

enum { MCK_MESSAGE_BYTES = 1024 };

/*
 * The code of an error that means "no honest figure can be had here": a skip, not a failure. It
 * lies past the last errno, so that no failed system call can pass for it.
 */
#define MCK_UNPROVEN (-4096)

struct mck_error {
	char message[MCK_MESSAGE_BYTES];
};

/* The arguments may include err->message, to put context around an inner error. */
void mck_error_format(struct mck_error *err, const char *format, ...) MCK_PRINTF(2, 3);
/* Adds errno's text, and leaves errno as it was. */
void mck_error_format_errno(struct mck_error *err, const char *format, ...) MCK_PRINTF(2, 3);

static inline int mck_errno(void)
{
	const int code = -errno;

	return code < 0 ? code : -EIO;
}

/* Macros, so that the compiler and the analyser see that the result is negative. */
#define mck_fail(err, code, ...) (mck_error_format(err, __VA_ARGS__), (code))
#define mck_fail_errno(err, ...) (mck_error_format_errno(err, __VA_ARGS__), mck_errno())
#define mck_fail_memory(err) mck_fail(err, -ENOMEM, "out of memory")

/*
 * Returns from the calling function if @call fails, so that function must hold nothing to release.
 */
#define MCK_TRY(call)                                                                              \
	do {                                                                                       \
		const int mck_try_code = (call);                                                   \
		if (mck_try_code < 0)                                                              \
			return mck_try_code;                                                       \
	} while (0)

#endif
