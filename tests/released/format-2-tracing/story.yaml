characters:
  pip: a red fox
scenes:
  - in the snow
  - by the sea
settings: {model: builtin, method: anchor, steps: 3, set: {anchor.tracing: on}, size: 48x48}
