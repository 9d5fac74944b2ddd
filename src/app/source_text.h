#ifndef PMTOP_APP_SOURCE_TEXT_H
#define PMTOP_APP_SOURCE_TEXT_H

/*
 * A line of a source file, for the screen; or NULL. It lasts until the next call. A file that is
 * newer than the `object` built from it may hold other lines by now, and gets a remark instead.
 */
const char *source_text_line(const char *path, int line, const char *object);
void source_text_forget(void);

#endif
