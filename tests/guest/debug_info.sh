# shellcheck shell=dash disable=SC2154 # steps.sh sets $worker
# /usr/lib/debug has the DWARF of vmlinux and of the overlay module.

look_up_paths
sample dwarf -p "$worker" -k -d 1
stop_work
