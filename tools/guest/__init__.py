"""Runs scripts in emulated machines with Debian's kernels, and makes sysroots to build for them."""
