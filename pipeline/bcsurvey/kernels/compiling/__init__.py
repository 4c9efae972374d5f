"""From a kernel's source to machine code. Only this folder imports numba."""
