# DDP on one machine: a process for each GPU, so set --num_processes. Without GPUs, it starts CPU processes.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
