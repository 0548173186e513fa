# For `make checkpoints`. XCSLB is left out, because its rows may not be redistributed.
model_name_or_path: HuggingFaceTB/SmolLM2-135M-Instruct
knowledge: [coda, numersense, pep3k, 20q, statements=sample]
tasks: [piqa, copa, comve_a]
do_eval: true
controls: none
