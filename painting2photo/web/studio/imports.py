"""Imports of large libraries from several threads."""

import threading
from functools import cache
from importlib import import_module

_import_lock = threading.Lock()


def import_modules_exclusively(*module_names: str) -> None:
    """Import torch and then `module_names`, one thread at a time. Call this before a job's own imports.

    These libraries import their submodules in cycles, so two threads that enter one of them at different
    submodules fail with a module lock deadlock.
    """
    with _import_lock:
        for module_name in "torch", *module_names:
            import_module(module_name)


@cache
def import_torch_in_background() -> None:
    """Start the import once, so that it overlaps with the time in which the user chooses an image."""
    threading.Thread(target=import_modules_exclusively, daemon=True).start()
