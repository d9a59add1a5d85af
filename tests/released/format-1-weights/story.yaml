characters:
  Pip: a (red fox:1.2)
  Bo: a ((blue owl))
scenes:
  - Pip walking with Bo in the forest
settings: {model: builtin, steps: 2}
