# Replace `compute` and `gpu` with your partitions' names, and give this file as --slurm-partition-config.
# Add no other limit to the GPU partition: a job without a GPU that comes close to such limits would be sent there.
partitions:
  compute: {}
  gpu: {max_gpu: 1}
