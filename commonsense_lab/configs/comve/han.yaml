# Table 2: BiLSTM-BiGRU-HAN.
extends: bilstm-cnn
system: han
