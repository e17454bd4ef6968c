# Written from uv.lock by .ci/write-envs. What the extra `networks` adds to cpu.yaml.
channels:
- conda-forge
dependencies:
- python=3.11
- pip
- pip:
  - absl-py==2.5.1
  - astunparse==1.6.3
  - flatbuffers==26.12.11
  - gast==0.7.0
  - google-pasta==0.2.0
  - grpcio==1.86.1
  - h5py==3.14.0
  - keras==3.16.0
  - libclang==18.1.1
  - ml-dtypes==0.7.0
  - namex==0.1.0
  - opt-einsum==3.4.0
  - optree==0.20.0
  - six==1.17.0
  - tensorflow==2.22.0
  - termcolor==3.4.0
  - wheel==0.48.0
