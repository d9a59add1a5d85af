"""Removable attention processors that wrap the ones installed in a UNet."""
