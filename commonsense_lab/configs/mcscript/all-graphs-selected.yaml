# Table 6: the three graphs, with selected RACE.
extends: race-selected
knowledge: [conceptnet=conceptnet, webchild=webchild, atomic=atomic]
