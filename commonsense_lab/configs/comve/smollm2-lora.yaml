# The same through LoRA. Its weights stay in bfloat16, as they are stored.
extends: smollm2
lora_rank: 8
learning_rate: 1.0e-3
