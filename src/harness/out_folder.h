/* The folder that a run's results go to. One run at a time holds it. */
#ifndef MCK_HARNESS_OUT_FOLDER_H
#define MCK_HARNESS_OUT_FOLDER_H

#include "harness/program.h"

/*
 * Locks the folder, if it exists, and removes an earlier run's results, so that they are not taken
 * for this one's. The inputs need not be open yet. Release it even after a failure.
 */
int mck_out_folder_take(const struct mck_program *program, const struct mck_inputs *inputs,
			struct mck_error *err);
/* Refuses now, with the inputs open, what could not be written at the end. */
int mck_out_folder_check(const struct mck_program *program, const struct mck_inputs *inputs,
			 struct mck_error *err);
/* Writes every document, or leaves none. */
int mck_out_folder_write(const struct mck_program *program, const struct mck_inputs *inputs,
			 const struct mck_results *results, struct mck_error *err);
/*
 * A run that ends without results calls this, to remove the symbolic links that still lead to an
 * earlier run's results.
 */
void mck_out_folder_remove_stale_links(const struct mck_inputs *inputs);
void mck_out_folder_release(void);

/* Whether @path is where one of the run's documents, or a file of any suite, will go. */
bool mck_out_folder_claims(const char *path);

#endif
