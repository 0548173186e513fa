# A control for Tables 5 and 6: the question and the answers alone.
extends: bert
passages: false
