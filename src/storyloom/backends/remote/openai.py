from storyloom.backends.remote.remote import RemoteBackend


class OpenAiBackend(RemoteBackend):
    pass
