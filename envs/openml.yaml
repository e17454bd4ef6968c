# Written from uv.lock by .ci/write-envs. What the extra `openml` adds to cpu.yaml.
channels:
- conda-forge
dependencies:
- python=3.11
- pip
- pip:
  - argon2-cffi==25.1.0
  - argon2-cffi-bindings==26.2.0
  - cffi==2.1.1
  - liac-arff==2.5.0
  - minio==7.2.20
  - openml==0.15.1
  - pycparser==3.12 ; implementation_name != 'PyPy'
  - pycryptodome==4.8.1
  - xmltodict==1.1.1
