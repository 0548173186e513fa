# Table 6: the three graphs.
extends: bert
knowledge: [conceptnet=conceptnet, webchild=webchild, atomic=atomic]
