"""Plans a story for a local model whose spec a test already has."""

from storyloom.backends.diffusers.checks import check_supported
from storyloom.backends.diffusers.preparing import prepared
from storyloom.files.digests import Digests
from storyloom.planning.checks import check_plan
from storyloom.planning.plan import plan_story


def plan(story, spec, method):
    """Returns the scenes' shots."""
    planned = plan_story(story, spec.capabilities, method)
    check_plan(planned)
    check_supported(planned, spec)
    return prepared(planned, spec, Digests()).scene_shots
