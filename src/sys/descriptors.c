#include "sys/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

bool descriptor_is_reserved(int fd)
{
	return fd >= getdtablesize() - DESCRIPTORS_RESERVED;
}

bool descriptors_are_free(int count)
{
	for (int fd = getdtablesize() - 1; fd >= 0 && count; fd--)
		count -= fcntl(fd, F_GETFD) < 0;
	return !count;
}
