# Table 6: WebChild.
extends: bert
knowledge: [webchild=webchild]
