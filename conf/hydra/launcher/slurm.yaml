# `semaug train -m hydra/launcher=slurm hydra.launcher.partition=NAME ...` queues each job.
defaults:
  - submitit_slurm

nodes: 1
gpus_per_node: 1 # trainer=ddp uses them all
tasks_per_node: 1 # that task starts a rank for each GPU
cpus_per_task: 10 # for the whole node
mem_gb: 64
timeout_min: 1440
signal_delay_s: 120 # this long before the limit, a job saves a checkpoint and queues again
max_num_timeout: 20
