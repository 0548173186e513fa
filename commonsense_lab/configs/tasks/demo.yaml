# For `make demo`: a small causal model, without training, on the bundled samples.
model_name_or_path: distilbert/distilgpt2
tasks: [sample, comve_a=sample, comve_b=sample, mcscript1=sample]
