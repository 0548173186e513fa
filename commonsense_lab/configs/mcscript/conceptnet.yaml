# Table 6: ConceptNet.
extends: bert
knowledge: [conceptnet=conceptnet]
