import signal


def heed_ctrl_c():
    """For `preexec_fn`: a test run in the background ignores Ctrl-C, and would pass that on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
