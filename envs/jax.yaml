# Written from uv.lock by .ci/write-envs. What the extra `jax` adds to cpu.yaml.
channels:
- conda-forge
dependencies:
- python=3.11
- pip
- pip:
  - absl-py==2.5.1
  - h5py==3.14.0
  - jax==0.10.2 ; python_full_version < '3.12'
  - jax==0.12.1 ; python_full_version >= '3.12'
  - jaxlib==0.10.2 ; python_full_version < '3.12'
  - jaxlib==0.12.1 ; python_full_version >= '3.12'
  - keras==3.16.0
  - ml-dtypes==0.7.0
  - namex==0.1.0
  - opt-einsum==3.4.0
  - optree==0.20.0
