from storyloom.backends.remote.remote import RemoteBackend


class ComfyUiBackend(RemoteBackend):
    pass
