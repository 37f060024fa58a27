/* The numbers of a comparison: values.csv, the errors of each type, and the heat map. */
#include <math.h>

#include "base/sampler.h"
#include "io/output.h"
#include "verify/conversion/comparison.h"

/* The errors of the matrices of one type. */
struct type_list {
	double *errors;
	size_t count;
};

struct figures {
	const struct mck_comparison *comparison;
	struct type_list lists[MCK_MAX_VALUE_TYPES];
	struct mck_buffer table;
};

static int add_error(struct type_list *list, double error, struct mck_error *err)
{
	double *added = MCK_PUSH(list->errors, list->count);

	if (!added)
		return mck_fail_memory(err);
	*added = error;
	return 0;
}

/* A bias has no line of its own, and counts with its matrix. */
static enum mck_value_cause cause_with_bias(const struct mck_group *group,
					    enum mck_matrix_role role)
{
	const enum mck_value_cause own = group->outcomes[mck_slot(role)].cause;

	if (own != MCK_CAUSE_NONE || role == MCK_SHARED_ROUTER)
		return own;
	return group
		->outcomes[mck_slot(role == MCK_ROUTER ? MCK_ROUTER_BIAS : role + MCK_GATE_BIAS)]
		.cause;
}

static void write_place(FILE *stream, const struct mck_group *group, enum mck_matrix_role role)
{
	const struct mck_layer_key key = mck_either_layer(group->layer)->key;

	fputs(key.prediction ? "prediction" : "main", stream);
	if (key.stack > 0)
		fprintf(stream, "%" PRIu32, key.stack + 1);
	fprintf(stream, ",%" PRIu32 ",", key.number);
	if (group->kind == MCK_GROUP_ROUTED)
		fprintf(stream, "%" PRIu32, mck_group_expert(group)->number);
	else if (role != MCK_ROUTER)
		fputs("shared", stream);
	fprintf(stream, ",%s", mck_matrix_role_name(role == MCK_SHARED_ROUTER ? MCK_ROUTER : role));
}

static int add_matrix(struct figures *figures, const struct mck_group *group,
		      enum mck_matrix_role role, struct mck_error *err)
{
	const struct mck_outcome *outcome = &group->outcomes[mck_slot(role)];
	const enum mck_value_cause cause = cause_with_bias(group, role);
	const bool measured = outcome->comparable && isfinite(outcome->error);
	FILE *stream = figures->table.stream;
	const char *type = figures->comparison->types[outcome->type];

	write_place(stream, group, role);
	if (measured)
		fprintf(stream, ",%s,%.6g,%.6g,", type, outcome->error, outcome->gain);
	else
		fprintf(stream, ",%s,,,", type);
	fputs(!cause ? "pass\n" : mck_cause_is_fault(cause) ? "fail\n" : "unchecked\n", stream);
	if (!measured || outcome->cause == MCK_CAUSE_ROTATED)
		return 0;
	return add_error(&figures->lists[outcome->type], outcome->error, err);
}

static int add_matrices(struct figures *figures, struct mck_error *err)
{
	const struct mck_comparison *comparison = figures->comparison;

	fputs(MCK_VALUES_HEADER "\n", figures->table.stream);
	for (size_t i = 0; i < comparison->group_count; i++) {
		const struct mck_group *group = &comparison->groups[i];

		for (enum mck_matrix_role role = mck_first_role(group); role < mck_end_role(group);
		     role++)
			if (group->outcomes[mck_slot(role)].exists && !mck_role_is_bias(role))
				MCK_TRY(add_matrix(figures, group, role, err));
	}
	return 0;
}

static void sum_up_type(struct type_list *list, const char *name, struct mck_type_errors *type)
{
	mck_text_line(type->type, sizeof(type->type), "%s", name);
	mck_sort_doubles(list->errors, list->count);
	type->median = (list->errors[(list->count - 1) / 2] + list->errors[list->count / 2]) / 2;
	type->worst = list->errors[list->count - 1];
}

/* The error of its worst matrix, or the cell that stands for no error. */
static char rate_expert(const struct mck_group *group, double *error)
{
	char cell = '\0';

	*error = 0;
	if (group->is_left_out)
		return MCK_CELL_UNCHECKED;
	for (size_t slot = 0; slot < MCK_GROUP_ROLES; slot++) {
		const struct mck_outcome *outcome = &group->outcomes[slot];

		if (mck_cause_is_fault(outcome->cause))
			return MCK_CELL_WRONG;
		if (outcome->cause != MCK_CAUSE_NONE)
			cell = MCK_CELL_UNCHECKED;
		else if (slot < MCK_EXPERT_MATRICES)
			*error = fmax(*error, outcome->error);
	}
	return cell;
}

/* Too narrow a range would show chance as a pattern, and too wide a one would show nothing. */
static void choose_range(const struct mck_comparison *comparison, struct mck_error_map *map)
{
	map->least = INFINITY;
	for (size_t i = 0; i < comparison->group_count; i++) {
		double error;

		if (comparison->groups[i].kind != MCK_GROUP_ROUTED ||
		    rate_expert(&comparison->groups[i], &error))
			continue;
		map->least = fmin(map->least, error);
		map->most = fmax(map->most, error);
	}
	map->least = fmin(map->most, fmax(map->least, map->most / 1000));
	map->most = fmax(map->most, 1.25 * map->least);
}

static void mark_expert(const struct mck_error_map *map, const struct mck_group *group, char *cell)
{
	static const char cells[] = MCK_CELLS;
	double error;
	char mark = rate_expert(group, &error);

	if (!mark) {
		const double share = error > map->least
					     ? log(error / map->least) / log(map->most / map->least)
					     : 0;

		mark = (char)('0' + (int)fmin(share * MCK_ERROR_LEVELS, MCK_ERROR_LEVELS - 1));
	}
	if (strchr(cells, mark) > strchr(cells, *cell))
		*cell = mark;
}

static void draw_map(const struct mck_comparison *comparison, struct mck_error_map *map)
{
	const uint64_t layers_per_row = mck_divide_up(comparison->layer_count, MCK_MAX_MAP_ROWS);
	uint64_t experts = 1;

	for (size_t i = 0; i < comparison->group_count; i++)
		if (comparison->groups[i].kind == MCK_GROUP_ROUTED)
			experts = mck_max(
				experts,
				(uint64_t)mck_group_expert(&comparison->groups[i])->number + 1);
	choose_range(comparison, map);
	map->experts_per_cell = mck_divide_up(experts, MCK_MAX_MAP_COLUMNS);
	for (size_t i = 0; i < comparison->layer_count; i++) {
		const struct mck_layer_pair *layer = &comparison->layers[i];
		struct mck_error_row *row = &map->rows[i / layers_per_row];

		if (i % layers_per_row == 0) {
			map->row_count++;
			mck_text_line(row->layer, sizeof(row->layer), "%s",
				      mck_layer_name(comparison->conversion, layer).text);
			memset(row->cells, MCK_CELL_ABSENT,
			       mck_divide_up(experts, map->experts_per_cell));
		}
		for (size_t j = 0; j < layer->expert_count; j++) {
			const struct mck_group *group = &comparison->groups[layer->first_group + j];

			mark_expert(map, group,
				    &row->cells[mck_group_expert(group)->number /
						map->experts_per_cell]);
		}
	}
}

int mck_gather_figures(const struct mck_comparison *comparison, struct mck_values_verdict *verdict,
		       struct mck_error *err)
{
	const struct mck_destination *destination = comparison->conversion->table;
	struct figures figures = { .comparison = comparison };

	draw_map(comparison, &verdict->error_map);
	MCK_TRY(mck_buffer_open(&figures.table, err));

	const int added = add_matrices(&figures, err);
	int code = mck_buffer_close(&figures.table, err);

	if (code == 0) {
		code = added;
		if (code == 0 && destination)
			code = mck_output_whole(destination, figures.table.bytes,
						figures.table.length, err);
		free(figures.table.bytes);
	}
	for (size_t i = 0; i < comparison->type_count; i++) {
		if (figures.lists[i].count > 0)
			sum_up_type(&figures.lists[i], comparison->types[i],
				    &verdict->types[verdict->type_count++]);
		free(figures.lists[i].errors);
	}
	return code;
}
