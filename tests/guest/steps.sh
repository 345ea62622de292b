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

# sample NAME OPTION...
sample() {
	local name=$1

	shift
	step "$name" dtlive --format json "$@"
}

# Sets $worker. At the lowest priority, so that dtlive starts quickly on a single slow CPU.
work() {
	"$@" &
	worker=$!
	workers="$workers $worker"
	renice -n 19 -p $worker
	sleep 0.05
}

stop_work() {
	# shellcheck disable=SC2086 # a list of words
	kill -KILL $workers
	wait
	workers=
}

# A path whose look-up runs both the kernel's own code and a module's.
mkdir -p /tmp/lower/a/b/c /tmp/empty /tmp/overlay
mount -t overlay -o lowerdir=/tmp/lower:/tmp/empty overlay /tmp/overlay
look_up_paths() {
	work walker stat /tmp/overlay/a/b/c
}
