#include "record/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "record/pack.h"
#include "record/scan.h"
#include "sys/clock.h"

/* Deleting a file costs this part of the history. */
#define PARTS 16
#define MAX_FILE_NS (3600 * NS_PER_S)
#define MIN_KEEP_BYTES 65536
#define BLOCK_BYTES 4096
#define END_BYTES 64
#define NAME_BYTES 64

struct part {
	char name[NAME_BYTES];
	uint64_t bytes;
	int64_t written_ns; /* on CLOCK_BOOTTIME, which a step of the date does not move */
};

struct record_folder {
	const char *path;
	struct record_keep keep;
	int directory, fd; /* the last part's, or -1 */
	struct part *parts;
	size_t count;
	uint64_t number, began_ns;
};

int record_keep_parse(const char *text, struct record_keep *keep, struct error *err)
{
	static const struct {
		const char *suffix;
		double bytes, seconds;
	} units[] = { { "K", 0x1p10 },	{ "k", 0x1p10 },   { "M", 0x1p20 },   { "G", 0x1p30 },
		      { "T", 0x1p40 },	{ "s", 0, 1 },	   { "m", 0, 60 },    { "min", 0, 60 },
		      { "h", 0, 3600 }, { "d", 0, 86400 }, { "w", 0, 604800 } };
	char *end;
	double number = strtod(text, &end);

	for (size_t i = 0; end > text && number > 0 && i < ARRAY_SIZE(units); i++) {
		const char *rest = end + strlen(units[i].suffix);
		double amount = number * (units[i].bytes + units[i].seconds * NS_PER_S);

		if (!text_starts_with(end, units[i].suffix) || amount > 0x1p62 ||
		    (*rest &&
		     !(units[i].bytes && (text_equal(rest, "B") || text_equal(rest, "iB")))))
			continue;
		if (amount < (units[i].bytes ? MIN_KEEP_BYTES : NS_PER_S))
			return error_set(err, ERANGE, "--keep '%s': the least is 64K, or 1s", text);
		/* 500MB is not more than it says. */
		if (text_equal(rest, "B"))
			amount *= pow(1000.0 / 1024, log2(units[i].bytes) / 10);
		*keep = (struct record_keep){ 0 };
		*(units[i].bytes ? &keep->bytes : &keep->age_ns) = (uint64_t)amount;
		return 0;
	}
	return error_set(
		err, EINVAL,
		"--keep '%s': expected a size such as 500M or 2G, or an age such as 90m, 12h or 7d",
		text);
}

static void append_end(int fd)
{
	struct wire_buffer end = { 0 };
	off_t size = lseek(fd, 0, SEEK_END);

	pack_record(&end, RECORD_TYPE_END, (struct wire_span){ 0 }, &(uint32_t){ 0 }, NULL);
	if (file_write_all(fd, end.data, end.size) && ftruncate(fd, size))
		errno = 0;
	free(end.data);
}

/* A recorder's file begins with its own name, so a copy, or a stranger of that name, is not one. */
static bool is_own(struct source *source, const char *name)
{
	struct wire_buffer contents = { 0 };
	struct scan_cursor cursor = { 0 };
	struct record_head head;
	bool own = scan_find(source, &cursor, &head, NULL) == SCAN_RECORD &&
		   head.type == RECORD_TYPE_PART && head.size == strlen(name) &&
		   !scan_unpack(source, cursor.offset, &head, &contents, NULL) &&
		   memcmp(contents.data, name, head.size) == 0;

	free(contents.data);
	return own;
}

/* A recorder that was killed left no end mark, and perhaps half a record. */
static void end_properly(struct source *source)
{
	struct scan_cursor cursor = { 0 };
	struct record_head head;
	uint64_t whole_bytes = 0;
	bool ended = false;
	int found;

	while ((found = scan_find(source, &cursor, &head, NULL)) == SCAN_RECORD ||
	       found == SCAN_SKIPPED) {
		if (found == SCAN_SKIPPED)
			continue;
		ended = head.type == RECORD_TYPE_END;
		scan_pass(&cursor, &head);
		whole_bytes = cursor.offset;
	}
	if (found >= 0 && !ended && !ftruncate(source->fd, (off_t)whole_bytes))
		append_end(source->fd);
}

static void adopt(struct record_folder *folder, const char *name, bool *newest)
{
	int fd = openat(folder->directory, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct source source;
	struct stat status;

	if (fd < 0)
		return;
	source_init(&source, fd);
	if (source.seekable && is_own(&source, name) && !fstat(fd, &status)) {
		int64_t age_ns = clock_unix_ns() - status.st_mtim.tv_sec * (int64_t)NS_PER_S -
				 status.st_mtim.tv_nsec;
		struct part *part = ARRAY_PUSH(folder->parts, folder->count);

		if (*newest)
			end_properly(&source);
		*newest = false;
		snprintf(part->name, sizeof(part->name), "%.*s", NAME_BYTES - 1, name);
		part->bytes = (uint64_t)lseek(fd, 0, SEEK_END);
		part->written_ns = (int64_t)clock_boot_ns() - MAX(age_ns, 0);
	}
	source_free(&source);
	close(fd);
}

static int compare_parts(const void *first, const void *second)
{
	return strverscmp(((const struct part *)first)->name, ((const struct part *)second)->name);
}

static void find_parts(struct record_folder *folder)
{
	struct dirent **entries = NULL;
	bool newest = true;

	for (int i = scandirat(folder->directory, ".", &entries, NULL, versionsort); i-- > 0;) {
		const char *name = entries[i]->d_name;
		size_t digits = strspn(name, "0123456789");

		if (digits == 8 && name[digits] == '-' && strlen(name) < NAME_BYTES &&
		    text_ends_with(name, RECORD_SUFFIX)) {
			folder->number = MAX(folder->number, strtoull(name, NULL, 10));
			adopt(folder, name, &newest);
		}
		free(entries[i]);
	}
	free(entries);
	if (folder->count)
		qsort(folder->parts, folder->count, sizeof(*folder->parts), compare_parts);
}

static int open_directory(const char *path, struct error *err)
{
	char *bare = xstrdup(path);
	struct file_place place;
	int fd;

	for (size_t length = strlen(bare); length > 1 && bare[length - 1] == '/';)
		bare[--length] = '\0';
	fd = file_place_find(bare, &place, err);
	if (!fd) {
		if ((!place.type && mkdirat(place.directory, place.name, 0700) &&
		     errno != EEXIST) ||
		    (fd = openat(place.directory, place.name,
				 O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0)
			fd = error_from_errno(err, "%s", path);
		file_place_close(&place);
	}
	free(bare);
	return fd;
}

int record_folder_open(const char *path, const struct record_keep *keep, struct record_folder **out,
		       struct error *err)
{
	int directory = open_directory(path, err), result = 0;

	if (directory < 0)
		return directory;
	if (flock(directory, LOCK_EX | LOCK_NB))
		result = errno == EWOULDBLOCK
				 ? error_set(err, EBUSY, "another pmtop is recording to %s", path)
				 : error_from_errno(err, "cannot lock %s", path);
	else if (faccessat(directory, ".", W_OK, AT_EACCESS))
		result = error_from_errno(err, "%s", path);
	if (result) {
		close(directory);
		return result;
	}
	*out = xcalloc(1, sizeof(**out));
	**out = (struct record_folder){ path, *keep, directory, -1 };
	find_parts(*out);
	return 0;
}

static void end_part(struct record_folder *folder)
{
	if (folder->fd < 0)
		return;
	append_end(folder->fd);
	close(folder->fd);
	folder->fd = -1;
}

static uint64_t disk_bytes(uint64_t bytes)
{
	return roundup(bytes + END_BYTES, BLOCK_BYTES);
}

/* Deletes the oldest files until `size` more bytes in the last keep to the bound. */
static void make_room(struct record_folder *folder, size_t size)
{
	const struct record_keep *keep = &folder->keep;
	int64_t now_ns = (int64_t)clock_boot_ns();
	uint64_t sum = 0;
	size_t gone = 0;

	for (size_t i = 0; i < folder->count; i++)
		sum += disk_bytes(folder->parts[i].bytes + (i + 1 == folder->count ? size : 0));
	for (; gone + 1 < folder->count; gone++) {
		const struct part *part = &folder->parts[gone];

		if (keep->bytes
			    ? sum <= keep->bytes
			    : !keep->age_ns || now_ns - part->written_ns <= (int64_t)keep->age_ns)
			break;
		unlinkat(folder->directory, part->name, 0);
		sum -= disk_bytes(part->bytes);
	}
	folder->count -= gone;
	memmove(folder->parts, folder->parts + gone, folder->count * sizeof(*folder->parts));
}

static bool is_full(const struct record_folder *folder, size_t size)
{
	const struct record_keep *keep = &folder->keep;
	struct stat status;

	return clock_boot_ns() - folder->began_ns >
		       (keep->age_ns ? MIN(keep->age_ns / PARTS, MAX_FILE_NS) : MAX_FILE_NS) ||
	       (keep->bytes && folder->parts[folder->count - 1].bytes + size >
				       MAX(keep->bytes / PARTS, MIN_KEEP_BYTES / 4)) ||
	       (!fstat(folder->fd, &status) && !status.st_nlink);
}

static void name_part(struct record_folder *folder, struct wire_buffer *bytes)
{
	struct part *part = ARRAY_PUSH(folder->parts, folder->count);
	time_t now = time(NULL);
	char date[32];
	struct tm utc;

	strftime(date, sizeof(date), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
	snprintf(part->name, sizeof(part->name), "%08" PRIu64 "-%s" RECORD_SUFFIX,
		 folder->number + 1, date);
	pack_preamble(bytes);
	pack_record(bytes, RECORD_TYPE_PART,
		    (struct wire_span){ (const uint8_t *)part->name, strlen(part->name) },
		    &(uint32_t){ 0 }, NULL);
	folder->began_ns = clock_boot_ns();
}

static int write_part(struct record_folder *folder, const struct wire_buffer *bytes)
{
	struct part *part;
	int result;

	make_room(folder, bytes->size);
	part = &folder->parts[folder->count - 1];
	if (folder->fd < 0 &&
	    (folder->fd = openat(folder->directory, part->name,
				 O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600)) < 0) {
		folder->count--;
		return -errno;
	}
	flock(folder->fd, LOCK_EX | LOCK_NB);
	result = file_write_all(folder->fd, bytes->data, bytes->size);
	if (!result) {
		folder->number += !part->bytes;
		part->bytes += bytes->size;
		part->written_ns = (int64_t)clock_boot_ns();
	} else if (!part->bytes) {
		unlinkat(folder->directory, part->name, 0);
		close(folder->fd);
		folder->fd = -1;
		folder->count--;
	} else if (ftruncate(folder->fd, (off_t)part->bytes) || result == -EFBIG) {
		end_part(folder);
	}
	return result;
}

int record_folder_append(struct record_folder *folder, struct wire_span setup, bool setup_is_new,
			 struct wire_span snapshot, struct error *err)
{
	struct wire_buffer bytes = { 0 };
	int result;

	if (folder->keep.bytes &&
	    disk_bytes(setup.size + snapshot.size + 4 * (size_t)NAME_BYTES) > folder->keep.bytes)
		return error_set(err, EFBIG,
				 "cannot record to %s: one interval is larger than --keep",
				 folder->path);
	if (folder->fd >= 0 && is_full(folder, snapshot.size + (setup_is_new ? setup.size : 0)))
		end_part(folder);
	if (folder->fd < 0)
		name_part(folder, &bytes);
	if (folder->fd < 0 || setup_is_new)
		wire_append(&bytes, setup.data, setup.size);
	wire_append(&bytes, snapshot.data, snapshot.size);
	result = write_part(folder, &bytes);
	free(bytes.data);
	return result ? error_set(err, -result, "cannot record to %s: %s", folder->path,
				  strerror(-result))
		      : 0;
}

void record_folder_close(struct record_folder *folder)
{
	if (!folder)
		return;
	end_part(folder);
	close(folder->directory);
	free(folder->parts);
	free(folder);
}
