#include "app/moment.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

#define NS 1000000000
#define MAX_SECONDS 9e9

static bool parse_span(const char *text, double *seconds)
{
	static const char units[] = "smhd";
	static const double lengths[] = { 1, 60, 3600, 86400 };

	for (*seconds = 0; isdigit((unsigned char)*text);) {
		char *end;
		double number = strtod(text, &end);
		const char *unit = *end ? strchr(units, *end) : NULL;

		if (!unit)
			return false;
		*seconds += number * lengths[unit - units];
		text = end + (text_starts_with(end, "min") ? 3 : 1);
		if (!*text)
			return *seconds < MAX_SECONDS / 8;
	}
	return false;
}

/* "03:10", "03:10:07" or "03:10:07.25". Returns the rest, or NULL. */
static const char *parse_clock(const char *text, struct tm *parts, double *fraction)
{
	const char *rest = strptime(text, "%H:%M", parts);
	char *end;

	parts->tm_sec = 0;
	if (rest && *rest == ':')
		rest = strptime(rest, ":%S", parts);
	if (!rest || *rest != '.')
		return rest;
	*fraction = strtod(rest, &end);
	return *fraction < 1 ? end : NULL;
}

static bool parse_date(const char *text, time_t *seconds, double *fraction)
{
	struct tm parts = { .tm_isdst = -1 }, zone = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &parts);
	int day = parts.tm_mday;

	if (rest && (*rest == 'T' || *rest == ' '))
		rest = parse_clock(rest + 1, &parts, fraction);
	if (rest && !*rest)
		*seconds = mktime(&parts);
	else if (rest && (rest = strptime(rest, "%z", &zone)))
		*seconds = timegm(&parts) - zone.tm_gmtoff;
	return rest && !*rest && parts.tm_mday == day && fabs((double)*seconds) < MAX_SECONDS;
}

static bool parse_time_of_day(const char *text, int64_t first_ns, int64_t last_ns, time_t *seconds,
			      double *fraction)
{
	time_t anchor = (last_ns ? last_ns : first_ns) / NS;

	for (int days = 0; days < 2; days++) {
		struct tm parts;
		const char *rest = parse_clock(text, localtime_r(&anchor, &parts), fraction);

		if (!rest || *rest)
			return false;
		parts.tm_isdst = -1;
		parts.tm_mday += last_ns ? -days : days;
		*seconds = mktime(&parts);
		if (last_ns ? *seconds <= anchor : *seconds + 60 > anchor)
			break;
	}
	return true;
}

int moment_parse(const char *text, int64_t first_ns, int64_t last_ns, int64_t *time_ns,
		 struct error *err)
{
	double fraction = 0, span_s;
	time_t seconds;

	if ((*text == '-' || *text == '+') && parse_span(text + 1, &span_s)) {
		if (*text == '-' && !last_ns)
			return error_set(err, EINVAL,
					 "time '%s': a pipe has no known end; replay the file",
					 text);
		*time_ns = *text == '-' ? last_ns - llround(span_s * NS)
					: first_ns + llround(span_s * NS);
		return 0;
	}
	if (!parse_date(text, &seconds, &fraction) &&
	    !parse_time_of_day(text, first_ns, last_ns, &seconds, &fraction))
		return error_set(err, EINVAL,
				 "time '%s': expected 2026-03-01T03:10:00Z, 03:10, -15m from the "
				 "end, or +15m from the start",
				 text);
	*time_ns = (int64_t)seconds * NS + llround(fraction * NS);
	return 0;
}

static const char *local_text(int64_t time_ns, char out[32])
{
	time_t seconds = time_ns / NS;
	struct tm parts;

	strftime(out, 32, "%Y-%m-%dT%H:%M:%S%z", localtime_r(&seconds, &parts));
	return out;
}

int moment_check(int64_t time_ns, int64_t first_ns, int64_t last_ns, struct error *err)
{
	char texts[3][32];

	if (!last_ns || (time_ns >= first_ns && time_ns <= last_ns))
		return 0;
	return error_set(err, ERANGE, "%s is not in the recording, which runs from %s to %s",
			 local_text(time_ns, texts[0]), local_text(first_ns, texts[1]),
			 local_text(last_ns, texts[2]));
}
