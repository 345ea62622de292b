"""A long run of dtlive under a storm of short processes, threads and libraries."""
