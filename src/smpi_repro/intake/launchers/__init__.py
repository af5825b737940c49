"""Command lines of `smpirun`, `mpirun`, `mpiexec` and `srun`."""
