# ./run pre-commit install
# The hooks use the project's own environment, and so the versions in uv.lock.
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: ./run ruff check --fix, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: ./run ruff format, language: system, types: [python]}
      - {id: mypy, name: mypy, entry: ./run mypy, language: system, files: ^src/, pass_filenames: false}
      - {id: snakefmt, name: snakefmt, entry: ./run snakefmt, language: system, files: (Snakefile|\.smk)$}
