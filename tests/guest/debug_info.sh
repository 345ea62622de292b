# shellcheck shell=dash disable=SC2154 # steps.sh sets $worker
# /usr/lib/debug has the DWARF of vmlinux and of the overlay module.

look_up_paths
sample dwarf 1 -p "$worker" -k -F 5000
stop_work
