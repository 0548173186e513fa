# Da and Kasai's baseline, the first row of Tables 5 and 6. The other rows extend it, and so share its settings.
data: mcscript2
model_name_or_path: google-bert/bert-large-uncased
layout: joint
pooling: cls
max_seq_length: 450
learning_rate: 1.0e-5
num_train_epochs: 4
warmup_steps: 0.2
per_device_train_batch_size: 4
gradient_accumulation_steps: 8
# For the rows with RACE. The paper gives no threshold: its rule keeps about its share of RACE for 20 attributes.
selection_rule: stem
weak_attributes: 20
probe_again: false
