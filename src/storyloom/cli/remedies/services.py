"""What to do on the command line about problems with a service or server."""

from storyloom.errors import Kind
from storyloom.services.problems import ServiceProblem

_GIVE_KEY = "Store one with `storyloom key {service}`, or set {variable}."

REMEDIES: dict[Kind, str] = {
    ServiceProblem.BAD_ADDRESS: "Give the server's own address with --server.",
    ServiceProblem.SERVER_NOT_NAMED: (
        "Give its address with --server, or draw with --forget server to use {usual}."
    ),
    ServiceProblem.NOT_FOR_MODEL: "Leave out --{option}, or choose another --model.",
    ServiceProblem.BAD_VISION_ADDRESS: "Give the server's own address with --vision-server.",
    ServiceProblem.VISION_SERVER_NOT_NAMED: "Give the vision model's address with --vision-server.",
    ServiceProblem.NOT_FOR_VISION_MODEL: "Leave out --{option}, or choose another --vision.",
    ServiceProblem.NO_SUCH_VISION_MODEL: (
        "Choose another with --vision, and check any --vision-server."
    ),
    ServiceProblem.NO_KEY: _GIVE_KEY,
    ServiceProblem.BAD_KEY: _GIVE_KEY,
    ServiceProblem.NO_CREDIT: "Add some there, and run this again.",
    ServiceProblem.NO_SUCH_MODEL: "Choose another with --model, and check any --server.",
    ServiceProblem.UNREACHABLE: "Check the connection. A server of your own must be running.",
    ServiceProblem.BUSY: "Try again later, or with fewer --jobs.",
    ServiceProblem.NOT_AGREED: "To go ahead without being asked, give --yes.",
    ServiceProblem.FINISHING: "To leave without them, press Ctrl-C.",
}
