// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tool interface's life, its categories, and what its two kinds of variable have in common. */
#include "lib/mpi/tool/tool.h"

#include <stdio.h>
#include <string.h>

enum category {
	TUNING,
	STATS,
	CATEGORY_COUNT
};

/* Named as the module's folders in sysfs are. */
static const struct {
	const char *name;
	const char *meaning;
} categories[] = {
	[TUNING] = { "tuning", "Settings of kmpi's engine" },
	[STATS] = { "stats", "Counters of kmpi's engine" },
};

static int users;

int kmpi_mpi_tool_answer(int code)
{
	return __atomic_load_n(&users, __ATOMIC_RELAXED) ? code : MPI_T_ERR_NOT_INITIALIZED;
}

int kmpi_call_t_init_thread(int required, int *provided)
{
	__atomic_add_fetch(&users, 1, __ATOMIC_RELAXED);
	*provided = required;
	return MPI_SUCCESS;
}

int kmpi_call_t_finalize(void)
{
	int error = kmpi_mpi_tool_answer(MPI_SUCCESS);

	if (!error && !__atomic_sub_fetch(&users, 1, __ATOMIC_RELAXED))
		kmpi_mpi_tool_free_sessions();
	return error;
}

void kmpi_mpi_tool_string(const char *text, char *buffer, int *room)
{
	if (!room)
		return;
	if (buffer && *room > 0) {
		snprintf(buffer, *room, "%s", text);
		text = buffer;
	}
	*room = (int)strlen(text) + 1;
}

int kmpi_mpi_variable_count(kmpi_mpi_variable_getter *get, int *count)
{
	struct kmpi_variable variable;

	for (*count = 0; !get(NULL, *count, &variable);)
		++*count;
	return kmpi_mpi_tool_answer(MPI_SUCCESS);
}

int kmpi_mpi_variable_find(kmpi_mpi_variable_getter *get, const char *name, int *index)
{
	struct kmpi_variable variable;

	for (int i = 0; !get(NULL, i, &variable); i++) {
		if (!strcmp(variable.name, name)) {
			*index = i;
			return kmpi_mpi_tool_answer(MPI_SUCCESS);
		}
	}
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_NAME);
}

int kmpi_mpi_variable_describe(kmpi_mpi_variable_getter *get, int index,
			       const struct kmpi_mpi_variable_info *info)
{
	struct kmpi_variable variable;

	if (get(NULL, index, &variable))
		return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_INDEX);
	kmpi_mpi_tool_string(variable.name, info->name, info->name_room);
	kmpi_mpi_tool_string(variable.meaning, info->meaning, info->meaning_room);
	kmpi_mpi_tool_set(info->verbosity, MPI_T_VERBOSITY_TUNER_BASIC);
	kmpi_mpi_tool_set(info->binding, MPI_T_BIND_NO_OBJECT);
	if (info->type)
		*info->type = kmpi_mpi_type_find(MPI_UNSIGNED_LONG_LONG);
	if (info->enumeration)
		*info->enumeration = MPI_T_ENUM_NULL;
	return kmpi_mpi_tool_answer(MPI_SUCCESS);
}

static int check_category(int index)
{
	return kmpi_mpi_tool_answer(index >= 0 && index < CATEGORY_COUNT ? MPI_SUCCESS :
									   MPI_T_ERR_INVALID_INDEX);
}

/* A category holds all the variables of one kind, and none of the other. */
static int count_members(int index, enum category kind)
{
	int count = 0;

	if (index == (int)kind)
		kmpi_mpi_variable_count(kind == TUNING ? kmpi_tunable_get : kmpi_counter_get,
					&count);
	return count;
}

static int list_members(int index, enum category kind, int room, int indices[])
{
	int count = count_members(index, kind);

	for (int i = 0; i < count && i < room; i++)
		indices[i] = i;
	return check_category(index);
}

int kmpi_call_t_category_changed(int *update_number)
{
	*update_number = 0;
	return kmpi_mpi_tool_answer(MPI_SUCCESS);
}

int kmpi_call_t_category_get_num(int *num_cat)
{
	*num_cat = CATEGORY_COUNT;
	return kmpi_mpi_tool_answer(MPI_SUCCESS);
}

int kmpi_call_t_category_get_index(const char *name, int *cat_index)
{
	for (int i = 0; i < CATEGORY_COUNT; i++) {
		if (!strcmp(categories[i].name, name)) {
			*cat_index = i;
			return kmpi_mpi_tool_answer(MPI_SUCCESS);
		}
	}
	return kmpi_mpi_tool_answer(MPI_T_ERR_INVALID_NAME);
}

int kmpi_call_t_category_get_info(int cat_index, char *name, int *name_len, char *desc,
				  int *desc_len, int *num_cvars, int *num_pvars,
				  int *num_categories)
{
	if (cat_index < 0 || cat_index >= CATEGORY_COUNT)
		return check_category(cat_index);
	kmpi_mpi_tool_string(categories[cat_index].name, name, name_len);
	kmpi_mpi_tool_string(categories[cat_index].meaning, desc, desc_len);
	kmpi_mpi_tool_set(num_cvars, count_members(cat_index, TUNING));
	kmpi_mpi_tool_set(num_pvars, count_members(cat_index, STATS));
	kmpi_mpi_tool_set(num_categories, 0);
	return check_category(cat_index);
}

int kmpi_call_t_category_get_cvars(int cat_index, int len, int indices[])
{
	return list_members(cat_index, TUNING, len, indices);
}

int kmpi_call_t_category_get_pvars(int cat_index, int len, int indices[])
{
	return list_members(cat_index, STATS, len, indices);
}

int kmpi_call_t_category_get_categories(int cat_index, int len, int indices[])
{
	return check_category(cat_index);
}

int kmpi_call_t_category_get_num_events(int cat_index, int *num_events)
{
	*num_events = 0;
	return check_category(cat_index);
}

int kmpi_call_t_category_get_events(int cat_index, int len, int indices[])
{
	return check_category(cat_index);
}
