# A control for Table 6: the same words match, but no relation means anything.
extends: all-graphs
shuffle_relations: true
