#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* bpf_loop NAME MS: loads a BPF program of that name, and runs it unattached for that long. */

#define STEPS 2000

int main(int argc, char **argv)
{
	static struct bpf_insn code[STEPS] = { { BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0,
						 BPF_REG_1 } };
	static union bpf_attr load, run;
	static char packet[64];
	long fd;

	if (argc != 3)
		return 2;
	for (int i = 1; i < STEPS - 1; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_X, BPF_REG_0, BPF_REG_0 };
	code[STEPS - 1].code = BPF_JMP | BPF_EXIT;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (unsigned long)code;
	load.insn_cnt = STEPS;
	load.license = (unsigned long)"MIT";
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", argv[1]);
	fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.prog_fd = (unsigned)fd;
	run.test.data_in = (unsigned long)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	while (clock() < strtol(argv[2], NULL, 10) * (CLOCKS_PER_SEC / 1000))
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			return 1;
	return 0;
}
