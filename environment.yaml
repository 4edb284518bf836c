# In a clone: conda env create --file environment.yaml. See docs/clusters.md.
name: probeline
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  # The large compiled libraries come from conda-forge, whose builds also run on the old systems of many clusters.
  - h5py>=3.11
  - matplotlib-base>=3.9
  - numpy>=2.0
  - pandas>=2.2
  - pytorch>=2.6
  - scikit-learn>=1.6
  - scipy>=1.13
  - pip
  - pip:
      - .[slurm,lsf,pbs]
