# Table 2: BiLSTM-BiGRU-Attention.
extends: bilstm-cnn
system: attention
