"""Stateful stand-ins for the apps, on loopback. Keel's real clients talk to them and cannot tell."""

from keel.sandbox.core import Host, Mount


class Sandbox(Host):
    """`with Sandbox() as sandbox:` serves each of these under its own name. `sandbox.env()` points Keel at them."""
