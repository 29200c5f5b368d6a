"""Capture devices, the streaming runner and its outputs."""
