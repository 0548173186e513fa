# A whole mending with both controls, at a size for two cores.
model_name_or_path: sentence-transformers/all-MiniLM-L6-v2
data: mcrae
max_attributes: 80
knowledge: [conceptnet=conceptnet, atomic=atomic]
max_facts: 8000
tasks: [commonsenseqa, socialiqa, comve_a, copa, piqa, openbookqa]
do_eval: true
learning_rate: 1.0e-4
attention_dropout: 0
