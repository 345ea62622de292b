#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: runs /script in /results, saves that directory, and powers off.
/bin/busybox mkdir -p /proc /sys /dev /tmp /disk /results /usr/lib
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/bin:/usr/bin
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# Until some controller is enabled, new cgroups lack even the implicit perf_event one.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mount -t securityfs securityfs /sys/kernel/security
hostname guest

until [ -b /dev/nvme0n1 ]; do sleep 0.05; done
mount -t ext4 /dev/nvme0n1 /disk
[ -d /disk/debug ] && ln -s /disk/debug /usr/lib/debug
for module in /modules/*.ko; do
	[ -f "$module" ] && insmod "$module"
done

cd /results && sh /script </dev/null
echo $? >/results/status
cp -a /results /disk/
sync
mount -o remount,ro /disk
poweroff -f
