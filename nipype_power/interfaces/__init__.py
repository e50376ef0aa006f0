"""Nipype interfaces. Each reads its files, calls one method and writes the results."""

import lazy_loader

# The names are listed in __init__.pyi. A job imports only the subject that it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
