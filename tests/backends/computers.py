"""The facts of some computers, with sizes given in GB."""

from storyloom.backends.diffusers.hardware import Hardware


def card(free, ram=64, is_old=False):
    """Other programs hold 3 GB of the computer's memory."""
    return Hardware("cuda", int(free * 1e9), int((ram - 3) * 1e9), int(ram * 1e9), is_old)


def mac(ram):
    """macOS recommends that a program on the GPU uses at most two thirds of the memory."""
    total = ram * 2**30
    return Hardware("mps", total * 2 // 3, total - 3 * 10**9, total)


def cpu(ram):
    return Hardware("cpu", int((ram - 3) * 1e9), int((ram - 3) * 1e9), int(ram * 1e9))
