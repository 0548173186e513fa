# DDP on machines that share the output folder. Run the same command on each, with its own --machine_rank and the
# first one's address as --main_process_ip. num_processes counts those of all machines.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 2
machine_rank: 0
main_process_port: 29500
rdzv_backend: static
same_network: true
