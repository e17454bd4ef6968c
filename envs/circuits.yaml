# Written from uv.lock by .ci/write-envs. What the extra `circuits` adds to cpu.yaml.
channels:
- conda-forge
dependencies:
- python=3.11
- pip
- pip:
  - appdirs==1.4.4
  - autograd==1.8.0
  - autoray==0.8.4
  - diastatic-malt==2.15.3
  - gast==0.7.0
  - networkx==3.6.1 ; python_full_version < '3.12'
  - networkx==3.7 ; python_full_version >= '3.12'
  - pennylane==0.45.1
  - pennylane-lightning==0.45.0
  - rustworkx==0.18.1
  - scipy-openblas32==0.3.34.481.8
  - termcolor==3.4.0
  - tomlkit==0.15.3
