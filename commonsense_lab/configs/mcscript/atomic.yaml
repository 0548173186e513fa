# Table 6: ATOMIC.
extends: bert
knowledge: [atomic=atomic]
