# Table 5: the passages of RACE that touch BERT's weak attributes.
extends: bert
race: race
race_selection: selected
probe_data: mcrae  # the paper has cslb, which you must ask for
