style: a watercolour of
characters:
  Pip: a red fox in a scarf
  Bo: an owl
places:
  house: a white cottage
things:
  kite: a red kite
scenes:
  - Pip flies his torn kite over the house
  - {prompt: Bo waves at Pip, shot: CU, regions: {Bo: left, Pip: right}}
  - {prompt: asleep in bed, cast: Pip, characters: {Pip: in pyjamas}}
  - {id: tea, prompt: Bo pours tea}
  # - Bo on a branch
settings: {model: ../klein, size: 32x32, steps: 1}
