#include "app/source_text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_BYTES (16 << 20)
#define KEPT_FILES 8

static struct kept_file {
	char *path, *text; /* `text` is NULL if it cannot be read */
	time_t changed;
} files[KEPT_FILES];
static size_t next_file;

static void load(struct kept_file *file, const char *path)
{
	struct stat status;
	/* Debug information can name anything, and opening a device may do something. */
	int fd = *path == '/' && !stat(path, &status) && S_ISREG(status.st_mode) &&
				 status.st_size && status.st_size < MAX_BYTES
			 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
			 : -1;

	free(file->path);
	free(file->text);
	*file = (struct kept_file){ xstrdup(path) };
	if (fd < 0)
		return;
	file->text = xcalloc((size_t)status.st_size + 1, 1);
	file->changed = status.st_mtime;
	if (read(fd, file->text, (size_t)status.st_size) < 0)
		file->text[0] = '\0';
	close(fd);
}

const char *source_text_line(const char *path, int line, const char *object)
{
	struct kept_file *file = files;
	static char out[256];
	struct stat status;
	const char *text;

	while (file < files + KEPT_FILES && !text_equal(file->path, path))
		file++;
	if (file == files + KEPT_FILES)
		load(file = &files[next_file++ % KEPT_FILES], path);
	if (file->text && object && !stat(object, &status) && status.st_mtime < file->changed &&
	    !text_starts_with(path, "/usr/include/"))
		return "(the file has changed since the build)";
	for (text = file->text; text && line > 1; line--)
		text = (text = strchr(text, '\n')) ? text + 1 : NULL;
	if (!text || line < 1)
		return NULL;
	snprintf(out, sizeof(out), "%.*s", (int)MIN(strcspn(text, "\n"), sizeof(out)), text);
	for (char *tab = out; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return text_trim(out);
}

void source_text_forget(void)
{
	for (struct kept_file *file = files; file < files + KEPT_FILES; file++) {
		free(file->path);
		free(file->text);
		*file = (struct kept_file){ 0 };
	}
}
