# A storyloom story. `storyloom check` shows the prompts that it makes.
title: Pip and Olive

# The look of every picture. On a full-size model, try: a watercolour illustration of
style: a picture of

# Say all that must stay the same. A name alone tells the model nothing.
characters:
  pip: a red fox in a scarf
  olive:
    description: a blue owl in a hat
    # seed: 7    # a look chosen with `storyloom audition`

# Places and things that come back. Prompts name them too: Pip flies the kite at Rosehill.
# places:
#   Rosehill: a white cottage with a blue door
# things:
#   kite: an orange diamond kite

scenes:
  # Whoever the prompt names is in the picture. The caption is printed under it.
  - prompt: Pip at home
    caption: One morning, Pip felt like a walk.

  - prompt: Pip and Olive in the forest
    caption: Olive knew the way.

  # Or list the cast: [] is nobody. An id names the scene for `storyloom retake`.
  - id: beach
    prompt: by the sea
    cast: []
    caption: At the end of the path lay the sea.

  # A scene can change a description, and have its own seed or negative.
  - prompt: Pip and Olive under the stars
    # characters: {pip: a red fox in a crown}
    caption: That night, they counted the stars.

# All optional; flags override them.
settings:
  # Draw a portrait of each character first, and keep that look in every scene.
  # SD3 and FLUX.1 dev or schnell cannot do this: for them, remove the next line.
  method: portraits
  # With a GPU, choose klein, which was trained to keep a character that it is shown.
  # With a key, choose openrouter:AUTHOR/MODEL. With neither, choose builtin, which draws
  # tiny cartoons. The default is SDXL.
  # model: klein
  # seed: 42
