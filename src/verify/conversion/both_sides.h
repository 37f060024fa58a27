/* Everything that verify does with a conversion: the values, and a pass over each side. */
#ifndef MCK_VERIFY_CONVERSION_BOTH_SIDES_H
#define MCK_VERIFY_CONVERSION_BOTH_SIDES_H

#include "verify/conversion/conversion.h"
#include "verify/verify.h"

/* The views of a conversion. It starts zeroed, and is closed in any event. */
struct mck_conversion_views {
	struct mck_libggml *libggml;
	struct mck_view *views[MCK_SIDES];
};

/* The converted map may be NULL, for a reader. @ggml names libggml-base, or is NULL to look. */
int mck_conversion_views_open(struct mck_conversion_views *opened, const struct mck_map *source,
			      const struct mck_map *converted, const char *ggml,
			      struct mck_error *err);
void mck_conversion_views_close(struct mck_conversion_views *opened);

/* It is plain data, and starts zeroed. */
struct mck_conversion_verdict {
	struct mck_values_verdict values;
	struct mck_verdict passes[MCK_SIDES];
};

/*
 * Compares, and then runs each of @passes that has a model. A pass with no store and no mirror
 * reads only what the comparison has not.
 */
void mck_verify_conversion(const struct mck_conversion *conversion,
			   const struct mck_verify passes[MCK_SIDES],
			   struct mck_conversion_verdict *verdict);

#endif
