# In a clone: conda env create --file environment.yaml. See docs/clusters.md.
name: probeline
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  # The libraries come from pip, so the numbers are those of any other install. Its torch has CUDA even if the
  # environment is made on a login node, where conda would choose a build for the CPU alone.
  - pip:
      - .[slurm,lsf,pbs]
