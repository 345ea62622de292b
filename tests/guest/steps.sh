# shellcheck shell=dash
# What every guest script starts with.
set -eu
PATH=$PATH:/opt/bin
workers=

# step NAME COMMAND...: leaves NAME.out, NAME.err and NAME.status.
step() {
	local name=$1 status=0

	shift
	"$@" >"$name.out" 2>"$name.err" || status=$?
	echo $status >"$name.status"
	echo "$name: status $status at $(cut -d ' ' -f 1 /proc/uptime) s"
}

# shellcheck disable=SC2086 # a list of words
signal_workers() {
	kill "-$1" $workers
}

# On one slow CPU, dtlive and the workers would starve each other. So workers are kept stopped
# while it starts and finishes, and come first while it samples.
adopt() {
	workers="$workers $1"
	renice -n -10 -p "$1"
	signal_workers STOP
}

# Sets $worker.
work() {
	"$@" &
	worker=$!
	sleep 0.1
	adopt $worker
}

stop_work() {
	signal_workers KILL
	wait
	workers=
}

while_working() {
	local seconds=$1

	shift
	dtlive -d "$seconds" "$@" &
	while [ -d /proc/$! ] && ! stat -c %N /proc/$!/fd/* 2>/dev/null | grep -q perf_event; do
		sleep 0.1
	done
	signal_workers CONT
	sleep "$seconds" 0.1
	signal_workers STOP
	wait $!
}

# sample NAME SECONDS OPTION...
sample() {
	local name=$1

	shift
	step "$name" while_working "$@" --format json --skid previous
}

# A path whose look-up runs both the kernel's own code and a module's.
mkdir -p /tmp/lower/a/b/c /tmp/empty /tmp/overlay
mount -t overlay -o lowerdir=/tmp/lower:/tmp/empty overlay /tmp/overlay
look_up_paths() {
	work walker stat /tmp/overlay/a/b/c
}
