/* Whatever the import writes must load. */
#include "fuzz/host.h"

static void ignore(const char *warning)
{
	(void)warning;
}

static void load(const char *text, size_t size)
{
	struct profile *profile = NULL;
	char path[FUZZ_PATH_SIZE];
	int fd = fuzz_file(text, size, path);
	struct error err;

	if (config_load_profile(fuzz_config(), path, &profile, &err)) {
		fprintf(stderr, "%s\n%s\n", text, err.text);
		abort();
	}
	profile_free(profile);
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char path[FUZZ_PATH_SIZE], *text = NULL;
	int fd = fuzz_file(data, size, path), status;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);

	fuzz_require(out && fuzz_config());
	status = config_import_papi(path, "x", out, ignore, NULL);
	fclose(out);
	if (!status)
		load(text, length);
	free(text);
	close(fd);
	return 0;
}
