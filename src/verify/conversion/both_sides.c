#include "verify/conversion/both_sides.h"

#include "verify/conversion/scans.h"

/* Loading the library runs its code, so that is left until a type has need of it. */
static bool needs_libggml(const struct mck_map *map)
{
	for (size_t i = 0; map && i < map->tensor_count; i++) {
		const struct mck_ggml_type *type = mck_ggml_type(map->tensors[i].whole.type);

		if (type && !type->decode)
			return true;
	}
	return false;
}

int mck_conversion_views_open(struct mck_conversion_views *opened, const struct mck_map *source,
			      const struct mck_map *converted, const char *ggml,
			      struct mck_error *err)
{
	if (ggml || needs_libggml(source) || needs_libggml(converted)) {
		const int code = mck_libggml_open(ggml, &opened->libggml, err);

		/* With none to be found, each matrix that needs it says so. */
		if (code < 0 && ggml)
			return mck_fail(err, code, "--ggml: %s", err->message);
	}
	MCK_TRY(mck_view_open(source, opened->libggml, &opened->views[MCK_SOURCE_SIDE], err));
	if (!converted)
		return 0;
	return mck_view_open(converted, opened->libggml, &opened->views[MCK_CONVERTED_SIDE], err);
}

void mck_conversion_views_close(struct mck_conversion_views *opened)
{
	for (enum mck_side side = 0; side < MCK_SIDES; side++)
		mck_view_free(opened->views[side]);
	mck_libggml_close(opened->libggml);
	*opened = (struct mck_conversion_views){ 0 };
}

void mck_verify_conversion(const struct mck_conversion *conversion,
			   const struct mck_verify passes[MCK_SIDES],
			   struct mck_conversion_verdict *verdict)
{
	struct mck_conversion tapped = *conversion;
	struct mck_scans *scans[MCK_SIDES] = { 0 };

	for (enum mck_side side = 0; side < MCK_SIDES; side++) {
		const struct mck_verify *pass = &passes[side];

		if (pass->model && pass->check_source && !pass->store && pass->mirror_count == 0)
			scans[side] = mck_scans_new(conversion->views[side]);
		if (scans[side])
			tapped.taps[side] = mck_scans_tap(scans[side]);
	}
	mck_conversion_run(&tapped, &verdict->values);
	for (enum mck_side side = 0; side < MCK_SIDES; side++) {
		struct mck_verify pass = passes[side];

		pass.scanned = scans[side];
		/* A manifest vouches for the store, so wrong values rule it out. */
		if (verdict->values.status != MCK_VALUES_RIGHT)
			pass.manifest = NULL;
		if (pass.model)
			mck_verify_run(&pass, &verdict->passes[side]);
		mck_scans_free(scans[side]);
	}
}
