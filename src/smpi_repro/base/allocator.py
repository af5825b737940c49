"""A setting of the whole process, and so for the command line alone to make."""


def keep_freed_memory() -> None:
    """Have glibc reuse the memory of large arrays, and not hand each one back to the kernel.

    The Paje reader makes and frees arrays for every block. Faulting their pages in anew adds
    about a seventh to the time that `check` takes on a long trace.
    """
    # Freeing a block raises the size from which glibc maps memory afresh, up to 32 MiB.
    bytes(30 << 20)
