"""x"""


def score(): ...
