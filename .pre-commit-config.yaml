# These run the tools that `make lint` installs, so that both use the same versions.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: biome
        name: Biome
        entry: npm run --silent lint
        language: system
        types_or: [javascript, json]
        pass_filenames: false
