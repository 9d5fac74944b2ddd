#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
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
	emitter_text(out, "kind", pane_kind_name(pane->kind));
	emitter_text(out, "sort", pane->sort);
	emitter_text(out, "optional", pane->optional ? "true" : NULL);
	emitter_open_list(out, "columns");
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
		if (view->panes[i].kind != PANE_SAMPLE)
			write_pane(&out, &view->panes[i]);
	emitter_close_list(&out);
	status = emitter_finish(&out);
	return fclose(file) != 0 ? -errno : status;
}

/* Follows a link only if it is the user's own or root's. Returns a descriptor or -errno. */
static int enter_folder(int parent, const char *name)
{
	struct stat link;
	int fd;

	if (mkdirat(parent, name, 0700) != 0 && faccessat(parent, name, F_OK, 0) != 0)
		return errno == ENOENT ? -EACCES : -errno;
	fd = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 && !fstatat(parent, name, &link, AT_SYMLINK_NOFOLLOW) && S_ISLNK(link.st_mode)) {
		if (link.st_uid != 0 && link.st_uid != geteuid())
			return -ELOOP;
		fd = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	return fd < 0 ? -errno : fd;
}

static int make_folder(const char *folder, struct error *err)
{
	char *copy = xstrdup(folder), *rest = NULL;
	int fd = enter_folder(AT_FDCWD, *folder == '/' ? "/" : ".");

	for (char *name = strtok_r(copy, "/", &rest); name && fd >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		int parent = fd;

		fd = enter_folder(parent, name);
		close(parent);
	}
	free(copy);
	if (fd < 0)
		error_format(err, "%s: %s", folder,
			     fd == -ELOOP ? "leads through another user's link" : strerror(-fd));
	return fd;
}

int view_save(const struct view *view, const char *folder, const char *name, char **path,
	      struct error *err)
{
	int directory = make_folder(folder, err), fd, status;
	char *file;

	if (directory < 0)
		return directory;
	file = xasprintf("%s.yaml", name);
	fd = openat(directory, file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	status = fd < 0 ? -errno : write_view(fd, view, name);
	if (status)
		error_format(err, "%s/%s: %s", folder, file, strerror(-status));
	else
		*path = xasprintf("%s/%s", folder, file);
	if (status && fd >= 0)
		unlinkat(directory, file, 0);
	free(file);
	close(directory);
	return status;
}
