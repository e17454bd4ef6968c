# Written from uv.lock by .ci/write-envs. What the extra `explain` adds to cpu.yaml.
channels:
- conda-forge
dependencies:
- python=3.11
- pip
- pip:
  - llvmlite==0.36.0 ; python_full_version < '3.12' and platform_machine == 'x86_64' and sys_platform == 'darwin'
  - llvmlite==0.50.0 ; python_full_version < '3.12' and (platform_machine != 'x86_64' or sys_platform != 'darwin')
  - numba==0.53.1 ; python_full_version < '3.12' and platform_machine == 'x86_64' and sys_platform == 'darwin'
  - numba==0.68.1 ; python_full_version < '3.12' and (platform_machine != 'x86_64' or sys_platform != 'darwin')
  - setuptools==84.2.1 ; python_full_version < '3.12' and platform_machine == 'x86_64' and sys_platform == 'darwin'
  - shap==0.51.0 ; python_full_version < '3.12'
  - shap==0.54.1 ; python_full_version >= '3.12'
  - slicer==0.0.8
