# Written from uv.lock by .ci/write-envs. What the extra `s3` adds to cpu.yaml.
channels:
- conda-forge
dependencies:
- python=3.11
- pip
- pip:
  - boto3==1.45.11
  - botocore==1.45.11
  - jmespath==1.1.0
  - s3transfer==0.19.5
