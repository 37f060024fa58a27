/* The table of formats: every kind of checkpoint and store that opens as an expert map. */
#ifndef MCK_WEIGHTS_FORMATS_H
#define MCK_WEIGHTS_FORMATS_H

#include "weights/head.h"
#include "weights/store.h"

/*
 * A format's line names its struct mck_file_format, and its struct mck_packer if moecheck writes
 * it. This is a macro so that libmoecheck can hold the readers and leave the packers to the
 * command. Where a folder holds checkpoints of several formats, the first one here is opened.
 */
#define MCK_FORMATS(READ, READ_AND_WRITE)                                                          \
	READ(mck_format_safetensors_index)                                                         \
	READ(mck_format_safetensors)                                                               \
	READ(mck_format_gguf)                                                                      \
	READ_AND_WRITE(mck_format_native, mck_packer_native)                                       \
	READ_AND_WRITE(mck_format_picchio, mck_packer_picchio)                                     \
	READ(mck_format_layout)                                                                    \
	READ(mck_format_map)

/* A format fills in a name, a way to recognise it, and one of the three readers. */
struct mck_file_format {
	/* This becomes the map's kind, and is what pack --format takes. */
	const char *name;

	/* Its files have this text at this offset. */
	const char *magic;
	size_t magic_at;
	/* This is asked only after every magic has failed to match. */
	bool (*recognises)(const struct mck_head *head);
	/* JSON documents all start alike, and this top-level key tells them apart. */
	const char *json_key;

	/* Adds the tensors of the checkpoint that the file at @path belongs to. */
	int (*read_checkpoint)(struct mck_map *map, const char *path, struct mck_error *err);
	/* This names the format to people. Errors list the checkpoint formats that have one. */
	const char *title;
	/* A folder is searched for the usual name, if there is one, and then for the suffix. */
	const char *usual_name;
	const char *suffix;
	/* All files with the suffix in one folder make up a single checkpoint. */
	bool joins_files;
	bool has_config_json;

	/* Adds the experts of a store that describes itself. @model may be NULL. */
	int (*read_store)(struct mck_store *store, const struct mck_file *file,
			  const struct mck_map *model, struct mck_error *err);

	/* Adds the experts that a JSON document places in other files. */
	int (*read_description)(struct mck_store *store, const cJSON *json,
				const struct mck_store_request *request, struct mck_error *err);
	/* These are all the top-level keys that it may have, ended by NULL. */
	const char *const *keys;
};

#define MCK_DECLARE_FORMAT(format) extern const struct mck_file_format format;
#define MCK_DECLARE_FORMAT_AND_PACKER(format, packer)                                              \
	MCK_DECLARE_FORMAT(format)                                                                 \
	extern const struct mck_packer packer;
MCK_FORMATS(MCK_DECLARE_FORMAT, MCK_DECLARE_FORMAT_AND_PACKER)

/* Each returns NULL if there is no such format. */
const struct mck_file_format *mck_format_at(size_t index);
const struct mck_file_format *mck_format_of(const struct mck_head *head);

#endif
