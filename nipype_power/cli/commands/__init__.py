"""One module a command, with ``add_arguments(parser)`` and ``run(arguments)``.

The module's docstring is the command's help. Import the scientific stack inside ``run``, so that
``--help`` answers at once.
"""
