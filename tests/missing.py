import os

import pytest


def skip_or_fail_in_ci(reason):
    """CI must have all that the tests need, or it could pass without running them."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
