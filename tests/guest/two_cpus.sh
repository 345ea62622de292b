# shellcheck shell=dash disable=SC2154 # steps.sh sets $worker
# The clock is the host's here, and samples land only where a basic block starts.

work taskset -c 1 walker
renice -n 29 -p "$worker" # or it would starve dtlive once they share a CPU
signal_workers CONT
step first dtlive --format samples -a -u -C 0 -d 2
step second dtlive --format samples -a -u -C 1 -d 2
echo 0 >/sys/devices/system/cpu/cpu1/online
step offline dtlive --format samples -a -u -d 2
(until [ -s online.out ]; do sleep 0.1; done; echo 1 >/sys/devices/system/cpu/cpu1/online) &
step online dtlive --format json -a -u -i 0.5 -d 8
stop_work
