# shellcheck shell=dash disable=SC2154 # steps.sh sets $worker
# One CPU. Lockdown cannot be undone, so it comes last.

step version dtlive --version
step faults dtlive --format samples -e page-faults -c 1 -- walker fault

work walker
echo "$worker" >walker.pid
sample process -p "$worker" -u -d 0.3
sample process_cycles -p "$worker" -u -d 0.3 -e cycles
sample all_cycles -a -u -d 0.3 -e cycles
sample absent_cpu -a -u -d 0.3 -C 1

mkdir -p /jail/srv /sys/fs/cgroup/service/inner
mv /opt/bin/jailed /jail/srv/
work unshare -pfm unshare -pf chroot /jail /srv/jailed
sleep 0.3
pidof jailed >jailed.pid
workers="$workers $(cat jailed.pid)"
renice -n 19 -p "$(cat jailed.pid)"
cat jailed.pid >/sys/fs/cgroup/service/inner/cgroup.procs
sample cgroup -G /sys/fs/cgroup/service -u -d 0.3

# Its path now holds another program.
work deleted
rm /opt/bin/deleted
cp /opt/bin/walker /opt/bin/deleted
work sh -c 'while :; do brief 100000; done'
sample processes -a -u -C 0 -d 1.5
stop_work

# shellcheck disable=SC2016 # for the inner shell
step inside unshare -pfm --mount-proc sh -c \
	'walker & echo $! >inside.pid; renice -n 19 -p $!; dtlive --format json -p $! -u -d 0.3; exit'

work walker
look_up_paths
sample all -a -d 1.5 --record all.rec
stop_work

look_up_paths
sample kernel -k -d 0.7 --vmlinux /opt/bin/walker
work walker
echo 2 >/proc/sys/kernel/kptr_restrict
sample hidden_symbols -a -d 0.4
echo 0 >/proc/sys/kernel/kptr_restrict
echo confidentiality >/sys/kernel/security/lockdown
sample lockdown -a -d 0.4
stop_work
