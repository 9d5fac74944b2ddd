#include "app/command.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "app/signals.h"
#include "base/alloc.h"
#include "base/text.h"
#include "symbols/imports.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

static struct rlimit callers_limit;

void command_raise_own_file_limit(void)
{
	if (!callers_limit.rlim_max && !getrlimit(RLIMIT_NOFILE, &callers_limit))
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ callers_limit.rlim_max, callers_limit.rlim_max });
}

static bool read_id(const char *variable, uint64_t *id)
{
	const char *text = getenv(variable);

	return text && text_to_u64(text, id) && *id < UINT32_MAX;
}

static int become_sudo_caller(uid_t uid, gid_t gid)
{
	const struct passwd *user = getpwuid(uid);

	if (user && (setenv("HOME", user->pw_dir, 1) || setenv("USER", user->pw_name, 1) ||
		     setenv("LOGNAME", user->pw_name, 1)))
		return -1;
	if (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL))
		return -1;
	return setresgid(gid, gid, gid) || setresuid(uid, uid, uid) ? -1 : 0;
}

/* Privilege that came from sudo, a set-id bit or file capabilities is for pmtop alone. */
static int drop_lent_privilege(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	uint64_t uid, gid;

	if (getuid() == 0 && read_id("SUDO_UID", &uid) && read_id("SUDO_GID", &gid) && uid)
		return become_sudo_caller((uid_t)uid, (gid_t)gid);
	if (!getauxval(AT_SECURE))
		return 0;
	if (setresgid(getgid(), getgid(), getgid()) || setresuid(getuid(), getuid(), getuid()))
		return -1;
	return (int)syscall(SYS_capset, &header, none);
}

/* Tells the parent an errno twice: when it is ready, and if the exec fails. */
static _Noreturn void run_child(char **words, int socket, bool stdout_is_taken)
{
	int failure = 0;
	char go;

	signals_restore();
	if (callers_limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &callers_limit);
	/* A change of identity makes a process private, and then it could not be counted. */
	if (drop_lent_privilege() || prctl(PR_SET_DUMPABLE, 1) ||
	    (stdout_is_taken && dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
		failure = errno;
	if (write(socket, &failure, sizeof(failure)) < 0 || failure || read(socket, &go, 1) != 1)
		_exit(STATUS_CANNOT_RUN);
	execvp(words[0], words);
	failure = errno;
	_exit(write(socket, &failure, sizeof(failure)) < 0 ? EXIT_FAILURE : STATUS_CANNOT_RUN);
}

/* The file that execvp() will run, or -1. */
static int open_program(const char *name)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
	char *folders = xstrdup(getenv("PATH")), *rest = folders;
	int fd = strchr(name, '/') ? open(name, flags) : -1;

	for (const char *folder; fd < 0 && !strchr(name, '/') && (folder = strsep(&rest, ":"));) {
		char *path = xasprintf("%s/%s", *folder ? folder : ".", name);

		fd = access(path, X_OK) ? -1 : open(path, flags);
		free(path);
	}
	free(folders);
	return fd;
}

bool command_stays_alone(const char *name)
{
	int fd = open_program(name);
	struct stat status;
	/* The kernel drops a task's counters when its exec raises its privilege, or hides its file.
	 */
	bool alone = fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
		     (status.st_mode & (S_ISUID | S_ISGID | S_IROTH)) == S_IROTH &&
		     fgetxattr(fd, "security.capability", NULL, 0) < 0 && imports_start_no_task(fd);

	if (fd >= 0)
		close(fd);
	return alone;
}

static int hear_child(const struct command *command, struct error *err)
{
	int failure = 0;

	if (read(command->socket, &failure, sizeof(failure)) <= 0 || !failure)
		return 0;
	return error_set(err, failure, "cannot run %s: %s", command->words[0], strerror(failure));
}

int command_hold(struct command *command, char **words, bool stdout_is_taken, struct error *err)
{
	int sockets[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return error_from_errno(err, "cannot run %s", words[0]);
	pid = fork();
	if (pid < 0) {
		int result = error_from_errno(err, "cannot run %s", words[0]);

		close(sockets[0]);
		close(sockets[1]);
		return result;
	}
	close(sockets[pid ? 1 : 0]);
	if (!pid)
		run_child(words, sockets[1], stdout_is_taken);
	*command = (struct command){ .words = words, .pid = pid, .socket = sockets[0] };
	return hear_child(command, err);
}

int command_release(struct command *command, int *status, struct error *err)
{
	int result;

	command->released = true;
	signals_forward_to(command->pid);
	result = write(command->socket, "", 1) < 0
			 ? error_from_errno(err, "cannot run %s", command->words[0])
			 : hear_child(command, err);
	close(command->socket);
	if (result)
		*status = result == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	return result;
}

bool command_has_ended(const struct command *command)
{
	siginfo_t info = { 0 };

	return command->pid &&
	       !waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT) &&
	       info.si_pid;
}

int command_finish(struct command *command, int *signal)
{
	siginfo_t info = { 0 };

	if (!command->pid)
		return EXIT_SUCCESS;
	if (!command->released)
		close(command->socket);
	/* Its pid must not be signalled once it is free for another process. */
	waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOWAIT);
	signals_forward_to(0);
	waitpid(command->pid, NULL, 0);
	command->pid = 0;
	*signal = info.si_code == CLD_EXITED ? 0 : info.si_status;
	return info.si_code == CLD_EXITED ? info.si_status : STATUS_SIGNALLED + info.si_status;
}
