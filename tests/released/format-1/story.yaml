title: Pip and Olive
style: a picture of
characters:
  pip: a red fox in a scarf
  olive: {description: a blue owl in a hat, seed: 7}
scenes:
  - {id: home, prompt: Pip at home, caption: Pip était là.}
  - Pip in the deep snow
  - Pip and Olive under the stars
  - {prompt: in the desert, cast: []}
  # - Pip by the sea
settings: {model: builtin, method: anchor, seed: 42}
