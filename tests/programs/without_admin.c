/* Runs a command as root with every capability but CAP_SYS_ADMIN, which BusyBox cannot do. */
#include <err.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(125, "usage: without_admin COMMAND...");
	if (prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN))
		err(125, "cannot drop CAP_SYS_ADMIN");
	execvp(argv[1], argv + 1);
	err(127, "cannot run %s", argv[1]);
}
