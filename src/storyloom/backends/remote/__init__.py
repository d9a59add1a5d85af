"""The back ends that draw through a service or a server. None imports torch."""
