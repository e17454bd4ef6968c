# Written from uv.lock by .ci/write-envs. What the extra `boosters` adds to cpu.yaml.
channels:
- conda-forge
dependencies:
- python=3.11
- pip
- pip:
  - catboost==1.2.10
  - graphviz==0.21
  - lightgbm==4.7.0
  - plotly==7.3.0
  - six==1.17.0
