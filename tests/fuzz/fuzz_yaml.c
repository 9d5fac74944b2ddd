/* Reads the input as a profile and as a view. A refusal must name its place. */
#include <string.h>

#include "fuzz/host.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct profile *generic;
	struct config *config = fuzz_config();
	struct profile *profile = NULL;
	struct view *view = NULL;
	char path[FUZZ_PATH_SIZE];
	int fd = fuzz_file(data, size, path);
	struct error err;

	fuzz_require(generic || config_load_profile(config, "generic", &generic, &err) == 0);
	fuzz_require(!config_load_profile(config, path, &profile, &err) || strchr(err.text, ':'));
	fuzz_require(!config_load_view(config, path, generic, &view, &err) ||
		     strchr(err.text, ':'));
	view_free(view);
	profile_free(profile);
	close(fd);
	return 0;
}
