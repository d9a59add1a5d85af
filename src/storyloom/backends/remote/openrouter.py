from storyloom.backends.remote.remote import RemoteBackend


class OpenRouterBackend(RemoteBackend):
    pass
