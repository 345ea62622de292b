# shellcheck shell=dash disable=SC2154 # steps.sh sets $worker
# Settings that no test may change on a real machine. Lockdown cannot be undone, so it comes last.

work walker
walker=$worker
work jailed

# With few descriptors for many processes, events go on the CPU and see `jailed` too.
targets=$walker
for _ in $(seq 24); do
	sleep 1000 &
	workers="$workers $!"
	targets=$targets,$!
done
(ulimit -n 48 && sample few_descriptors 0.3 -u -p "$targets")

umount /sys/fs/cgroup
mount -t cgroup -o perf_event none /sys/fs/cgroup
mkdir /sys/fs/cgroup/legacy
echo "$walker" >/sys/fs/cgroup/legacy/tasks
sample legacy_cgroup 0.3 -G /legacy -u
stop_work

# Two programs, one after the other, under the same number.
# shellcheck disable=SC2016 # for the inner shell
step reused dtlive --format json -u -- sh -c 'for name in walker brief; do
	echo 9999 >/proc/sys/kernel/ns_last_pid; $name 600000; done'

work walker
for level in 3 2; do
	echo $level >/proc/sys/kernel/perf_event_paranoid
	step paranoid_$level without_admin dtlive -p "$worker" -u -d 0.1 --skid previous
done

echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
sample too_fast 0.3 -p "$worker" -u -F 2000
sample throttled 0.5 -p "$worker" -u -c 250000

echo confidentiality >/sys/kernel/security/lockdown
step doctor dtlive doctor
stop_work
