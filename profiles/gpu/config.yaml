# One machine with several GPUs: each heavy job gets one, with its share of the cores. See docs/running.md.
cores: all
resources:
  gpu: 64 # at most. Those that CUDA_VISIBLE_DEVICES names are used, or else all
