#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "config/emitter.h"
#include "config/view_file.h"

static void write_column(struct emitter *out, const struct view_column *column)
{
	const struct view_column plain = view_column_default(COLUMN_METRIC, NULL, NULL);
	bool named = column->source == COLUMN_FORMULA || !text_equal(column->name, column->text);

	emitter_open_map(out, NULL, true);
	emitter_text(out, view_source_keys[column->source], column->text);
	emitter_text(out, "name", named ? column->name : NULL);
	emitter_text(out, "label", column->label);
	emitter_text(out, "unit", column->unit);
	if (column->group)
		emitter_number(out, "group", column->group);
	if (column->style != plain.style)
		emitter_text(out, "style", view_style_names[column->style]);
	emitter_number(out, "warn", column->warn);
	emitter_number(out, "crit", column->crit);
	emitter_number(out, "max", column->max);
	if (column->priority != plain.priority)
		emitter_number(out, "priority", column->priority);
	emitter_close_map(out);
}

static void write_pane(struct emitter *out, const struct view_pane *pane)
{
	emitter_open_map(out, NULL, false);
	emitter_text(out, "kind", row_kinds[pane->kind].name);
	emitter_text(out, "sort", pane->sort);
	emitter_text(out, "optional", pane->optional ? "true" : NULL);
	if (pane->verdict_count) {
		emitter_open_list(out, "verdicts");
		for (size_t i = 0; i < pane->verdict_count; i++)
			emitter_text(out, NULL, pane->verdicts[i]);
		emitter_close_list(out);
	}
	emitter_open_list(out, "columns");
	for (size_t i = 0; i < pane->key_count; i++)
		write_column(out, &pane->keys[i]);
	for (size_t i = 0; i < pane->column_count; i++)
		write_column(out, &pane->columns[i]);
	emitter_close_list(out);
	emitter_close_map(out);
}

/* Closes `fd`. */
static int write_view(int fd, const struct view *view, const char *name)
{
	FILE *file = fdopen(fd, "w");
	struct emitter out;
	int status;

	if (!file) {
		close(fd);
		return -ENOMEM;
	}
	emitter_start(&out, file);
	emitter_text(&out, "name", name);
	emitter_text(&out, "about", view->about && *view->about ? view->about : NULL);
	emitter_open_list(&out, "panes");
	for (size_t i = 0; i < view->pane_count; i++)
		if (!row_kind_is(view->panes[i].kind, ROW_STREAM))
			write_pane(&out, &view->panes[i]);
	emitter_close_list(&out);
	status = emitter_finish(&out);
	return fclose(file) != 0 ? -errno : status;
}

/* Under `sudo -E`, what is made in the caller's own folder is the caller's. */
static void give_to_caller(const struct file_place *place)
{
	const char *caller = getenv("SUDO_UID");
	struct stat folder;
	uint64_t uid;

	if (!geteuid() && caller && text_to_u64(caller, &uid) &&
	    !fstatat(place->directory, ".", &folder, 0) && folder.st_uid == uid &&
	    fchownat(place->directory, place->name, folder.st_uid, folder.st_gid,
		     AT_SYMLINK_NOFOLLOW))
		errno = 0;
}

/* A folder that cannot be made shows as an error when the file is created. */
void config_make_folders(const char *path)
{
	char *copy = xstrdup(path);

	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
		struct file_place place;

		*slash = '\0';
		if (!file_place_find(copy, &place, NULL) &&
		    !mkdirat(place.directory, place.name, 0700))
			give_to_caller(&place);
		file_place_close(&place);
		*slash = '/';
	}
	free(copy);
}

static int create(const struct file_place *place, const struct view *view, const char *name,
		  struct error *err)
{
	int fd = file_place_open(place, O_CREAT | O_EXCL, 0666, err);
	int status = fd < 0 ? 0 : write_view(fd, view, name);

	if (!status && fd >= 0)
		give_to_caller(place);
	if (!status)
		return fd < 0 ? fd : 0;
	unlinkat(place->directory, place->name, 0);
	return error_set(err, -status, "%s: %s", place->path, strerror(-status));
}

int view_save(const struct view *view, const char *folder, const char *name, char **path,
	      struct error *err)
{
	char *wanted = xasprintf("%s/%s.yaml", folder, name);
	struct file_place place;
	int status;

	config_make_folders(wanted);
	status = file_place_find(wanted, &place, err);
	status = status ?: create(&place, view, name, err);
	file_place_close(&place);
	if (status)
		free(wanted);
	else
		*path = wanted;
	return status;
}
