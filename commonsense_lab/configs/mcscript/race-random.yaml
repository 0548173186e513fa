# Table 5: as many tokens of RACE as the selection has, at random.
extends: race-selected
race_selection: random
