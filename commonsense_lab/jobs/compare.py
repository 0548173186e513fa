"""x"""


def compare(): ...
