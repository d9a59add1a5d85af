"""Talks to services and servers over HTTP: their addresses, keys, failures and retries."""
