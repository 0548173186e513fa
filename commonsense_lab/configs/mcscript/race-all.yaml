# Table 5: all of RACE.
extends: bert
race: race
race_selection: all
