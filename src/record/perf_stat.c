#include "record/perf_stat.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_WORDS 64
#define DIGITS "0123456789"

struct parser {
	struct perf_stat *out;
	char decimal;	/* '.' or ','; 0 while nothing has shown which */
	char separator; /* of -x; 0 for text */
	bool wants_block, needs_name;
	struct error *err;
	size_t line;
};

static struct perf_stat_block *block_at(struct parser *parser, double time_s)
{
	struct perf_stat *out = parser->out;
	struct perf_stat_block *last = out->block_count ? &out->blocks[out->block_count - 1] : NULL;
	double before_s = last && last->time_s < time_s ? last->time_s : 0;

	if (last &&
	    (!last->count_count || (!parser->wants_block && (!time_s || time_s == last->time_s)))) {
		last->seconds = last->time_s || !time_s ? last->seconds : (last->time_s = time_s);
	} else {
		last = ARRAY_PUSH(out->blocks, out->block_count);
		last->time_s = time_s;
		last->seconds = time_s - before_s;
	}
	parser->wants_block = false;
	return last;
}

static bool is_number(const char *word)
{
	return isdigit((unsigned char)word[*word == '-']) &&
	       !word[1 + strspn(word + 1, DIGITS ".,'")];
}

/* Every mark but the decimal one groups digits. `precision` is half of the last digit's worth. */
static double to_number(const char *word, char decimal, double *precision)
{
	const char *point = decimal ? strrchr(word, decimal) : NULL;
	char plain[64], *end = plain;

	for (const char *c = word; *c && end < plain + sizeof(plain) - 1; c++)
		if (isdigit((unsigned char)*c) || *c == '-' || c == point)
			*end++ = (char)(c == point ? '.' : *c);
	*end = '\0';
	if (precision)
		*precision = 0.5001 * pow(10, point ? -(double)strspn(point + 1, DIGITS) : 0);
	return strtod(plain, NULL);
}

/* A mark that comes twice in a number groups digits; one before other than three digits does not.
 */
static char find_decimal_mark(const char *text)
{
	for (const char *c = text; *(c += strcspn(c, DIGITS)); c += strspn(c, DIGITS ".,")) {
		const char *end = c + strspn(c, DIGITS ".,"), *last = NULL;
		bool grouped = false, twice = false;

		if ((c > text && !isspace((unsigned char)c[-1]) && c[-1] != '(') ||
		    (*end && !isspace((unsigned char)*end) && *end != '%'))
			continue;
		for (const char *mark = c; mark < end - 1; mark++)
			if (!isdigit((unsigned char)*mark)) {
				grouped |= last != NULL;
				twice |= last && *last == *mark;
				last = mark;
			}
		if (last && twice && end - last == 4)
			return *last == ',' && !memchr(c, '.', (size_t)(end - c)) ? '.'
			       : !memchr(c, ',', (size_t)(end - c))		  ? ','
										  : *last;
		/* The times of -I have a point in any locale. */
		if (last && (grouped || end - last != 4) &&
		    (end - last != 10 || text_starts_with(end, " seconds")) &&
		    (*end == '%' || text_starts_with(end, " msec") ||
		     text_starts_with(end, " seconds") || grouped))
			return *last;
	}
	return 0;
}

static bool is_place(const char *word)
{
	return word[0] && strchr("SN", word[0]) && isdigit((unsigned char)word[1]) &&
	       !word[strspn(word, "SDCLNI-" DIGITS)];
}

static bool is_thread(const char *word)
{
	const char *dash = strrchr(word, '-');

	return dash && dash > word && dash[1] && !dash[1 + strspn(dash + 1, DIGITS)];
}

static bool is_time(const char *word)
{
	const char *point = word + strspn(word, DIGITS);

	return point > word && *point == '.' && strspn(point + 1, DIGITS) == 9 && !point[10];
}

static bool is_value(const char *word)
{
	return is_number(word) || text_starts_with(word, "<not");
}

/* Takes the time, and the CPU or other place, off the front. Returns how many words that was. */
static size_t take_prefix(char **words, size_t count, double *time_s, struct perf_stat_count *out)
{
	size_t at = 0;

	*out = (struct perf_stat_count){ .unit = "", .coverage = 1, .cpu = -1 };
	if (count > 1 && is_time(words[0]) && !text_equal(words[1], "seconds") &&
	    !text_equal(words[1], "+-"))
		*time_s = strtod(words[at++], NULL);
	if (at + 1 < count && text_starts_with(words[at], "CPU") &&
	    isdigit((unsigned char)words[at][3])) {
		out->cpu = (int)MIN(strtoul(words[at] + 3, NULL, 10), INT_MAX);
		at++;
	} else if (at + 2 < count &&
		   (is_place(words[at]) || (is_thread(words[at]) && is_value(words[at + 1])))) {
		out->place = words[at];
		at += 1 + is_place(words[at]);
	}
	return at;
}

static void add_count(struct parser *parser, double time_s, struct perf_stat_count count,
		      const char *value, char decimal)
{
	struct perf_stat_block *block = block_at(parser, time_s);
	struct arena *arena = &parser->out->arena;

	count.number = *value == '<' ? NAN : to_number(value, decimal, NULL);
	count.unsupported = strstr(value, "supported") != NULL;
	count.event = arena_strdup(arena, count.event);
	count.unit = arena_strdup(arena, count.unit);
	count.place = arena_strdup(arena, count.place);
	*ARRAY_PUSH(block->counts, block->count_count) = count;
	if (text_starts_with(count.event, "duration_time") && !block->seconds && count.number > 0)
		block->seconds = count.number / 1e9;
}

/* The name is the last word of what follows the number: "%  tma_retiring". */
static void add_metric(struct parser *parser, double time_s, const char *value, char decimal,
		       const char *text)
{
	struct perf_stat_block *block = block_at(parser, time_s);
	struct perf_stat_metric metric = {
		.name = strrchr(text, ' ') ? strrchr(text, ' ') + 1 : text,
		.beside = block->count_count - (block->count_count > 0)
	};

	if (!is_number(value) && !strstr(value, "nan"))
		return;
	metric.number = is_number(value) ? to_number(value, decimal, &metric.precision) : NAN;
	metric.name = arena_strdup(&parser->out->arena, metric.name);
	*ARRAY_PUSH(block->metrics, block->metric_count) = metric;
	parser->needs_name = text_equal(metric.name, "%");
}

/* At white space, but "<not counted>" is one word, and so is "1 234 567" with single spaces. */
static size_t split_words(char *line, char **words)
{
	size_t count = 0;

	for (char *c = line; *(c += strspn(c, " \t")) && count < MAX_WORDS;) {
		char *word = words[count++] = c;

		for (c += strcspn(c, " \t"); *c == ' '; c += strcspn(c, " \t")) {
			bool digits = word + strspn(word, DIGITS "'") == c;

			if (!(c - word == 4 && text_starts_with(word, "<not")) &&
			    !(digits && (c - word <= 3 || c[-4] == '\'') &&
			      strspn(c + 1, DIGITS) == 3 && (!c[4] || strchr(" ,.\t", c[4]))))
				break;
			*c = '\'';
		}
		if (*c)
			*c++ = '\0';
	}
	return count;
}

static bool is_event_name(const char *word)
{
	return isalpha((unsigned char)*word) && !text_equal(word, "seconds");
}

/* "(49.98%)" ends the last line of a count, even if a mailer has wrapped that. */
static void take_coverage(struct parser *parser, const char *line)
{
	struct perf_stat_block *block = parser->out->block_count
						? &parser->out->blocks[parser->out->block_count - 1]
						: NULL;
	char number[16], close;

	/* People write remarks after it. */
	for (const char *open = line; block && block->count_count && (open = strchr(open, '('));
	     open++)
		if (sscanf(open, "( %15[0-9.,]%%%c", number, &close) == 2 && close == ')')
			block->counts[block->count_count - 1].coverage = MIN(
				to_number(number, strchr(number, ',') ? ',' : '.', NULL) / 100, 1);
}

static int parse_text_line(struct parser *parser, char *line)
{
	char *whole = arena_strdup(&parser->out->arena, line), *comment = strchr(line, '#'),
	     *words[MAX_WORDS];
	struct perf_stat_count count;
	bool hidden, needed_name = parser->needs_name;
	double time_s = 0;
	size_t total, at;

	if (comment)
		*comment++ = '\0';
	total = split_words(line, words);
	at = take_prefix(words, total, &time_s, &count);
	parser->needs_name = false;
	hidden = at < total && text_starts_with(words[at], "TopdownL");
	if (strstr(whole, " seconds time elapsed") && total && is_number(words[0])) {
		block_at(parser, 0)->seconds = to_number(words[0], parser->decimal ?: '.', NULL);
	} else if (at + 1 < total && is_value(words[at]) && is_event_name(words[at + 1])) {
		bool has_unit = at + 2 < total && is_event_name(words[at + 2]) &&
				strlen(words[at + 1]) <= 6 && !strpbrk(words[at + 1], "-/:._") &&
				!text_equal(words[at + 1], "cycles");

		if (!parser->decimal && !has_unit && strpbrk(words[at], ".,") &&
		    strcspn(words[at] + strcspn(words[at], ".,") + 1, ".,") < 2)
			return 0;
		if (!parser->decimal && has_unit && strpbrk(words[at], ".,") &&
		    strlen(words[at] + strcspn(words[at], ".,")) == 4 &&
		    !text_equal(words[at + 1], "ns"))
			return error_set(parser->err, EINVAL,
					 "line %zu: nothing shows whether the mark in %s is a "
					 "decimal one; run LC_ALL=C perf stat -j",
					 parser->line, words[at]);
		count.unit = has_unit ? words[at + 1] : "";
		count.event = words[at + 1 + has_unit];
		add_count(
			parser, time_s, count, words[at],
			(char)(parser->decimal
				       ?: has_unit && strlen(words[at]) > 3 &&
						  !isdigit((unsigned char)
								   words[at][strlen(words[at]) - 3])
					  ? words[at][strlen(words[at]) - 3]
					  : 0));
	} else if (needed_name && total && is_event_name(words[0])) {
		struct perf_stat_block *block = block_at(parser, 0);

		block->metrics[block->metric_count - 1].name =
			arena_strdup(&parser->out->arena, words[0]);
	} else if (hidden) {
		/* perf shows these shares without their counts. This keeps their coverage off the
		 * last. */
		count.event = "";
		add_count(parser, time_s, count, "<", 0);
	}
	for (char *part; parser->out->block_count && (part = strsep(&comment, "#"));) {
		part[strcspn(part, "(")] = '\0';
		total = split_words(part, words);
		if (total > 1)
			add_metric(
				parser, time_s, words[0],
				(char)(strchr(words[0], ',') && parser->decimal != '.' ? ',' : '.'),
				words[total - 1]);
	}
	take_coverage(parser, whole);
	return 0;
}

/* A field that a decimal comma has cut in two is put together again. Returns the new count. */
static size_t join_fields(char **fields, size_t count, size_t at, char separator)
{
	fields[at][strlen(fields[at])] = separator;
	memmove(&fields[at + 1], &fields[at + 2], (count - at - 2) * sizeof(*fields));
	return count - 1;
}

static bool is_digits(const char *text, size_t length)
{
	return *text && !text[strspn(text, DIGITS)] && (!length || strlen(text) == length);
}

/* count, unit, event, [cgroup,] [variance%,] time run, percent, metric, its unit. Nothing is
 * quoted. */
static void parse_csv_line(struct parser *parser, char *line)
{
	char *fields[MAX_WORDS], separator = parser->separator;
	struct perf_stat_count count;
	size_t total = 0, at, next;
	double time_s = 0;

	while (line && total < MAX_WORDS)
		fields[total++] = strsep(&line, (char[]){ separator, '\0' });
	at = take_prefix(fields, total, &time_s, &count);
	if (at + 3 < total && is_digits(fields[at], 0) && is_digits(fields[at + 1], 0))
		total = join_fields(fields, total, at, separator);
	if (at + 2 >= total)
		return;
	while (at + 3 < total && strchr(fields[at + 2], '/') &&
	       strchr(fields[at + 2], '/') == strrchr(fields[at + 2], '/'))
		total = join_fields(fields, total, at + 2, separator);
	for (next = at + 3;
	     next < total && !(is_digits(fields[next], 0) &&
			       (next + 1 == total || !text_ends_with(fields[next + 1], "%")));)
		next++;
	if (next + 2 < total && is_digits(fields[next + 1], 0) && is_digits(fields[next + 2], 2))
		total = join_fields(fields, total, next + 1, separator);
	if (is_value(fields[at]) && is_event_name(fields[at + 2])) {
		count.unit = fields[at + 1];
		count.event = fields[at + 2];
		if (next + 1 < total && is_number(fields[next + 1]))
			count.coverage =
				MIN(to_number(fields[next + 1],
					      strchr(fields[next + 1], ',') ? ',' : '.', NULL) /
					    100,
				    1);
		add_count(parser, time_s, count, fields[at], strchr(fields[at], ',') ? ',' : '.');
		next += 2;
	} else {
		for (next = at; next < total && !*fields[next];)
			next++;
	}
	if (next + 2 < total && is_digits(fields[next], 0) && is_digits(fields[next + 1], 0))
		total = join_fields(fields, total, next, separator);
	if (next + 1 < total && parser->out->block_count)
		add_metric(parser, time_s, fields[next], strchr(fields[next], ',') ? ',' : '.',
			   fields[next + 1]);
}

/* By hand, since under a German locale perf's numbers are no JSON. For the arena. */
static const char *json_member(struct parser *parser, const char *object, const char *key)
{
	const char *at = strstr(object, arena_printf(&parser->out->arena, "\"%s\"", key));
	size_t length;

	if (!at)
		return NULL;
	at += strlen(key) + 2;
	at += strspn(at, " :\t\r\n");
	length = *at == '"' ? strcspn(++at, "\"") : strspn(at, DIGITS ".,-");
	return arena_printf(&parser->out->arena, "%.*s",
			    (int)(length - (length && at[length - 1] == ',')), at);
}

static void parse_json_object(struct parser *parser, const char *object)
{
	static const char *const places[] = { "socket", "die",	   "core",   "node",
					      "cache",	"cluster", "thread", "cgroup" };
	const char *value = json_member(parser, object, "counter-value"),
		   *percent = json_member(parser, object, "pcnt-running"),
		   *cpu = json_member(parser, object, "cpu");
	const char *metric = json_member(parser, object, "metric-value");
	struct perf_stat_count count = { json_member(parser, object, "event"),
					 json_member(parser, object, "unit") ?: "", .coverage = 1,
					 .cpu = cpu ? (int)MIN(strtoul(cpu, NULL, 10), INT_MAX)
						    : -1 };
	double time_s = strtod(json_member(parser, object, "interval") ?: "0", NULL);

	for (size_t i = 0; !count.place && i < ARRAY_SIZE(places); i++)
		count.place = json_member(parser, object, places[i]);
	if (percent && is_number(percent))
		count.coverage =
			MIN(to_number(percent, strchr(percent, ',') ? ',' : '.', NULL) / 100, 1);
	if (value && count.event && is_value(value))
		add_count(parser, time_s, count, value, strchr(value, ',') ? ',' : '.');
	if (metric && parser->out->block_count)
		add_metric(parser, time_s, metric, strchr(metric, ',') ? ',' : '.',
			   json_member(parser, object, "metric-unit") ?: "");
}

/* -x shows by a count that a separator and an empty or short unit follow. */
static char find_separator(const char *text)
{
	for (const char *line = text; line; line = (line = strchr(line, '\n')) ? line + 1 : NULL) {
		size_t length = strcspn(line, "\n");

		for (const char *mark = ",;|\t:"; *mark && !memchr(line, '#', length); mark++) {
			size_t marks = 0, spaces = 0;

			for (size_t i = strspn(line, " "); i < length; i++) {
				spaces += line[i] == ' ' && marks < 4 && line[i - 1] != 't';
				marks += line[i] == *mark;
			}
			if (marks >= 4 && !spaces && strpbrk(line, "aeiouAEIOUr") < line + length &&
			    (isalnum((unsigned char)line[strspn(line, " ")]) || *line == '<') &&
			    (*mark != ':' || marks >= 6))
				return *mark;
		}
	}
	return 0;
}

/* What editors, terminals and mailers add: colours, quote marks, and spaces that do not break. */
static void clean(char *text)
{
	static const char *const spaces[] = { "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89",
					      "\xef\xbb\xbf" };
	char *out = text;

	for (const char *c = text; *c;) {
		size_t space = 0;

		if (out == text || out[-1] == '\n')
			while (c[strspn(c, " ")] == '>')
				c += strspn(c, " ") + 1;
		for (size_t i = 0; i < ARRAY_SIZE(spaces); i++)
			space += text_starts_with(c, spaces[i]) ? strlen(spaces[i]) : 0;
		if (space || text_starts_with(c, "\xe2\x80\x99")) {
			*out++ = space ? ' ' : '\'';
			c += space ? space : 3;
		} else if (text_starts_with(c, "\033[")) {
			c += 2 + strspn(c + 2, DIGITS ";");
			c += *c != '\0';
		} else if (*c) {
			*out++ = (char)(*c == '\r' ? '\n' : *c);
			c++;
		}
	}
	*out = '\0';
}

int perf_stat_parse(char *text, struct perf_stat *out, struct error *err)
{
	struct parser parser = { out, .err = err };
	bool json, any = false;
	int result = 0;

	*out = (struct perf_stat){ 0 };
	clean(text);
	json = strstr(text, "\"counter-value\"") != NULL;
	if (!json && !(parser.separator = find_separator(text)))
		parser.decimal = find_decimal_mark(text);
	for (char *piece; !result && (piece = strsep(&text, json ? "}" : "\n"));) {
		parser.line++;
		if (strstr(piece, "Performance counter stats for") ||
		    text_starts_with(piece, "# started on"))
			parser.wants_block = true;
		if (json)
			parse_json_object(&parser, piece);
		else if (parser.separator)
			parse_csv_line(&parser, text_trim(piece));
		else
			result = parse_text_line(&parser, text_trim(piece));
	}
	for (size_t i = 0; i < out->block_count; i++)
		any |= out->blocks[i].count_count > 0;
	return result ? result : any ? 0 : -ENOENT;
}

void perf_stat_free(struct perf_stat *stat)
{
	for (size_t i = 0; i < stat->block_count; i++) {
		free(stat->blocks[i].counts);
		free(stat->blocks[i].metrics);
	}
	free(stat->blocks);
	arena_free(&stat->arena);
}
