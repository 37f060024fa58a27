/*
 * Shows, as far as can be known without reading them, that all parts and merge have the same
 * inputs. Each machine may have a copy of its own, so inputs are known by their headers and a
 * sample of their bytes. Where two runs did have the same file, it must not have been written
 * between them.
 */
#ifndef MCK_VERIFY_FINGERPRINT_H
#define MCK_VERIFY_FINGERPRINT_H

#include "harness/inputs.h"
#include "verify/digests.h"
#include "verify/share.h"

/* A part saves the fingerprints of its inputs. A merge refuses a part that had others. */
int mck_share_fingerprint(struct mck_share *share, const struct mck_inputs *inputs,
			  const struct mck_digests *of_model, const struct mck_digests *of_source,
			  struct mck_error *err);

#endif
