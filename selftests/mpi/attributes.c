// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Attributes, info objects, hints and names.
 *
 * test: ranks=1 on=shm,mpich
 */
#include "selftests/mpi/support/objects.h"

static char letters[] = "abc";
static char deleted[16];
static int callback_result = MPI_SUCCESS;

static int copy_next_letter(MPI_Comm comm, int keyval, void *state, void *value, void *copy,
			    int *flag)
{
	*(char **)copy = (char *)value + 1;
	*flag = true;
	return callback_result;
}

static int note_deletion(MPI_Comm comm, int keyval, void *value, void *state)
{
	CHECK_EQ(size_of(comm), 1);
	if (callback_result == MPI_SUCCESS)
		strncat(deleted, value, 1);
	return callback_result;
}

static void check_deleted(const char *expected)
{
	CHECK_STR(deleted, expected);
	memset(deleted, 0, sizeof(deleted));
}

static void *attribute_of(MPI_Comm comm, int keyval)
{
	void *value;
	int found;

	CHECK_OK(MPI_Comm_get_attr(comm, keyval, &value, &found));
	return found ? value : NULL;
}

static void dup_copies_as_each_key_says(void)
{
	MPI_Comm original, copy;
	int keys[3];

	CHECK_OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &keys[0], NULL));
	CHECK_OK(MPI_Comm_create_keyval(copy_next_letter, note_deletion, &keys[1], NULL));
	CHECK_OK(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, &keys[2], NULL));
	CHECK_OK(MPI_Comm_dup(MPI_COMM_SELF, &original));
	for (int i = 0; i < 3; i++)
		CHECK_OK(MPI_Comm_set_attr(original, keys[i], &letters[i]));

	CHECK_OK(MPI_Comm_dup(original, &copy));

	CHECK(!attribute_of(copy, keys[0]));
	CHECK(attribute_of(copy, keys[1]) == &letters[2]);
	CHECK(attribute_of(copy, keys[2]) == &letters[2]);
	for (int i = 0; i < 3; i++)
		CHECK_OK(MPI_Comm_free_keyval(&keys[i]));
	CHECK_OK(MPI_Comm_free(&original));
	CHECK_OK(MPI_Comm_free(&copy));
	check_deleted("cbacc");
}

static void a_failing_callback_changes_nothing(void)
{
	MPI_Comm comm, copy;
	int key;

	CHECK_OK(MPI_Comm_create_keyval(copy_next_letter, note_deletion, &key, NULL));
	CHECK_OK(MPI_Comm_dup(MPI_COMM_SELF, &comm));
	CHECK_OK(MPI_Comm_set_attr(comm, key, letters));

	callback_result = MPI_ERR_OTHER;
	CHECK_CLASS(MPI_Comm_set_attr(comm, key, letters + 1), MPI_ERR_OTHER);
	CHECK_CLASS(MPI_Comm_delete_attr(comm, key), MPI_ERR_OTHER);
	CHECK_CLASS(MPI_Comm_dup(comm, &copy), MPI_ERR_OTHER);
	CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_OTHER);
	callback_result = MPI_SUCCESS;

	CHECK(attribute_of(comm, key) == letters);
	CHECK_OK(MPI_Comm_free(&comm));
	CHECK_OK(MPI_Comm_free_keyval(&key));
	check_deleted("a");
}

static void keys_serve_one_kind_of_object(void)
{
	MPI_Datatype copy;
	int key, found;
	void *value;

	CHECK_OK(MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &key, NULL));
	CHECK_OK(MPI_Type_set_attr(MPI_INT, key, letters));
	CHECK_OK(MPI_Type_dup(MPI_INT, &copy));

	CHECK_OK(MPI_Type_get_attr(copy, key, &value, &found));
	CHECK(found && value == letters);
	CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_SELF, key, letters), MPI_ERR_KEYVAL);
	CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, letters), MPI_ERR_KEYVAL);
	CHECK(*(int *)attribute_of(MPI_COMM_WORLD, MPI_TAG_UB) >= 32767);

	CHECK_OK(MPI_Type_free(&copy));
	CHECK_OK(MPI_Type_delete_attr(MPI_INT, key));
	CHECK_OK(MPI_Type_free_keyval(&key));
}

static void info_keeps_its_keys_in_order(void)
{
	char text[MPI_MAX_INFO_KEY];
	int room = 3, found;
	MPI_Info info, copy;

	CHECK_OK(MPI_Info_create(&info));
	CHECK_OK(MPI_Info_set(info, "z", "1"));
	CHECK_OK(MPI_Info_set(info, "m", "2"));
	CHECK_OK(MPI_Info_set(info, "a", "3"));
	CHECK_OK(MPI_Info_set(info, "z", "longer"));
	CHECK_OK(MPI_Info_delete(info, "m"));

	CHECK_OK(MPI_Info_dup(info, &copy));
	CHECK_OK(MPI_Info_free(&info));

	CHECK_OK(MPI_Info_get_nthkey(copy, 1, text));
	CHECK_STR(text, "a");
	CHECK_OK(MPI_Info_get_string(copy, "z", &room, text, &found));
	CHECK_STR(text, "lo");
	CHECK_EQ(room, sizeof("longer"));
	check_hint(copy, "m", NULL);
	CHECK_OK(MPI_Info_free(&copy));
}

static void info_refuses_what_does_not_fit(void)
{
	char text[MPI_MAX_INFO_VAL + 2] = {};
	MPI_Info info;

	memset(text, 'x', MPI_MAX_INFO_VAL + 1);
	CHECK_OK(MPI_Info_create(&info));

	CHECK_CLASS(MPI_Info_set(info, text, "value"), MPI_ERR_INFO_KEY);
	CHECK_CLASS(MPI_Info_set(info, "", "value"), MPI_ERR_INFO_KEY);
	CHECK_CLASS(MPI_Info_set(info, "key", text), MPI_ERR_INFO_VALUE);
	CHECK_CLASS(MPI_Info_delete(info, "key"), MPI_ERR_INFO_NOKEY);
	CHECK_CLASS(MPI_Info_get_nthkey(info, 0, text), MPI_ERR_ARG);

	CHECK_OK(MPI_Info_free(&info));
}

static void a_communicator_keeps_known_hints_and_its_name(void)
{
	char name[MPI_MAX_OBJECT_NAME];
	MPI_Info info;
	MPI_Comm comm;
	int length;

	MPI_Info_create(&info);
	MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
	MPI_Info_set(info, "unknown", "true");

	CHECK_OK(MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm));
	CHECK_OK(MPI_Comm_set_name(comm, " halo  "));
	MPI_Info_free(&info);

	CHECK_OK(MPI_Comm_get_info(comm, &info));
	check_hint(info, "mpi_assert_no_any_tag", "true");
	check_hint(info, "mpi_assert_no_any_source", "false");
	check_hint(info, "unknown", NULL);
	CHECK_OK(MPI_Comm_get_name(comm, name, &length));
	CHECK_STR(name, " halo");
	CHECK_EQ(length, 5);
	MPI_Info_free(&info);
	MPI_Comm_free(&comm);
}

static void finalize_deletes_the_attributes_of_self_newest_first(void)
{
	for (int i = 0; i < 2; i++) {
		int key;

		CHECK_OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &key, NULL));
		CHECK_OK(MPI_Comm_set_attr(MPI_COMM_SELF, key, &letters[i]));
	}

	CHECK_OK(MPI_Finalize());

	check_deleted("ba");
}

int main(void)
{
	info_keeps_its_keys_in_order();
	join_job(MPI_THREAD_SINGLE);
	return_errors();
	check_hint(MPI_INFO_ENV, "maxprocs", "1");
	dup_copies_as_each_key_says();
	a_failing_callback_changes_nothing();
	keys_serve_one_kind_of_object();
	info_refuses_what_does_not_fit();
	a_communicator_keeps_known_hints_and_its_name();
	finalize_deletes_the_attributes_of_self_newest_first();
	info_keeps_its_keys_in_order();
	return 0;
}
