"""All that a downloaded checkpoint needs. The other files here are copied into every checkpoint.

They may therefore import only each other (`from .sibling import name`), torch, transformers and what those two install.
"""
